package standin

import (
	"maps"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Message is a message in the JSON form that the stream and the record carry.
type Message = map[string]any

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// wireMessage is a finished message that does not end its turn, as the stream carries it.
func wireMessage(id, role string, content, metadata object) object {
	return object{
		"id": id, "author": object{"role": role, "name": nil, "metadata": object{}},
		"create_time": seconds(time.Now()), "content": content,
		"status": "finished_successfully", "end_turn": nil, "weight": 1, "metadata": metadata, "recipient": "all", "channel": nil,
	}
}

func textContent(text string) object { return object{"content_type": "text", "parts": []string{text}} }

// answerMessage is a finished message that ends its turn.
func answerMessage(id, text string, metadata object) Message {
	m := wireMessage(id, "assistant", textContent(text), metadata)
	m["channel"], m["end_turn"] = "final", true
	return m
}

// errorMessage is what the record keeps of an error that the stream reported.
func errorMessage(text string, code any) Message {
	return answerMessage(uuid.NewString(), text, object{"is_error": true, "error_code": code})
}

// textMessage is a message of the answer. It has a reason once it is over.
func (w *writer) textMessage(id, text, status string, endTurn any, reason string) object {
	metadata := object{
		"model_slug": w.model(), "resolved_model_slug": w.model(), "parent_id": w.turn.ID,
		"thinking_effort": strings.ToLower(w.send.Effort), "content_references": []object{},
	}
	if w.reply.Downgraded {
		metadata["model_adjustments"] = []string{"auto:smaller_model:reached_message_cap"}
	}
	if reason != "" {
		maps.Copy(metadata, w.finalMetadata(text, reason))
	}
	m := answerMessage(id, text, metadata)
	m["status"], m["end_turn"] = status, endTurn
	return m
}

func (w *writer) finalMetadata(text, reason string) object {
	references := []object{}
	for i, c := range w.reply.Citations {
		before, _, found := strings.Cut(text, Cite(i))
		if !found {
			continue
		}
		start := utf8.RuneCountInString(before)
		references = append(references, object{
			"type": "grouped_webpages", "matched_text": Cite(i),
			"start_idx": start, "end_idx": start + utf8.RuneCountInString(Cite(i)),
			"alt": "([" + c.Title + "](" + c.URL + "))", "safe_urls": []string{c.URL},
			"items": []object{{"title": c.Title, "url": c.URL, "attribution": c.Title}},
		})
	}
	return object{"finish_details": object{"type": reason}, "is_complete": reason == "stop", "content_references": references}
}

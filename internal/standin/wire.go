package standin

import (
	"maps"
	"strings"
	"time"
	"unicode/utf8"
)

// wireMessage is a finished message that does not end its turn, as the stream carries it.
func wireMessage(id, role string, content, metadata object) object {
	return object{
		"id": id, "author": object{"role": role, "name": nil, "metadata": object{}},
		"create_time": float64(time.Now().UnixMilli()) / 1000, "content": content,
		"status": "finished_successfully", "end_turn": nil, "weight": 1, "metadata": metadata, "recipient": "all",
	}
}

func textContent(text string) object { return object{"content_type": "text", "parts": []string{text}} }

// textMessage is a message of the answer. It has a reason once it is over.
func (w *writer) textMessage(id, text, status string, endTurn any, reason string) object {
	metadata := object{
		"model_slug": w.model(), "resolved_model_slug": w.model(), "parent_id": w.turn.ID,
		"thinking_effort": strings.ToLower(w.send.Effort), "content_references": []object{},
	}
	if reason != "" {
		maps.Copy(metadata, w.finalMetadata(text, reason))
	}
	m := wireMessage(id, "assistant", textContent(text), metadata)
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

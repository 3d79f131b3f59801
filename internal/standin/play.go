package standin

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/google/uuid"
)

const (
	components     = "model_dil_v2"
	fallbackText   = "fallbackMarkdown"
	componentsPath = "/message/metadata/" + components
)

// Tagged is an answer in Markdown with component tags, for Reply.Messages. The page draws the fallback, the site's
// static version of it. The tag <Cite refs={["turn0search0"]}/> and the mark Cite(0) refer to the first source.
func Tagged(text, fallback string, sources ...Citation) []Message {
	results := object{}
	for i, c := range sources {
		item := object{"ref_id": fmt.Sprint("turn0search", i), "url": c.URL, "title": c.Title, "source_label": c.Title}
		results[uuid.NewString()] = object{"componentName": "Cite", "status": "resolved", "state": object{"items": []object{item}}}
	}
	return []Message{answerMessage("", text, object{
		"finish_details": object{"type": "stop"}, "is_complete": true, "content_references": []object{},
		components: object{fallbackText: fallback, "fallbackMarkdownVersion": 1, "appData": object{"opGenui": object{"componentResults": results}}},
	})}
}

// Remark finishes the open message, and streams something that the model says while it thinks.
func Remark(text string) Step {
	return func(w *writer) {
		m := answerMessage("", text, object{"is_thinking_preamble_message": true, "reasoning_status": "is_reasoning"})
		m["channel"], m["end_turn"] = "commentary", false
		w.play(m, nil)
	}
}

// Reasoning finishes the open message, and shows a line of progress for each summary.
func Reasoning(summaries ...string) Step {
	return func(w *writer) { w.play(thoughtsMessage(summaries...), nil) }
}

func thoughtsMessage(summaries ...string) Message {
	thoughts := []object{}
	for _, summary := range summaries {
		thoughts = append(thoughts, object{"summary": summary, "content": "", "chunks": []string{}, "finished": true})
	}
	return wireMessage(uuid.NewString(), "assistant", object{"content_type": "thoughts", "thoughts": thoughts}, object{})
}

// Unknown finishes the open message, and sends a part of the answer as a type of message that the site has never had.
// The page draws it like any other part.
func Unknown(text string) Step {
	return func(w *writer) {
		NextMessage()(w)
		m := answerMessage(uuid.NewString(), "", object{})
		m["content"], m["end_turn"] = object{"content_type": "standin_blocks", "blocks": []object{{"markdown": text}}}, false
		w.add(m)
		w.messages = append(w.messages, message{ID: textAt(m, "id"), Kind: "text", Text: text})
	}
}

// playAll sends Reply.Messages, with Reply.Hold at the last.
func (w *writer) playAll() {
	for i, m := range w.reply.Messages {
		if i == len(w.reply.Messages)-1 {
			w.play(m, w.reply.Hold)
		} else {
			w.play(m, nil)
		}
	}
}

// play sends a copy of a finished message under a new id. The gate stands in the middle of its text or, if it has
// none, before it.
func (w *writer) play(original Message, hold *Gate) {
	NextMessage()(w)
	m := w.adopt(original)
	text := partOf(m)
	if objectAt(m, "author")["role"] != "assistant" || text == "" {
		if hold.pass(w.ctx) {
			w.add(m)
		}
		return
	}
	if w.ctx.Err() != nil {
		return
	}
	fallback := textAt(objectAt(m, "metadata", components), fallbackText)
	w.add(unfinished(m, "", ""))
	pieces := max(2, len(text)/cmp.Or(w.reply.ChunkSize, max(24, len(text)/200)))
	upTo := func(s string, piece int) string { return s[:runeStart(s, len(s)*piece/pieces)] }
	for piece := range pieces {
		if piece == pieces/2 {
			hold.pass(w.ctx)
		}
		said, shown := upTo(text, piece), upTo(fallback, piece)
		if !w.sleep(w.reply.Delay) {
			m = unfinished(m, said, shown)
			m["status"], m["end_turn"] = "finished_partial_completion", false
			objectAt(m, "metadata")["finish_details"] = object{"type": "interrupted"}
			break
		}
		w.save(unfinished(m, upTo(text, piece+1), upTo(fallback, piece+1)))
		patch := []object{{"p": textPointer, "o": "append", "v": upTo(text, piece+1)[len(said):]}}
		if more := upTo(fallback, piece+1)[len(shown):]; more != "" {
			patch = append(patch, object{"p": componentsPath + "/" + fallbackText, "o": "append", "v": more})
		}
		w.delta(object{"p": "", "o": "patch", "v": patch})
	}
	w.conclude(m)
}

// conclude sends what a message gains when its text is whole.
func (w *writer) conclude(m Message) {
	w.closing = w.closing || m["end_turn"] == true
	metadata := maps.Clone(objectAt(m, "metadata"))
	delete(metadata, components)
	patch := closingPatch(m, metadata)
	if rest := maps.Clone(objectAt(m, "metadata", components)); rest != nil {
		delete(rest, fallbackText)
		patch = append(patch, object{"p": componentsPath, "o": "append", "v": rest})
	}
	w.save(m)
	w.delta(object{"p": "", "o": "patch", "v": patch})
	if m["recipient"] == "all" && m["channel"] != "commentary" {
		w.messages = append(w.messages, message{ID: textAt(m, "id"), Kind: "text", Text: partOf(m)})
	}
}

// adopt copies a message into this turn: it gets a new id, and so does its image, which is Reply.Picture.
func (w *writer) adopt(original Message) Message {
	m := copyOf(original)
	m["id"] = uuid.NewString()
	parts, _ := objectAt(m, "content")["parts"].([]any)
	for _, part := range parts {
		if image, ok := part.(object); ok && image["content_type"] == "image_asset_pointer" {
			file := "file_" + strings.ReplaceAll(uuid.NewString(), "-", "")
			image["asset_pointer"] = "sediment://" + file
			w.app.update(func() { w.app.content[file] = w.reply.Picture })
			w.messages = append(w.messages, message{ID: textAt(m, "id"), Kind: "image"})
		}
	}
	return m
}

// unfinished is a message as it stands while its text is being written.
func unfinished(m Message, text, fallback string) Message {
	m, metadata := maps.Clone(m), maps.Clone(objectAt(m, "metadata"))
	for _, late := range []string{"finish_details", "is_complete", "content_references", "search_result_groups"} {
		delete(metadata, late)
	}
	if metadata[components] != nil {
		metadata[components] = object{fallbackText: fallback, "fallbackMarkdownVersion": 1}
	}
	m["content"] = object{"content_type": "text", "parts": []any{text}}
	m["metadata"], m["status"], m["end_turn"] = metadata, "in_progress", nil
	return m
}

// partOf is the text of a message that was decoded from JSON, if it has any.
func partOf(m Message) (text string) {
	if parts, _ := objectAt(m, "content")["parts"].([]any); len(parts) > 0 {
		text, _ = parts[0].(string)
	}
	return text
}

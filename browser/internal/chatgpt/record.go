package chatgpt

import (
	"cmp"
	"encoding/json"
	"slices"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// asyncWorking is the async_status of a conversation in which the server is still at work.
const asyncWorking = 3.0

// ParseRecord implements stream.Format.
func (Format) ParseRecord(body []byte) (stream.Record, bool) {
	var saved any
	if len(body) > stream.MaxRecordSize || json.Unmarshal(body, &saved) != nil {
		return stream.Record{}, false
	}
	record := stream.Record{
		ConversationID: cmp.Or(tree.TextAt(saved, "conversation_id"), tree.TextAt(saved, "id")),
		Title:          tree.TextAt(saved, "title"),
		Working:        tree.At(saved, "async_status") == asyncWorking,
	}
	read := readPage
	if tree.At(saved, "mapping") != nil {
		read = readTree
	}
	bodies, ok := read(&record, saved)
	if !ok {
		return stream.Record{}, false
	}
	var turns []turn
	for _, body := range bodies {
		m := newMessage(body, record.ConversationID, nil)
		if m.isPrompt() {
			turns = append(turns, turn{closed: true})
		}
		if len(turns) > 0 { // What comes before the first prompt is set-up, or belongs to an older page.
			last := &turns[len(turns)-1]
			last.messages = append(last.messages, m)
		}
	}
	if len(turns) > 0 {
		turns[len(turns)-1].closed = record.Latest && !record.Working
	}
	for _, t := range turns {
		record.Turns = append(record.Turns, t.saved(record.ConversationID))
	}
	return record, true
}

// readTree returns the messages from the root to the current node.
func readTree(r *stream.Record, saved any) (bodies []any, ok bool) {
	nodes, _ := tree.At(saved, "mapping").(map[string]any)
	id, steps := tree.TextAt(saved, "current_node"), 0
	for ; id != "" && nodes[id] != nil; id = tree.TextAt(nodes[id], "parent") {
		if steps++; steps > len(nodes) {
			return nil, false // The parents form a ring.
		}
		if body := tree.At(nodes[id], "message"); body != nil {
			bodies = append(bodies, body)
		}
	}
	slices.Reverse(bodies)
	r.Whole, r.Latest = id == "" || id == "client-created-root", true
	return bodies, steps > 0
}

// readPage returns the messages of a flat list, as far as the current node.
func readPage(r *stream.Record, saved any) (bodies []any, ok bool) {
	bodies, ok = tree.At(saved, "messages").([]any)
	page, current := tree.At(saved, "page_info"), tree.TextAt(saved, "current_node")
	if !ok || page == nil && current == "" {
		return nil, false
	}
	end := slices.IndexFunc(bodies, func(body any) bool { return current != "" && tree.TextAt(body, "id") == current })
	if end >= 0 {
		bodies = bodies[:end+1]
	}
	r.Whole = tree.At(page, "has_previous_page") == false
	r.Latest = end >= 0 || current != "" && tree.At(page, "has_next_page") == false
	return bodies, true
}

func (t *turn) saved(conversationID string) stream.Turn {
	prompt := t.messages[0]
	saved := stream.Turn{MessageID: prompt.id(), Prompt: prompt.text(), State: t.state().Settle(true), Text: t.render().text}
	saved.State.ConversationID, saved.Sources, saved.Plan = conversationID, t.cited(), t.research().plan()
	if hints, kept := tree.At(prompt.meta(), "system_hints").([]any); kept {
		saved.Hints = []string{}
		for _, hint := range hints {
			saved.Hints = append(saved.Hints, tree.TextAt(hint))
		}
	}
	for _, m := range t.messages[1:] {
		saved.State.Activity += sizeOf(m.root)
		if role := m.role(); role == "assistant" || role == "tool" {
			saved.AnswerIDs = append(saved.AnswerIDs, m.id())
		}
	}
	return saved
}

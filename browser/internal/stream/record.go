package stream

import (
	"cmp"
	"encoding/json"
	"slices"
)

// asyncWorking is the async_status of a conversation in which the server is still at work.
const asyncWorking = 3.0

func (chatGPT) ParseRecord(body []byte) (Record, bool) {
	var saved any
	if len(body) > MaxRecordSize || json.Unmarshal(body, &saved) != nil {
		return Record{}, false
	}
	record := Record{
		ConversationID: cmp.Or(textAt(saved, "conversation_id"), textAt(saved, "id")),
		Title:          textAt(saved, "title"),
		Working:        at(saved, "async_status") == asyncWorking,
	}
	read := record.readPage
	if at(saved, "mapping") != nil {
		read = record.readTree
	}
	bodies, ok := read(saved)
	if !ok {
		return Record{}, false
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
func (r *Record) readTree(saved any) (bodies []any, ok bool) {
	nodes, _ := at(saved, "mapping").(map[string]any)
	id, steps := textAt(saved, "current_node"), 0
	for ; id != "" && nodes[id] != nil; id = textAt(nodes[id], "parent") {
		if steps++; steps > len(nodes) {
			return nil, false // The parents form a ring.
		}
		if body := at(nodes[id], "message"); body != nil {
			bodies = append(bodies, body)
		}
	}
	slices.Reverse(bodies)
	r.Whole, r.Latest = id == "" || id == "client-created-root", true
	return bodies, steps > 0
}

// readPage returns the messages of a flat list, as far as the current node.
func (r *Record) readPage(saved any) (bodies []any, ok bool) {
	bodies, ok = at(saved, "messages").([]any)
	page, current := at(saved, "page_info"), textAt(saved, "current_node")
	if !ok || page == nil && current == "" {
		return nil, false
	}
	end := slices.IndexFunc(bodies, func(body any) bool { return current != "" && textAt(body, "id") == current })
	if end >= 0 {
		bodies = bodies[:end+1]
	}
	r.Whole = at(page, "has_previous_page") == false
	r.Latest = end >= 0 || current != "" && at(page, "has_next_page") == false
	return bodies, true
}

func (t *turn) saved(conversationID string) Turn {
	prompt := t.messages[0]
	saved := Turn{MessageID: prompt.id(), Prompt: prompt.text(), State: t.state().settle(true), Text: t.render().text}
	saved.State.ConversationID = conversationID
	for _, m := range t.messages[1:] {
		saved.State.Activity += sizeOf(m.root)
		if role := m.role(); role == "assistant" || role == "tool" {
			saved.AnswerIDs = append(saved.AnswerIDs, m.id())
		}
	}
	return saved
}

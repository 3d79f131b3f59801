package chatgpt

import (
	"slices"

	"cbq/browser/internal/tree"
)

// updateFrame is the type of a socket frame by which a background task changes a conversation.
const updateFrame = "conversation-update"

// update takes the messages of such a frame that are this turn's.
func (r *reply) update(payload any) {
	conversationID := tree.TextAt(payload, "conversation_id")
	if conversationID == "" || conversationID != r.conversationID {
		return
	}
	content := tree.At(payload, "update_content")
	for _, body := range append(tree.ListAt(content, "messages"), tree.At(content, "message")) {
		m := newMessage(body, conversationID, &source{attested: true})
		if m.pushed = true; r.awaits(m) {
			r.publish(m.source, m)
			r.charge(sizeOf(m.root))
		}
	}
}

// awaits tells this turn's messages from others in the conversation, such as an earlier turn's late picture.
func (r *reply) awaits(m *message) bool {
	known := func(id string) bool { _, ok := r.position[id]; return ok && id != "" }
	task, exchangeID, parentID := m.imageTask(), tree.TextAt(m.meta(), "turn_exchange_id"), tree.TextAt(m.meta(), "parent_id")
	switch {
	case m.id() == "" || m.role() == "user":
		return false
	case known(m.id()), task != "" && slices.ContainsFunc(r.turn.messages, func(own *message) bool { return own.imageTask() == task }):
		return true
	case exchangeID != "" && r.exchangeID != "":
		return exchangeID == r.exchangeID
	case parentID != "":
		return known(parentID)
	}
	return task == "" && m.draws() && r.turn.pictures().pending > 0
}

package chatgpt

import (
	"slices"

	"cbq/browser/internal/tree"
)

// updateFrame is the type of a socket frame by which a background task changes a conversation.
const updateFrame = "conversation-update"

// earlyKept is how many pictures are kept for a task that the response has yet to name.
const earlyKept = 4

// update takes the messages of such a frame that are this turn's. The socket may overtake the response.
func (r *reply) update(payload any) {
	conversationID := tree.TextAt(payload, "conversation_id")
	if conversationID == "" || r.conversationID != "" && conversationID != r.conversationID {
		return
	}
	content := tree.At(payload, "update_content")
	for _, body := range append(tree.ListAt(content, "messages"), tree.At(content, "message")) {
		m := newMessage(body, conversationID, &source{attested: true})
		if m.pushed = true; !r.takePushed(m) && m.draws() {
			r.early = append(r.early[max(0, len(r.early)-earlyKept+1):], m)
		}
	}
}

// takeEarly takes the pictures that came before their task.
func (r *reply) takeEarly() { r.early = slices.DeleteFunc(r.early, r.takePushed) }

func (r *reply) takePushed(m *message) bool {
	ours := tree.TextAt(m.root, "conversation_id") == r.conversationID && r.awaits(m)
	if ours {
		r.publish(m.source, m)
		r.charge(sizeOf(m.root))
	}
	return ours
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

package stream

import "slices"

// updateFrame is the type of a socket frame by which a background task changes a conversation.
const updateFrame = "conversation-update"

// update takes the messages of such a frame that are this turn's.
func (r *chatGPTReply) update(payload any) {
	conversationID := textAt(payload, "conversation_id")
	if conversationID == "" || conversationID != r.conversationID {
		return
	}
	content := at(payload, "update_content")
	for _, body := range append(listAt(content, "messages"), at(content, "message")) {
		m := newMessage(body, conversationID, &source{attested: true})
		if m.pushed = true; r.awaits(m) {
			r.publish(m.source, m)
			r.charge(sizeOf(m.root))
		}
	}
}

// awaits tells this turn's messages from others in the conversation, such as an earlier turn's late picture.
func (r *chatGPTReply) awaits(m *message) bool {
	known := func(id string) bool { _, ok := r.position[id]; return ok && id != "" }
	task, exchangeID, parentID := m.imageTask(), textAt(m.meta(), "turn_exchange_id"), textAt(m.meta(), "parent_id")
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

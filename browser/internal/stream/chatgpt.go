package stream

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
)

type chatGPT struct{}

func (chatGPT) ParseSend(body []byte) (Send, bool) {
	var request any
	if json.Unmarshal(body, &request) != nil || textAt(request, "action") != "next" {
		return Send{}, false
	}
	var prompt any
	for _, candidate := range listAt(request, "messages") {
		if cmp.Or(textAt(candidate, "author", "role"), "user") == "user" {
			prompt = candidate
		}
	}
	if textAt(prompt, "id") == "" {
		return Send{}, false
	}
	send := Send{
		MessageID:      textAt(prompt, "id"),
		ParentID:       textAt(request, "parent_message_id"),
		ConversationID: textAt(request, "conversation_id"),
		Model:          textAt(request, "model"),
		Text:           joinParts(listAt(prompt, "content", "parts")),
	}
	for _, file := range listAt(prompt, "metadata", "attachments") {
		send.Attachments = append(send.Attachments, textAt(file, "name"))
	}
	for _, hint := range listAt(request, "system_hints") {
		send.Hints = append(send.Hints, textAt(hint))
	}
	return send, true
}

func (chatGPT) NewReply(send Send) Reply {
	return &chatGPTReply{
		promptID:       send.MessageID,
		parentID:       send.ParentID,
		conversationID: send.ConversationID,
		position:       map[string]int{},
	}
}

// chatGPTReply holds a turn's messages. Its sources build them and publish them here.
type chatGPTReply struct {
	promptID, parentID, conversationID, exchangeID string

	messages []*message
	position map[string]int // by message id
	latest   *source        // the last to publish
	opened   bool           // the first response has begun
	socket   socket

	recognised, damaged, handedOff, blocked bool
	model                                   string
	limits                                  []Limit
	failure                                 string
	failedSource                            *source
}

func (r *chatGPTReply) Body() io.Writer {
	s := r.newSource(!r.opened)
	r.opened = true
	return &s.events
}

// ours reports whether ids that an event carries, if any, are this turn's.
func (r *chatGPTReply) ours(s *source, conversationID, exchangeID string) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return !s.foreign && !differ(conversationID, r.conversationID) &&
		(s.attested || !differ(exchangeID, r.exchangeID))
}

// publish takes note of a message that is new or has changed.
func (r *chatGPTReply) publish(s *source, m *message) {
	r.latest = s
	id, role := m.id(), m.role()
	if role == "user" && m.prose() && !m.hidden() && !s.attested && r.promptID != "" {
		s.foreign = id != r.promptID
	}
	conversationID, exchangeID := textAt(m.root, "conversation_id"), textAt(m.meta(), "turn_exchange_id")
	if !r.ours(s, conversationID, exchangeID) {
		return
	}
	r.conversationID = cmp.Or(r.conversationID, conversationID)
	if failure := errorText(at(m.root, "error")); failure != "" {
		r.fail(s, failure)
	}
	if role == "" {
		// Text under a shape that is not known here would otherwise go missing unnoticed.
		r.damaged = r.damaged || at(m.root, "message") != nil
		return
	}
	r.recognised = true
	if id != "" && id == r.parentID {
		return
	}
	if id == r.promptID || role == "assistant" {
		r.exchangeID = cmp.Or(r.exchangeID, exchangeID)
	}
	index, known := r.position[id]
	switch {
	case !known:
		r.position[id] = len(r.messages)
		r.messages = append(r.messages, m)
	case m.supersedes(r.messages[index]):
		r.messages[index] = m
	}
	if r.failure != "" && s != r.failedSource && m.isAnswer() && m.ending() == Finished {
		r.failure = "" // The error was one transport's, and another brought the answer.
	}
}

func (r *chatGPTReply) fail(s *source, failure string) {
	r.recognised, r.failure, r.failedSource = true, failure, s
}

// typedEvent handles an event that is neither a delta nor a snapshot. Unknown types carry no text.
func (r *chatGPTReply) typedEvent(s *source, kind string, event any) {
	conversationID := textAt(event, "conversation_id")
	if kind == "input_message" {
		root := map[string]any{"message": at(event, kind), "conversation_id": conversationID}
		r.publish(s, &message{root: root, source: s})
		return
	}
	if !r.ours(s, conversationID, textAt(event, "turn_exchange_id")) {
		return
	}
	r.conversationID = cmp.Or(r.conversationID, conversationID)
	switch kind {
	case "stream_handoff":
		r.recognised, r.handedOff = true, true
		r.exchangeID = cmp.Or(r.exchangeID, textAt(event, "turn_exchange_id"))
		r.subscribe(event)
	case "server_ste_metadata":
		r.model = cmp.Or(textAt(event, "metadata", "model_slug"), r.model)
	case "conversation_detail_metadata":
		if progress := listAt(event, "limits_progress"); progress != nil {
			r.limits = readLimits(progress)
		}
	case "moderation":
		r.blocked = r.blocked || flagAt(event, "moderation_response", "blocked")
	case "error":
		r.fail(s, cmp.Or(errorText(at(event, "error")), textAt(event, "message"), unnamedError))
	default:
		if failure := errorText(at(event, "error")); failure != "" && strings.Contains(kind, "error") {
			r.fail(s, failure)
		}
	}
}

func readLimits(progress []any) []Limit {
	var limits []Limit
	for _, entry := range progress {
		if remaining, ok := at(entry, "remaining").(float64); ok {
			limits = append(limits, Limit{textAt(entry, "feature_name"), int(remaining), textAt(entry, "reset_after")})
		}
	}
	return limits
}

const messageSeparator = "\n\n"

func (r *chatGPTReply) State() State {
	state := State{
		Understood:     r.recognised && !r.damaged,
		HandedOff:      r.handedOff,
		ConversationID: r.conversationID,
		Limits:         r.limits,
	}
	var answerModel, otherModel, imageID string
	for _, m := range r.messages {
		state.Understood = state.Understood && !m.damaged
		if m.showsImage() {
			imageID = m.id()
		}
		if !m.isAnswer() {
			if m.role() == "assistant" {
				otherModel = cmp.Or(m.model(), otherModel)
			}
			continue
		}
		state.AnswerID, answerModel = m.id(), cmp.Or(m.model(), answerModel)
		length := m.length()
		if length > 0 && state.Length > 0 {
			state.Length += len(messageSeparator)
		}
		state.Length += length
	}
	if state.Length == 0 && imageID != "" {
		state.AnswerID = imageID // A page draws no message that is empty.
	}
	state.Model = cmp.Or(answerModel, r.model, otherModel)
	state.Ending, state.Error = r.ending()
	if state.Ending == Finished && !state.Understood {
		state.Ending = Open
	}
	return state
}

func (r *chatGPTReply) ending() (Ending, string) {
	if r.failure != "" {
		return Failed, r.failure
	}
	if r.blocked {
		return Cut, ""
	}
	ending, image := Open, false
	var last *message
	for _, m := range r.messages {
		pictured := m.showsImage()
		image = image || pictured
		switch own := m.ending(); {
		case m.isAnswer():
			ending, last = own, m
		case ending != Open:
			// Housekeeping after the answer does not change how it ended.
		case own == Finished && (pictured || image && m.addressesUser()):
			ending = Finished // A turn that only draws ends on the image, or on a hidden message.
		case own == Cut && m.role() == "assistant":
			ending = Cut // Stopped while it was reasoning.
		}
	}
	if ending == Failed {
		return Failed, cmp.Or(last.markdown(), unnamedError)
	}
	return ending, ""
}

func (r *chatGPTReply) Text() string {
	var texts []string
	for _, m := range r.messages {
		if !m.isAnswer() {
			continue
		}
		if text := m.markdown(); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, messageSeparator)
}

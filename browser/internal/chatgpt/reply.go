package chatgpt

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// NewReply implements stream.Format.
func (Format) NewReply(send stream.Send) stream.Reply {
	return &reply{
		send: send, conversationID: send.ConversationID, turn: turn{hints: send.Hints}, position: map[string]int{},
	}
}

// reply holds a turn's messages. Its sources build them and publish them here.
type reply struct {
	send                       stream.Send
	conversationID, exchangeID string

	turn     turn
	position map[string]int // of each message, by id
	sources  []*source
	latest   *source // the last to publish
	socket   socket
	early    []*message // pushed pictures that no task of the turn has claimed
	charged  int        // towards MaxReplySize
	activity int

	recognised, damaged, tooLarge, handedOff bool
	// cut is set by a word that the answer was cut which is in none of its messages.
	cut          bool
	model        string
	limits       []stream.Limit
	failure      string
	failedSource *source
}

func (r *reply) Body() io.Writer {
	begun := r.handedOff || slices.ContainsFunc(r.turn.messages, func(m *message) bool { return m.role() == "assistant" })
	if r.failure != "" && !begun { // The send was turned away, and the page repeats it.
		r.failure, r.limits, r.conversationID, r.exchangeID = "", nil, r.send.ConversationID, ""
	}
	return &r.newSource(len(r.sources) == 0).events
}

// ours reports whether ids that an event carries, if any, are this turn's.
func (r *reply) ours(s *source, conversationID, exchangeID string) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return !s.foreign && !differ(conversationID, r.conversationID) &&
		(s.attested || !differ(exchangeID, r.exchangeID))
}

// publish takes note of a message that is new or has changed.
func (r *reply) publish(s *source, m *message) {
	if r.tooLarge {
		return
	}
	if !m.pushed {
		r.latest = s
	}
	id, role := m.id(), m.role()
	if m.isPrompt() && !s.attested && r.send.MessageID != "" {
		s.foreign = id != r.send.MessageID
	}
	conversationID, exchangeID := tree.TextAt(m.root, "conversation_id"), tree.TextAt(m.meta(), "turn_exchange_id")
	if !r.ours(s, conversationID, exchangeID) {
		return
	}
	r.conversationID = cmp.Or(r.conversationID, conversationID)
	if failure := stream.ErrorText(tree.At(m.root, "error")); failure != "" {
		r.fail(s, failure)
	}
	// After a loss, the deltas that end the answer can land on another message, or on none.
	r.cut = r.cut || r.damaged && role != "assistant" && role != "tool" && m.ending() == stream.Cut
	if role == "" {
		// Text under a shape that is not known here would otherwise go missing unnoticed.
		r.damaged = r.damaged || tree.At(m.root, "message") != nil
		return
	}
	r.recognised = true
	if id != "" && id == r.send.ParentID {
		return
	}
	if id == r.send.MessageID || role == "assistant" {
		r.exchangeID = cmp.Or(r.exchangeID, exchangeID)
	}
	t := &r.turn
	index, known := r.position[id]
	switch {
	case !known:
		r.position[id] = len(t.messages)
		t.messages, t.closed, t.rendered = append(t.messages, m), t.closed && m.pushed, nil
	case m == t.messages[index]:
	case m.supersedes(t.messages[index]):
		t.messages[index], t.rendered = m, nil
	default:
		return
	}
	r.activity++
	t.closed = t.closed || m.imageTask() != "" && m.ending() == stream.Finished
	if s != r.failedSource && (!known && role == "assistant" || m.isAnswer() && m.ending() == stream.Finished) {
		r.failure = "" // The error was one response's, and the turn goes on in another.
	}
	if !m.pushed && m.imageTask() != "" {
		r.takeEarly()
	}
}

func (r *reply) fail(s *source, failure string) {
	r.recognised, r.failure, r.failedSource = true, failure, s
}

// typedEvent handles an event that is neither a delta nor a snapshot. Unknown types carry no text.
func (r *reply) typedEvent(s *source, kind string, event any) {
	conversationID := tree.TextAt(event, "conversation_id")
	if kind == "input_message" {
		r.publish(s, newMessage(tree.At(event, kind), conversationID, s))
		return
	}
	if !r.ours(s, conversationID, tree.TextAt(event, "turn_exchange_id")) {
		return
	}
	r.conversationID = cmp.Or(r.conversationID, conversationID)
	switch kind {
	case "stream_handoff":
		r.recognised, r.handedOff, s.handedOff = true, true, s != r.socket.source
		r.exchangeID = cmp.Or(r.exchangeID, tree.TextAt(event, "turn_exchange_id"))
		r.subscribe(event)
	case "message_stream_complete":
		r.turn.closed = r.turn.closed || !s.handedOff
	case "message_marker":
	case "server_ste_metadata":
		r.model = cmp.Or(tree.TextAt(event, "metadata", "model_slug"), r.model)
	case "conversation_detail_metadata":
		if progress := tree.ListAt(event, "limits_progress"); progress != nil {
			r.limits = readLimits(progress)
		}
	case "moderation":
		r.cut = r.cut || tree.FlagAt(event, "moderation_response", "blocked")
	case "error":
		r.fail(s, cmp.Or(stream.ErrorText(tree.At(event, "error")), tree.TextAt(event, "message"), stream.UnnamedError))
	default:
		if failure := stream.ErrorText(tree.At(event, "error")); failure != "" && strings.Contains(kind, "error") {
			r.fail(s, failure)
		}
		return // It may be a heartbeat.
	}
	r.activity++
}

func readLimits(progress []any) []stream.Limit {
	var limits []stream.Limit
	for _, entry := range progress {
		if remaining, ok := tree.At(entry, "remaining").(float64); ok {
			limits = append(limits, stream.Limit{Feature: tree.TextAt(entry, "feature_name"), Remaining: int(remaining), ResetAfter: tree.TextAt(entry, "reset_after")})
		}
	}
	return limits
}

func (r *reply) State() stream.State {
	state := r.turn.state()
	state.Damaged, state.TooLarge = state.Damaged || r.damaged, r.tooLarge
	state.HandedOff, state.Activity = r.handedOff, r.activity
	state.ConversationID, state.Limits = r.conversationID, r.limits
	if r.model != "" && !slices.ContainsFunc(r.turn.messages, func(m *message) bool { return m.isAnswer() && m.model() != "" }) {
		state.Model = r.model
	}
	switch {
	case r.failure != "":
		state.Ending, state.Task, state.Error = stream.Failed, "", r.failure
	case r.cut:
		state.Ending, state.Task, state.Error = stream.Cut, "", ""
	}
	return state.Settle(r.recognised)
}

func (r *reply) Text() string { return r.turn.render().text }

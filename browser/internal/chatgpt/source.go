package chatgpt

import (
	"cmp"
	"encoding/json"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// source decodes one run of ChatGPT events: an HTTP response, or the turn's WebSocket topic.
type source struct {
	reply  *reply
	events stream.Events
	cursor cursor
	// attested sources are known to be this turn's. Any other is foreign after another turn's prompt.
	attested, foreign bool
	// begun is set by the first delta, or by a gap before it.
	begun bool
	// handedOff is set once it has said that the turn goes on elsewhere, so that its end is not the turn's.
	handedOff bool
}

// cursor is what a delta inherits from those before it.
type cursor struct {
	pointer, op string
	channel     float64
	messages    map[float64]*message // by channel
}

func newCursor() cursor { return cursor{op: "add", messages: map[float64]*message{}} }

func (r *reply) newSource(attested bool) *source {
	s := &source{reply: r, attested: attested, cursor: newCursor()}
	s.events = stream.Events{Handle: s.handle, Lose: r.overflow}
	r.sources = append(r.sources, s)
	return s
}

func (s *source) lose() { s.reply.damaged = s.reply.damaged || !s.foreign }

func (s *source) handle(name string, data []byte) {
	if s.reply.tooLarge {
		return
	}
	var event any
	if json.Unmarshal(data, &event) != nil {
		switch {
		case name == "error" && !s.foreign:
			s.reply.fail(s, string(data))
		case name != "ping" && data[0] == '{' || name == "delta":
			s.lose() // Other text is a keep-alive, such as a bare time.
		}
		return
	}
	defer s.reply.charge(sizeOf(event))
	object, _ := event.(map[string]any)
	_, hasValue := object["v"]
	switch kind := tree.TextAt(event, "type"); {
	case name == "delta_encoding":
		if tree.TextAt(event) != "v1" {
			s.lose()
		}
		s.reply.recognised = true
	case name == "error":
		failure := cmp.Or(stream.ErrorText(object["error"]), stream.ErrorText(event))
		s.reply.typedEvent(s, name, map[string]any{"error": failure, "conversation_id": object["conversation_id"]})
	case kind != "":
		s.reply.typedEvent(s, kind, event)
	case hasValue || object["o"] != nil || object["p"] != nil:
		s.delta(object)
	case object["message"] != nil || object["error"] != nil:
		m := &message{root: keptFields.prune(event), source: s}
		s.begun, s.cursor.messages[s.cursor.channel] = true, m
		s.reply.publish(s, m)
	case name == "delta":
		s.lose()
	}
}

func (s *source) delta(delta map[string]any) {
	opens := tree.At(delta["v"], "message") != nil && tree.TextAt(delta, "p") == ""
	if !s.begun && !opens && !s.foreign {
		s.takeOver()
	}
	s.begun = true
	c := &s.cursor
	if pointer, ok := delta["p"].(string); ok {
		c.pointer = pointer
	}
	if op, ok := delta["o"].(string); ok {
		c.op = op
	}
	if channel, ok := delta["c"].(float64); ok {
		c.channel = channel
	}
	// A patch's entries have whole pointers, and one with none does not inherit a text's pointer.
	if delta["o"] == "patch" && delta["p"] == nil {
		c.pointer = ""
	}
	if opens && (delta["o"] == nil || c.op == "add") {
		c.pointer, c.op = "", "add"
	}
	if c.pointer == "" && (c.op == "add" || c.op == "replace") {
		if _, ok := delta["v"].(map[string]any); !ok {
			s.lose()
			return
		}
		c.messages[c.channel] = &message{source: s}
	}
	m := c.messages[c.channel]
	if m == nil {
		s.lose()
		m = &message{source: s} // Its deltas may yet say that it was cut.
		c.messages[c.channel] = m
	}
	if m.apply(c.pointer, c.op, delta["v"]) {
		s.reply.turn.rendered = nil
	}
	s.reply.publish(s, m)
}

// takeOver carries on in mid-message from the source before. That one loses its place, so that
// two sources with the same deltas show as damage and not as doubled text.
func (s *source) takeOver() {
	before := s.reply.latest
	if before == nil || before == s || before.foreign {
		return
	}
	s.cursor, before.cursor = before.cursor, newCursor()
	// After a break the page resumes from what it has read, which can be less than what cbq has heard.
	for _, m := range s.cursor.messages {
		if !before.handedOff && (m.isAnswer() || m.writesCanvas()) {
			s.lose()
		}
	}
}

package chatgpt

import (
	"bytes"
	"encoding/json"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// Frames can overtake the event that names their topic, so the newest are kept until it comes.
const (
	maxBacklogItems = 1024
	maxBacklogBytes = 1 << 20
)

// socket follows the WebSocket topic that a turn was handed to.
type socket struct {
	topics map[string]bool
	source *source
	seen   map[string]bool // item ids

	backlog      []item
	backlogBytes int
	overflowed   map[string]bool // topics that lost an item from the backlog
}

// item is a piece of event text.
type item struct{ topic, id, parentID, text string }

func (r *reply) Frame(payload []byte) {
	if r.tooLarge || !bytes.Contains(payload, []byte("encoded_item")) && !bytes.Contains(payload, []byte(updateFrame)) {
		return
	}
	var frame any
	if len(payload) > stream.MaxEventSize || json.Unmarshal(payload, &frame) != nil {
		for topic := range r.socket.topics {
			r.damaged = r.damaged || bytes.Contains(payload, []byte(topic))
		}
		return
	}
	entries, ok := frame.([]any)
	if !ok {
		entries = []any{frame}
	}
	for _, entry := range entries {
		// The reply to a subscription brings what was published before it.
		for _, missed := range tree.ListAt(entry, "reply", "catchups") {
			r.frameEntry(missed)
		}
		r.frameEntry(entry)
	}
}

func (r *reply) frameEntry(entry any) {
	for _, event := range []any{entry, tree.At(entry, "payload")} { // It comes bare, or under a topic.
		if tree.TextAt(event, "type") == updateFrame {
			r.update(tree.At(event, "payload"))
		}
	}
	inner := tree.At(entry, "payload", "payload")
	next := item{
		topic:    tree.TextAt(entry, "topic_id"),
		id:       tree.TextAt(inner, "stream_item_id"),
		parentID: tree.TextAt(inner, "parent_stream_item_id"),
		text:     tree.TextAt(inner, "encoded_item"),
	}
	switch {
	case next.text == "" || r.tooLarge:
	case r.socket.source == nil:
		r.socket.hold(next)
	default:
		r.socket.deliver(next)
	}
}

func (k *socket) hold(next item) {
	if strings.Contains(next.text, "resume_conversation_token") {
		var kept strings.Builder
		for line := range strings.Lines(next.text) {
			if !strings.Contains(line, `"resume_conversation_token"`) {
				kept.WriteString(line)
			}
		}
		next.text = kept.String()
	}
	k.backlog, k.backlogBytes = append(k.backlog, next), k.backlogBytes+len(next.text)
	for len(k.backlog) > maxBacklogItems || k.backlogBytes > maxBacklogBytes {
		if k.overflowed == nil {
			k.overflowed = map[string]bool{}
		}
		k.overflowed[k.backlog[0].topic] = true
		k.backlogBytes -= len(k.backlog[0].text)
		k.backlog[0] = item{}
		k.backlog = k.backlog[1:]
	}
}

// subscribe starts to follow the topics that a handoff event names.
func (r *reply) subscribe(handoff any) {
	k := &r.socket
	if k.source == nil {
		k.source, k.topics, k.seen = r.newSource(true), map[string]bool{}, map[string]bool{}
	}
	for _, option := range append(tree.ListAt(handoff, "options"), handoff) {
		if topic := tree.TextAt(option, "topic_id"); topic != "" {
			k.topics[topic] = true
		}
	}
	if exchangeID := tree.TextAt(handoff, "turn_exchange_id"); exchangeID != "" {
		k.topics["conversation-turn-"+exchangeID] = true
	}
	for topic := range k.topics {
		r.damaged = r.damaged || k.overflowed[topic]
	}
	backlog := k.backlog
	k.backlog, k.backlogBytes, k.overflowed = nil, 0, nil
	for _, held := range backlog {
		k.deliver(held)
	}
}

func (k *socket) deliver(next item) {
	if !k.topics[next.topic] || k.seen[next.id] {
		return
	}
	if next.parentID != "" && !k.seen[next.parentID] {
		if len(k.seen) > 0 {
			k.source.lose()
		}
		k.source.begun = true // What went before is unknown, so only a new message can follow.
	}
	if next.id != "" {
		k.seen[next.id] = true
	}
	source := k.source // It outlives an overflow.
	source.events.WriteItem([]byte(next.text))
	source.reply.charge(nodeSize)
}

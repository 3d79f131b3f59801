package chatgpt

import (
	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// nodeSize is about what a value of decoded JSON takes beside its text.
const nodeSize = 32

// sizeOf estimates the bytes that a tree holds.
func sizeOf(node any) int {
	text, _ := tree.AsText(node)
	size := nodeSize + len(text)
	switch parent := node.(type) {
	case []any:
		for _, child := range parent {
			size += sizeOf(child)
		}
	case map[string]any:
		for key, child := range parent {
			size += len(key) + sizeOf(child)
		}
	}
	return size
}

// charge notes that the reply may have grown by size. Much of a stream replaces what came before, so
// what is really held is measured whenever it could have passed the limit, but not for every event.
func (r *reply) charge(size int) {
	if r.charged += size; r.charged <= stream.MaxReplySize {
		return
	}
	held := len(r.socket.seen) * nodeSize
	counted := map[*message]bool{}
	count := func(m *message) {
		if !counted[m] {
			counted[m] = true
			held += sizeOf(m.root)
		}
	}
	for _, m := range r.turn.messages {
		count(m)
	}
	for _, s := range r.sources {
		for _, m := range s.cursor.messages {
			count(m)
		}
	}
	r.charged = min(held, stream.MaxReplySize-stream.MaxReplySize/32)
	if held > stream.MaxReplySize {
		r.overflow()
	}
}

// overflow drops the turn, and all that comes later.
func (r *reply) overflow() {
	for _, s := range r.sources {
		s.cursor = newCursor()
	}
	r.tooLarge, r.damaged = true, true
	r.turn, r.position, r.sources, r.socket = turn{}, nil, nil, socket{}
}

package standin

import (
	"context"
	"sync"
)

// Gate holds the app at a chosen point until a test lets it go on. Once open, it stays open.
type Gate struct {
	reached, opened chan struct{}
	reach, open     sync.Once
}

// NewGate returns a shut gate.
func NewGate() *Gate {
	return &Gate{reached: make(chan struct{}), opened: make(chan struct{})}
}

// Reached is closed when something first arrives at the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Open lets through whatever waits, now or later.
func (g *Gate) Open() { g.open.Do(func() { close(g.opened) }) }

// MarshalJSON tells the page only that there is a gate to ask about.
func (g *Gate) MarshalJSON() ([]byte, error) { return []byte("true"), nil }

// pass waits at the gate, if there is one, and reports whether ctx is still alive.
func (g *Gate) pass(ctx context.Context) bool {
	if g != nil {
		g.reach.Do(func() { close(g.reached) })
		select {
		case <-g.opened:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

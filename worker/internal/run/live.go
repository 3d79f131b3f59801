package run

import (
	"context"
	"time"
	"unicode/utf8"

	"cbq/browser"
	"cbq/internal/ledger"
)

const (
	// liveGap spaces out the pieces of an answer that somebody is watching.
	liveGap = 15 * time.Millisecond
	// unheardGap spaces out the checks for whether anybody has begun to watch.
	unheardGap = 100 * time.Millisecond
)

// live is what has been broadcast of an answer that is being written.
type live struct {
	sent      string
	listeners int64
	next      time.Time
	owed      bool // the stream has text that nobody has heard
}

// waits returns what to wait on: a new piece if one may go out now, or else the time when one may.
func (l *live) waits(page *browser.Tab) (pieces <-chan struct{}, rested <-chan time.Time) {
	if wait := time.Until(l.next); wait > 0 || l.owed {
		return nil, time.After(wait)
	}
	return page.Pieces(), nil
}

// relay broadcasts the text of the page's stream.
func (r *Run) relay(ctx context.Context) {
	r.Broadcast(ctx, r.StreamText)
	r.live.owed = r.live.listeners == 0
}

// Broadcast sends what has changed in the text. It asks for the text only if somebody listens.
func (r *Run) Broadcast(ctx context.Context, text func() string) {
	l := &r.live
	if time.Now().Before(l.next) {
		return
	}
	l.next = time.Now().Add(unheardGap)
	if l.listeners == 0 {
		l.sent = ""
		if l.listeners = r.Ledger.Broadcast(ctx, r.Job.ID, ledger.Piece{}); l.listeners == 0 {
			return
		}
	}
	now := text()
	keep := 0
	for keep < min(len(now), len(l.sent)) && now[keep] == l.sent[keep] {
		keep++
	}
	for keep > 0 && keep < len(now) && !utf8.RuneStart(now[keep]) {
		keep--
	}
	listeners := r.Ledger.Broadcast(ctx, r.Job.ID, ledger.Piece{Keep: keep, Text: now[keep:]})
	if listeners > l.listeners { // a newcomer needs it from the start
		r.Ledger.Broadcast(ctx, r.Job.ID, ledger.Piece{Text: now})
	}
	l.sent, l.listeners, l.next = now, listeners, time.Now().Add(liveGap)
}

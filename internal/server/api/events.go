package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
	"unicode/utf16"

	"cbq/internal/ledger/inspect"
)

const (
	// changeGap spaces out the news of a busy ledger.
	changeGap = 150 * time.Millisecond
	// tickInterval is how often a quiet stream speaks. A worker's death is no step, so nothing else tells of it.
	tickInterval = 3 * time.Second
)

// events streams "changed" whenever the ledger may have, "tick" now and then, and with ?job= "text" for each
// piece of that job's answer.
func (s *server) events(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	var pieces <-chan inspect.Piece
	if id := r.URL.Query().Get("job"); id != "" {
		pieces = s.listen(ctx, id)
	}
	stream := http.NewResponseController(w)
	_ = stream.SetReadDeadline(time.Time{}) // the server's is meant for bodies
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprint(w, "retry: 1000\n\n")
	send := func(event string, data any) {
		line, _ := json.Marshal(data) // strings and numbers
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, line)
	}

	watch, tick := s.view.WatchAll(ctx), time.NewTicker(tickInterval)
	defer tick.Stop()
	var rested <-chan time.Time
	for changed := watch; stream.Flush() == nil; {
		select {
		case <-changed:
			send("changed", struct{}{})
			changed, rested = nil, time.After(changeGap)
		case <-rested:
			changed = watch
		case <-tick.C:
			send("tick", struct{}{})
		case piece := <-pieces:
			send("text", piece)
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// listen passes on the pieces of an answer with Keep counted in UTF-16 units, as a script counts.
func (s *server) listen(ctx context.Context, id string) <-chan inspect.Piece {
	pieces := make(chan inspect.Piece)
	var text []byte
	asked := false
	go s.view.Listen(ctx, id, func(piece inspect.Piece) {
		switch {
		case piece == inspect.Piece{}:
		case piece.Keep <= len(text):
			keep := len(utf16.Encode([]rune(string(text[:piece.Keep]))))
			text = append(text[:piece.Keep], piece.Text...)
			select {
			case pieces <- inspect.Piece{Keep: keep, Text: piece.Text}:
			case <-ctx.Done():
			}
		case !asked:
			// A worker starts over when its audience grows, which a reloaded page does not make it do.
			asked = true
			go s.view.Listen(ctx, id, func(inspect.Piece) {})
		}
	})
	return pieces
}

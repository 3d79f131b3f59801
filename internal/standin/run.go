package standin

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// opaqueRoute takes sends under Options.OpaqueStream. Its requests are base64, and so is each line of its replies.
const opaqueRoute = "/api/talk"

func isOpaque(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, opaqueRoute) }

func unveil(r *http.Request, body io.Reader) io.Reader {
	if isOpaque(r) {
		return base64.NewDecoder(base64.StdEncoding, body)
	}
	return body
}

func veil(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) + "\n" }

// event is an entry of a reply's record.
type event struct {
	text    string
	drop    bool // break the connections that are following now
	handoff bool // text ends the first response, and is for no other reader
}

// run records a reply as it is generated, so that any number of connections can follow it.
type run struct {
	topic           string
	stop            context.CancelFunc
	onePacket, gzip bool // as in Reply

	mu     sync.Mutex
	events []event
	ended  bool
	grown  chan struct{}
}

func newRun(stop context.CancelFunc, reply Reply) *run {
	return &run{
		topic: "conversation-turn-" + uuid.NewString(), stop: stop, onePacket: reply.OnePacket, gzip: reply.Gzip, grown: make(chan struct{}),
	}
}

func (r *run) add(e event, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events, r.ended = append(r.events, e), last
	close(r.grown)
	r.grown = make(chan struct{})
}

func (r *run) length() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.events)
}

// follow hands each event from offset on to take, until the reply ends, ctx ends or take returns false.
func (r *run) follow(ctx context.Context, offset int, take func(at int, e event) bool) {
	for {
		r.mu.Lock()
		fresh, ended, grown := r.events[min(offset, len(r.events)):], r.ended, r.grown
		r.mu.Unlock()
		for _, e := range fresh {
			if !take(offset, e) {
				return
			}
			offset++
		}
		if ended {
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return
		}
	}
}

// stream follows the reply over HTTP. first marks the response to the send itself.
func (r *run) stream(w http.ResponseWriter, request *http.Request, offset int, first bool) {
	// A reader that starts over must get past the drops that have already happened.
	dropsFrom := offset
	if !first && offset == 0 {
		dropsFrom = r.length()
	}
	out, flush, finish := r.open(w, isOpaque(request))
	r.follow(request.Context(), offset, func(at int, e event) bool {
		if e.drop && at >= dropsFrom {
			panic(http.ErrAbortHandler)
		}
		if e.drop || e.handoff && !first {
			return true
		}
		if r.gzip && at%3 == 2 {
			e.text = ": ping - " + time.Now().UTC().Format("2006-01-02 15:04:05.000000+00:00") + "\n\n" + e.text
		}
		if isOpaque(request) {
			e.text = veil(e.text)
		}
		_, err := io.WriteString(out, e.text)
		return err == nil && flush() == nil && !e.handoff
	})
	_ = finish() // fails only when the page has gone
}

// open begins a response in the reply's encoding.
func (r *run) open(w http.ResponseWriter, opaque bool) (out io.Writer, flush, finish func() error) {
	kind, control, nothing := "text/event-stream; charset=utf-8", http.NewResponseController(w), func() error { return nil }
	out, flush, finish = w, control.Flush, nothing
	switch {
	case r.onePacket:
		whole := &bytes.Buffer{}
		kind, out, flush = "text/event-stream", whole, nothing
		finish = func() error {
			w.Header().Set("Content-Length", strconv.Itoa(whole.Len()))
			_, err := whole.WriteTo(w)
			return err
		}
	case r.gzip:
		packer := gzip.NewWriter(w)
		w.Header().Set("Content-Encoding", "gzip")
		out, flush, finish = packer, func() error { return errors.Join(packer.Flush(), control.Flush()) }, packer.Close
	}
	if opaque {
		kind = "application/octet-stream"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "no-store")
	return out, flush, finish
}

package browser

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/network"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// Alarm is something that looks like a failure, in an app whose profile does not say how it fails.
type Alarm struct {
	Mark  string // its name for page.alarms.usual; empty if there is no alarm
	Words string
}

const (
	// An error ends an answer, so only so many bytes and lines of a connection's end are looked at.
	tailBytes, tailLines = 64 << 10, 12

	markReported, markBroken = "reported error", "broken connection"
)

// alarmTap keeps the end of all by which an answer in an unknown format may come: the responses to its prompt,
// event streams and sockets. The stream tap's lock guards it.
type alarmTap struct {
	tails  map[network.RequestID]*tail
	opened map[network.RequestID]bool // sockets made for the round, which may end with its answer
	broken bool
}

type tail struct {
	data  []byte
	plain bool // it may be the answer's own text
}

func (t *tail) add(parts ...[]byte) {
	for _, part := range parts {
		t.data = append(t.data, part...)
	}
	t.data = t.data[max(0, len(t.data)-tailBytes):]
}

func (w *streamTap) hearAlarms(event any) {
	a := w.alarms
	message := func(id network.RequestID, data []byte) {
		a.tails[id] = cmp.Or(a.tails[id], &tail{})
		a.tails[id].add(data, []byte("\n"))
	}
	switch e := event.(type) {
	case *network.EventResponseReceived:
		if e.Type != network.ResourceTypeEventSource && (w.carriers.requests[e.RequestID] != nil || e.Response.MimeType == "text/event-stream") {
			a.tails[e.RequestID] = &tail{plain: e.Response.MimeType == "text/plain"}
			go w.tapTail(e.RequestID, a.tails[e.RequestID])
		}
	case *network.EventDataReceived:
		if t := a.tails[e.RequestID]; t != nil {
			t.add(e.Data)
		}
	case *network.EventEventSourceMessageReceived:
		message(e.RequestID, []byte("event: "+e.EventName+"\n"+e.Data))
	case *network.EventWebSocketFrameReceived:
		if e.Response.Opcode == textFrame {
			message(e.RequestID, e.Response.PayloadData)
		}
	case *network.EventLoadingFailed:
		a.broken = a.broken || a.tails[e.RequestID] != nil && !e.Canceled
	case *network.EventWebSocketCreated:
		a.opened[e.RequestID] = true
	case *network.EventWebSocketClosed:
		a.broken = a.broken || e.RequestID == w.carriers.socket && !a.opened[e.RequestID]
	}
}

// tapTail asks the browser to copy a response's bytes to cbq.
func (w *streamTap) tapTail(id network.RequestID, t *tail) {
	defer w.tab.detachOnPanic()
	first := w.tab.streamBody(id)
	w.mu.Lock()
	defer w.mu.Unlock()
	later := t.data
	t.data = nil
	t.add(first, later)
}

func (a *alarmTap) alarm(usual []string) Alarm {
	if a == nil {
		return Alarm{}
	}
	for _, id := range slices.Sorted(maps.Keys(a.tails)) {
		if words := a.tails[id].failure(); words != "" && !slices.Contains(usual, markReported) {
			return Alarm{markReported, words}
		}
	}
	if a.broken && !slices.Contains(usual, markBroken) {
		return Alarm{markBroken, "The connection to the app's server ended."}
	}
	return Alarm{}
}

var (
	// framing is what event streams and Socket.IO put before a message.
	framing    = regexp.MustCompile(`^(data: ?|\d+)`)
	failedKind = regexp.MustCompile(`(?i)^(\w+[._:-])?(error|failed|failure|exception)$`)
)

// failure returns the words of an error among the last messages, or "".
func (t *tail) failure() string {
	text := bytes.TrimSpace(t.data)
	if words := failureIn(text); words != "" && !t.plain {
		return words
	}
	var words, later string
	for range tailLines {
		at := bytes.LastIndexByte(text, '\n')
		line := framing.ReplaceAll(text[at+1:], nil)
		if bytes.HasPrefix(line, []byte("```")) || t.plain && at < 0 && later == "" { // the answer's own code, or its own JSON
			break
		}
		if kind, named := strings.CutPrefix(string(line[:min(len(line), 64)]), "event:"); named && failedKind.MatchString(strings.TrimSpace(kind)) {
			words = cmp.Or(words, later, stream.UnnamedError)
		}
		words, later = cmp.Or(words, failureIn(line)), string(line[:min(len(line), 300)])
		text = bytes.TrimSpace(text[:max(at, 0)])
	}
	return words
}

// failureIn returns the words of a message that is an error in JSON, or "".
func failureIn(data []byte) string {
	var message any
	if json.Unmarshal(data, &message) != nil {
		return ""
	}
	kinds := []string{}
	if event, ok := message.([]any); ok && len(event) == 2 { // a name and a message
		name, _ := event[0].(string)
		kinds, message = append(kinds, name), event[1]
	}
	for _, key := range []string{"type", "event", "status", "finish_reason"} {
		kinds = append(kinds, tree.TextAt(message, key))
	}
	if words := stream.ErrorText(tree.At(message, "error")); words != "" {
		return words
	}
	if slices.ContainsFunc(kinds, failedKind.MatchString) || tree.At(message, "success") == false || tree.At(message, "ok") == false {
		return string(data[:min(len(data), 300)])
	}
	return ""
}

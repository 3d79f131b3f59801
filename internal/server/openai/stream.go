package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cbq/internal/completion"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// keepAliveGap is how often a quiet stream speaks. Until it first does, a hold is still an HTTP status.
const keepAliveGap = 3 * time.Second

// events are the messages of one endpoint's stream.
type events interface {
	begin(out *stream)
	text(out *stream, delta string)
	end(out *stream)
	fail(out *stream, p *problem)
}

// stream sends an answer as it is written. Nothing can be taken back, so it keeps behind the page, and it ends in an
// error unless all that it has sent is the stored answer.
type stream struct {
	w      http.ResponseWriter
	events events
	job    tasks.Job
	live   bool // as in asked
	begun  bool
	heard  []byte
	sent   string
}

func (out *stream) begin() {
	if !out.begun {
		out.begun = true
		out.w.Header().Set("Content-Type", "text/event-stream")
		out.w.Header().Set("X-Accel-Buffering", "no")
		out.events.begin(out)
	}
}

// send writes an event, which has a name unless that is "".
func (out *stream) send(name string, data any) {
	if name != "" {
		fmt.Fprintf(out.w, "event: %s\n", name)
	}
	line, _ := json.Marshal(data) // texts and numbers
	fmt.Fprintf(out.w, "data: %s\n\n", line)
}

func (out *stream) flush() bool { return http.NewResponseController(out.w).Flush() == nil }

func (out *stream) keepAlive() {
	out.begin()
	fmt.Fprint(out.w, ": waiting\n\n")
	out.flush()
}

func (out *stream) hear(piece inspect.Piece) {
	if piece == (inspect.Piece{}) || piece.Keep > len(out.heard) {
		return
	}
	out.heard = append(out.heard[:piece.Keep], piece.Text...)
	if out.extend(steady(string(out.heard))) {
		out.flush()
	}
}

// extend sends what text has beyond all that was sent, and reports whether it starts with that.
func (out *stream) extend(text string) bool {
	delta, follows := strings.CutPrefix(text, out.sent)
	if follows && delta != "" {
		out.begin()
		out.events.text(out, delta)
		out.sent = text
	}
	return follows && out.begun
}

// steady is the start of an unfinished answer that is unlikely to be written anew. It stops before the first link,
// since the app fills in its citations late, before markup in the last two lines, which may yet be closed or become
// a table, and before the last word.
func steady(text string) string {
	lineStart := func(at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }
	end := len(text)
	if link := strings.Index(text, "](http"); link >= 0 {
		end = lineStart(link)
	}
	recent := lineStart(max(lineStart(len(strings.TrimRight(text, "\n")))-1, 0))
	if markup := strings.IndexAny(text[recent:], "*_`~[<|$\\"); markup >= 0 {
		end = min(end, lineStart(recent+markup))
	}
	const space = " \t\n"
	text = strings.TrimRight(text[:end], space)
	return strings.TrimRight(text[:max(strings.LastIndexAny(text, space+"。，、"), 0)], space)
}

// complete sends the rest of a job's answer, unless that does not start with what was sent.
func (out *stream) complete(job tasks.Job) error {
	out.job = job
	if out.begin(); out.extend(completion.Text(job)) {
		return nil
	}
	return &problem{
		Type: "server_error", Code: new("answer_rewritten"), JobID: job.ID, Next: "cbq result " + job.ID,
		Message: fmt.Sprintf("The app rewrote its answer, so what was streamed is not the answer. The same request again gets it whole, from job %s, and sends nothing.", job.ID),
	}
}

// end reports whether the caller now has it all.
func (out *stream) end() bool {
	out.events.end(out)
	return out.flush()
}

func (out *stream) fail(p *problem) {
	out.events.fail(out, p)
	out.flush()
}

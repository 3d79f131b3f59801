package standin

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// ResumeToken is the credential that every stream carries, so that tests can check that it is never stored.
const ResumeToken = "standin-resume-token-do-not-store" //nolint:gosec // it opens nothing

const textPointer = "/message/content/parts/0"

// writer plays a Reply into a run, in the event format of ChatGPT's response stream.
type writer struct {
	app   *App
	ctx   context.Context // ends when Stop is pressed
	reply Reply
	send  *Send
	turn  *exchange
	run   *run

	messages  []message // for the log
	saved     []Message // for the record
	open      string    // the id of the text message being written
	text      strings.Builder
	count     int  // the number of the latest message
	appending bool // the latest delta was an append, so the next may leave out p and o
	closing   bool // events are held until the outcome is in the log
	held      []event
}

func (w *writer) generate() {
	defer w.run.stop()
	w.begin()
	w.reply.BeforeFirstByte.pass(w.ctx)
	for _, step := range w.reply.Steps {
		if w.ctx.Err() == nil {
			step(w)
		}
	}
	for _, file := range w.reply.Images {
		if w.ctx.Err() == nil {
			w.image(file)
			w.openMessage() // the turn ends on a text message, even an empty one
		}
	}
	w.playAll()
	text := w.reply.Text
	if w.reply.Hold != nil && len(w.reply.Messages) == 0 {
		cut := runeStart(text, w.reply.HoldAfter)
		w.say(text[:cut])
		w.reply.Hold.pass(w.ctx)
		text = text[cut:]
	}
	w.closing = w.closing || w.reply.AtOnce
	if w.reply.AtOnce && w.open == "" && w.ctx.Err() == nil {
		id := uuid.NewString()
		w.add(w.textMessage(id, text, "finished_successfully", true, "stop"))
		w.messages = append(w.messages, message{ID: id, Kind: "text", Text: text})
	} else {
		w.say(text)
	}
	if w.end() == Running {
		w.reply.task(w)
		if w.ctx.Err() != nil {
			w.settle(Stopped, "")
		}
	}
}

func (w *writer) begin() {
	if !w.reply.Snapshots {
		w.push(event{text: "event: delta_encoding\ndata: \"v1\"\n\n"})
	}
	if w.reply.AbortOnComplete {
		cue("abort-on-complete")(w)
	}
	w.push(event{text: w.typed("resume_conversation_token", object{"token": ResumeToken})})
	input := wireMessage(w.turn.ID, "user", textContent(w.turn.Prompt), object{})
	w.push(event{text: w.typed("input_message", object{"input_message": input})})
	w.add(wireMessage(uuid.NewString(), "system", textContent(""), object{"is_visually_hidden_from_conversation": true}))
	if w.reply.Transport != Direct {
		option := object{"type": w.reply.Transport, "topic_id": w.run.topic, "offset": w.run.length() + 1}
		w.push(event{handoff: true, text: w.typed("stream_handoff", object{"options": []object{option}}) + w.complete()})
	}
}

// end closes the response. It returns Running if a task goes on.
func (w *writer) end() Ending {
	w.closing = true
	ending, problem := Finished, ""
	switch {
	case w.ctx.Err() != nil:
		ending = Stopped
		if w.open == "" {
			w.save(w.textMessage(uuid.NewString(), "", "finished_partial_completion", false, "interrupted"))
		}
		w.finishMessage("finished_partial_completion", false, "interrupted")
	case w.reply.Error != "":
		ending, problem = Errored, w.reply.Error
		w.fail(problem, nil)
	case w.reply.Notice != "":
		ending, problem = Limited, w.reply.Notice
		w.fail(problem, "usage_limit")
	case w.reply.CutOff:
		ending = CutOff
		w.finishMessage("finished_successfully", true, "max_tokens")
	default:
		w.finishMessage("finished_successfully", true, "stop")
	}
	if ending == Finished && w.reply.task != nil {
		ending = Running
	}
	w.settle(ending, problem)
	for _, e := range w.held {
		w.run.add(e, false)
	}
	w.run.add(event{text: w.typed("server_ste_metadata", object{"metadata": object{"model_slug": w.model(), "turn_use_case": cmp.Or(w.reply.useCase, "text")}}) +
		w.typed("conversation_detail_metadata", object{"limits_progress": w.app.limitsProgress()}) + w.complete()}, true)
	return ending
}

// settle stores the outcome. It comes before the closing events, so whoever has seen those finds the log complete.
func (w *writer) settle(ending Ending, problem string) {
	w.app.update(func() {
		w.turn.Messages, w.turn.saved, w.turn.Ending, w.turn.Problem = w.messages, w.saved, ending, problem
		w.turn.background = ending == Running
		w.send.Answer, w.send.AnswerID = w.turn.answer()
		w.send.Ending, w.send.LastByte = ending, time.Now()
	})
}

func (w *writer) push(e event) {
	if w.closing {
		w.held = append(w.held, e)
		return
	}
	w.run.add(e, false)
}

func (w *writer) typed(kind string, fields object) string {
	fields["type"], fields["conversation_id"] = kind, w.send.ConversationID
	return "data: " + encode(fields) + "\n\n"
}

func (w *writer) complete() string {
	return w.typed("message_stream_complete", object{}) + "data: [DONE]\n\n"
}

func (w *writer) delta(d object) {
	w.appending = false
	w.push(event{text: "event: delta\ndata: " + encode(d) + "\n\n"})
}

func (w *writer) envelope(m object) object {
	return object{"message": m, "conversation_id": w.send.ConversationID, "error": nil}
}

// change saves a message as it now stands, and sends the delta that made it so, or with Reply.Snapshots all of it.
func (w *writer) change(m Message, delta object) {
	w.save(m)
	if w.reply.Snapshots {
		w.push(event{text: "data: " + encode(w.envelope(m)) + "\n\n"})
		return
	}
	w.delta(delta)
}

// add sends a new message.
func (w *writer) add(m object) {
	w.count++
	w.change(m, object{"p": "", "o": "add", "v": w.envelope(m), "c": w.count})
}

func (w *writer) model() string { return cmp.Or(w.reply.Model, w.send.Model) }

func (w *writer) openMessage() {
	if w.open == "" {
		w.open = uuid.NewString()
		w.text.Reset()
		w.add(w.textMessage(w.open, "", "in_progress", nil, ""))
	}
}

// write adds to the open message and returns it, but tells nobody.
func (w *writer) write(text string) Message {
	w.text.WriteString(text)
	return w.textMessage(w.open, w.text.String(), "in_progress", nil, "")
}

func (w *writer) say(text string) {
	size := cmp.Or(w.reply.ChunkSize, max(24, len(text)/200))
	if w.reply.Snapshots {
		size = cmp.Or(w.reply.ChunkSize, max(24, len(text)/10))
	}
	for text != "" && w.sleep(w.reply.Delay) {
		w.openMessage()
		cut := runeStart(text, size)
		chunk := text[:cut]
		text = text[cut:]
		delta := object{"v": chunk}
		if !w.appending {
			delta["p"], delta["o"] = textPointer, "append"
		}
		w.change(w.write(chunk), delta)
		w.appending = true
	}
}

func (w *writer) replace(text string) {
	w.openMessage()
	w.text.Reset()
	w.change(w.write(text), object{"p": textPointer, "o": "replace", "v": text})
}

// closeMessage keeps the open message as it stands.
func (w *writer) closeMessage() {
	if w.open != "" && w.text.Len() > 0 {
		w.messages = append(w.messages, message{ID: w.open, Kind: "text", Text: w.text.String()})
	}
	w.open = ""
}

func (w *writer) finishMessage(status string, endTurn bool, reason string) {
	if w.open == "" {
		return
	}
	m := w.textMessage(w.open, w.text.String(), status, endTurn, reason)
	w.change(m, object{"p": "", "o": "patch", "v": closingPatch(m, w.finalMetadata(w.text.String(), reason))})
	w.closeMessage()
}

// closingPatch is what a message gains when it is over.
func closingPatch(m Message, metadata object) []object {
	return []object{
		{"p": "/message/status", "o": "replace", "v": m["status"]},
		{"p": "/message/end_turn", "o": "replace", "v": m["end_turn"]},
		{"p": "/message/metadata", "o": "append", "v": metadata},
	}
}

func (w *writer) fail(text string, code any) {
	if w.open != "" {
		w.save(w.textMessage(w.open, w.text.String(), "failed", false, ""))
	}
	w.closeMessage()
	w.save(errorMessage(text, code))
	failure := w.envelope(nil)
	failure["error"], failure["error_code"] = text, code
	w.push(event{text: "data: " + encode(failure) + "\n\n"})
}

// sleep reports whether the reply is to go on.
func (w *writer) sleep(d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-w.ctx.Done():
		}
	}
	return w.ctx.Err() == nil
}

// runeStart is the first offset from at on where s can be cut.
func runeStart(s string, at int) int {
	at = min(max(at, 0), len(s))
	for at < len(s) && !utf8.RuneStart(s[at]) {
		at++
	}
	return at
}

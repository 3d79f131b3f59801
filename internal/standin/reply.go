package standin

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Transport is the way by which an answer reaches the page.
type Transport string

// The transports. After a handoff the first response ends, with its completion marker, before any answer.
const (
	Direct           Transport = ""
	WebSocketHandoff Transport = "subscribe_ws_topic"
	ResumeHandoff    Transport = "resume_sse_endpoint"
)

// Reply says how the server answers one send. Its Steps run first, then its Messages or Text are streamed.
type Reply struct {
	Text  string
	Steps []Step
	// Messages are finished messages, such as Recorded and Tagged give. Each text is sent as deltas. With them, Hold
	// waits in the middle of the last one's text, or before it if it has none.
	Messages []Message
	// Picture is the content of each image in Messages.
	Picture []byte

	// BeforeAck waits with the send logged, but the turn not yet kept and no response begun.
	BeforeAck *Gate
	// BeforeFirstByte waits with the turn kept and acknowledged, but nothing of the answer sent.
	BeforeFirstByte *Gate
	// Hold waits after HoldAfter bytes of Text. With all of Text sent, it holds back only the ending.
	Hold      *Gate
	HoldAfter int
	// Delay is the pause before each chunk, and ChunkSize a chunk's bytes (by default 24, more for long texts).
	Delay     time.Duration
	ChunkSize int
	// AtOnce sends Text as one message that is already finished.
	AtOnce bool

	Transport Transport
	// Snapshots sends whole messages instead of deltas.
	Snapshots bool
	// AbortOnComplete makes the page abort its request at message_stream_complete.
	AbortOnComplete bool
	// OnePacket sends the response whole once it is over, with no charset in its content type.
	OnePacket bool
	// Gzip compresses the responses, and puts ping comments between their events.
	Gzip bool
	// BusyFirst answers the send with a 429 that the page repeats by itself. Both sends are logged.
	BusyFirst bool

	// CutOff ends the answer with max_tokens and a "Continue generating" button.
	CutOff bool
	// Error turns the answer into an error with this text and a Retry button.
	Error string
	// Notice puts a limit notice with this text where the answer would be. The prompt is kept.
	Notice string
	// Refuse answers 429 with this text and keeps nothing. The page takes the turn back and shows the text in a banner.
	Refuse string
	// Dialog opens once the send is taken or refused.
	Dialog Dialog
	// ResetAfter, if set, is when a refusal says that the limit clears.
	ResetAfter time.Time

	// Model is the slug in the answer's metadata; by default, the one asked for.
	Model string
	// Downgraded adds the note that the app has chosen a smaller model at a limit.
	Downgraded bool
	// Citations resolve the marks that Cite makes.
	Citations []Citation
	// Images are generated before Text, which may be empty.
	Images []File
	// Files are what the FileLinks in Text download.
	Files []File

	// Plan is the steps of Research.
	Plan []string
	// TaskTime is how long the task of ImageLater or Research takes.
	TaskTime time.Duration
	task     Step   // goes on after the response has closed, and settles the turn
	useCase  string // as the stream's closing metadata names it
}

// Citation is a source that an answer refers to.
type Citation struct{ Title, URL string }

// Cite returns the private-use mark for Reply.Citations[i], to be placed in a text.
func Cite(i int) string { return fmt.Sprintf("\ue200cite\ue202turn0search%d\ue201", i) }

// Step is one act of a scripted reply.
type Step func(*writer)

// Say streams more text into the open message, or into a new one.
func Say(text string) Step { return func(w *writer) { w.say(text) } }

// Replace swaps the whole text of the open message.
func Replace(text string) Step { return func(w *writer) { w.replace(text) } }

// NextMessage finishes the open message without ending the turn.
func NextMessage() Step {
	return func(w *writer) { w.finishMessage("finished_successfully", false, "stop") }
}

// Progress finishes the open message and shows a label such as "Thought for 7s".
func Progress(label string) Step {
	return func(w *writer) {
		NextMessage()(w)
		w.add(wireMessage(uuid.NewString(), "assistant", object{"content_type": "reasoning_recap", "content": label}, object{}))
	}
}

// Wait holds the reply at a gate.
func Wait(g *Gate) Step { return func(w *writer) { g.pass(w.ctx) } }

// Sleep pauses the reply.
func Sleep(d time.Duration) Step { return func(w *writer) { w.sleep(d) } }

// HideStop takes the Stop button away although the reply goes on.
func HideStop() Step { return cue("hide-stop") }

// ShowStop undoes HideStop.
func ShowStop() Step { return cue("show-stop") }

// ShowActions draws the action bar of a finished answer although the reply goes on.
func ShowActions() Step { return cue("show-actions") }

// HideActions undoes ShowActions.
func HideActions() Step { return cue("hide-actions") }

// Drop breaks the page's connection. The page then reads the reply again, from its start, through the resume route.
func Drop() Step { return func(w *writer) { w.push(event{drop: true}) } }

// DropForGood breaks the connection, and the page gives up: until it is reloaded it shows the text so far,
// with no Stop and no action bar. The server finishes the answer.
func DropForGood() Step { return dropAfter("give-up") }

func dropAfter(name string) Step {
	return func(w *writer) {
		cue(name)(w)
		Drop()(w)
	}
}

// OpenDialog shows a dialog at this point of the reply.
func OpenDialog(kind Dialog) Step { return func(w *writer) { w.app.ShowDialog(kind) } }

// cue directs the page through a comment line, which is in order with the stream but no event of it.
func cue(name string) Step { return func(w *writer) { w.push(event{text: ": " + name + "\n\n"}) } }

// DefaultAnswer is the Markdown that the app gives for a prompt when it has no script.
// It differs for different prompts.
func DefaultAnswer(prompt string) string {
	sum := sha256.Sum256([]byte(prompt))
	return fmt.Sprintf("I am a **stand-in**, so I measure prompts rather than answer them.\n\n"+
		"- Words: %d\n- Lines: %d\n\nIts fingerprint begins:\n\n```text\n%x\n```",
		len(strings.Fields(prompt)), strings.Count(prompt, "\n")+1, sum[:12])
}

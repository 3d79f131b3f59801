package browser

import (
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"cbq/browser/internal/stream"
)

// Stream is what the page's own request and its response have shown of a round. cbq only listens.
type Stream struct {
	Seen      bool   // the page sent the prompt
	MessageID string // which the page gave it
	SentTo    string // the conversation that the request named; empty for a new chat
	Asked     string // the model that it named
	Status    int    // of the response, once there is one
	Orphaned  bool   // the document that sent it has gone

	// Readable means that the fields below can be relied on.
	Readable bool
	Flowing  bool // a response is still open
	Finished bool // the answer said that it ended its turn
	Cut      bool // it was stopped, or ran into a limit
	Failure  string
	Length   int
	AnswerID string
	Model    string
	ResetAt  time.Time // of an allowance that is used up
}

// witness follows the request that sends one round's prompt, and the responses that answer it.
type witness struct {
	tab    *Tab
	pieces chan struct{}
	ended  chan struct{}

	mu        sync.Mutex
	round     string
	prompt    Prompt
	send      stream.Send
	reply     stream.Reply
	status    int
	orphaned  bool
	gap       bool // some bytes of a response went unseen
	responses map[network.RequestID]*response
}

// response is one HTTP response. Its first bytes come as the reply to a command, and may arrive after later ones.
type response struct {
	body    io.Writer // nil until the first bytes are in
	early   []byte    // what came before them
	skipped int64     // how many the first bytes must be
	closed  bool
}

func (w *witness) init(tab *Tab) {
	w.tab, w.pieces, w.ended = tab, make(chan struct{}, 1), make(chan struct{}, 1)
}

func (w *witness) expect(round, text string) {
	prompt := NewPrompt(text)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.round, w.prompt, w.send, w.reply, w.status, w.gap = round, prompt, stream.Send{}, nil, 0, false
	w.responses, w.orphaned = map[network.RequestID]*response{}, false
}

// pageWent ends the responses of a document that is gone. After a crash nothing else does.
func (w *witness) pageWent() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.orphaned = w.reply != nil
	for _, r := range w.responses {
		r.close()
	}
}

func (w *witness) hear(event any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.round == "" || w.tab.browser.site.format == nil {
		return
	}
	before := w.state()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		w.requested(e)
	case *network.EventResponseReceived:
		if w.responses[e.RequestID] != nil && w.status == 0 {
			w.status = int(e.Response.Status)
		}
	case *network.EventDataReceived:
		w.responses[e.RequestID].receive(e)
	case *network.EventLoadingFinished:
		w.responses[e.RequestID].close()
	case *network.EventLoadingFailed:
		w.responses[e.RequestID].close()
	case *network.EventWebSocketFrameReceived:
		if w.reply != nil {
			w.reply.Frame(e.Response.PayloadData)
		}
	}
	w.announce(before)
}

// announce tells a new piece of text from any other change, which is worth a look at the page.
func (w *witness) announce(before Stream) {
	now := w.state()
	if now.Length != before.Length {
		notify(w.pieces)
	}
	if before.Length = now.Length; now != before {
		w.tab.signal()
	}
	if now.Finished != before.Finished || now.Cut != before.Cut || now.Failure != before.Failure || before.Flowing && !now.Flowing {
		notify(w.ended)
	}
}

func (w *witness) requested(e *network.EventRequestWillBeSent) {
	site := w.tab.browser.site
	address, err := url.Parse(e.Request.URL)
	if err != nil || e.RedirectResponse != nil {
		return
	}
	sends := e.Request.Method == http.MethodPost && site.profile.Stream.Send.matches(address.Path)
	resumes := w.reply != nil && site.profile.Stream.Resume.matches(address.Path)
	if !sends && !resumes {
		return
	}
	if sends {
		var body []byte
		for _, entry := range e.Request.PostDataEntries {
			body = append(body, entry.Bytes...)
		}
		send, ok := site.format.ParseSend(body)
		repeated := send.MessageID != "" && send.MessageID == w.send.MessageID
		if !ok || !repeated && (w.reply != nil || !w.prompt.Is(&Exchange{Prompt: send.Text, Pasted: len(send.Attachments) > 0})) {
			return
		}
		if !repeated {
			w.send, w.reply = send, site.format.NewReply(send)
		}
	}
	r := &response{}
	w.responses[e.RequestID] = r
	go w.tap(e.RequestID, r)
}

// tap asks the browser to copy a response's bytes to cbq.
func (w *witness) tap(id network.RequestID, r *response) {
	ctx, session := w.tab.ctx, w.tab.session
	streamed, err := cdp.Call(ctx, session, network.StreamResourceContent, network.StreamResourceContentParams{RequestID: id})
	first := streamed.BufferedData
	if err != nil { // it has ended already
		var whole network.GetResponseBodyResult
		whole, err = cdp.Call(ctx, session, network.GetResponseBody, network.GetResponseBodyParams{RequestID: id})
		first = whole.Body
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.responses[id] != r {
		return
	}
	before := w.state()
	r.body = w.reply.Body()
	if err != nil || int64(len(first)) < r.skipped {
		w.gap, r.body = true, io.Discard
	}
	_, _ = r.body.Write(append(first, r.early...)) // a reply's body never fails
	r.early = nil
	w.announce(before)
}

func (r *response) receive(e *network.EventDataReceived) {
	switch {
	case r == nil:
	case r.body != nil:
		_, _ = r.body.Write(e.Data)
	case len(e.Data) == 0:
		r.skipped += e.DataLength
	default:
		r.early = append(r.early, e.Data...)
	}
}

func (r *response) close() {
	if r != nil {
		r.closed = true
	}
}

func (w *witness) state() Stream {
	if w.reply == nil {
		return Stream{}
	}
	s := Stream{Seen: true, MessageID: w.send.MessageID, SentTo: w.send.ConversationID, Asked: w.send.Model, Status: w.status, Orphaned: w.orphaned}
	for _, r := range w.responses {
		s.Flowing = s.Flowing || !r.closed || r.body == nil
	}
	state := w.reply.State()
	if s.Readable = state.Understood && !w.gap; !s.Readable {
		return s
	}
	s.Finished, s.Cut = state.Ending == stream.Finished, state.Ending == stream.Cut
	s.Length, s.AnswerID, s.Model = state.Length, state.AnswerID, state.Model
	for _, limit := range state.Limits {
		if at, err := time.Parse(time.RFC3339, limit.ResetAfter); err == nil && limit.Remaining == 0 && (s.ResetAt.IsZero() || at.Before(s.ResetAt)) {
			s.ResetAt = at.UTC()
		}
	}
	if state.Ending == stream.Failed {
		s.Failure = "an error"
		if state.Error != "" {
			s.Failure = state.Error
		}
	}
	return s
}

// Stream returns what this tab's traffic has shown of a round. It is zero for any round but the one last
// typed here.
func (t *Tab) Stream(round string) Stream {
	t.witness.mu.Lock()
	defer t.witness.mu.Unlock()
	if t.witness.round != round {
		return Stream{}
	}
	s := t.witness.state()
	s.Flowing = s.Flowing && t.ctx.Err() == nil
	return s
}

// StreamText returns the Markdown that the stream has carried so far.
func (t *Tab) StreamText() string {
	t.witness.mu.Lock()
	defer t.witness.mu.Unlock()
	if t.witness.reply == nil {
		return ""
	}
	return t.witness.reply.Text()
}

// Pieces receives when StreamText has grown.
func (t *Tab) Pieces() <-chan struct{} { return t.witness.pieces }

// Ended receives when the stream may have come to an end of any kind.
func (t *Tab) Ended() <-chan struct{} { return t.witness.ended }

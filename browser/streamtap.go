package browser

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"golang.org/x/text/encoding/charmap"

	"cbq/browser/internal/stream"
)

// Stream is what the page's own request and its response have shown of a round. cbq only listens.
type Stream struct {
	Typed     bool   // this connection typed the round's prompt
	Seen      bool   // the page sent it
	MessageID string // which the page gave it
	SentTo    string // the conversation that the request named; empty for a new chat
	Asked     string // the model that it named
	Status    int    // of the response to the latest send, once there is one
	Flowing   bool   // a response is still open
	Alarm     Alarm  // in traffic that no decoder reads

	Reply
}

// streamTap follows the request that sends one round's prompt, and the responses that answer it.
type streamTap struct {
	tab    *Tab
	pieces chan struct{}
	ended  chan struct{}

	mu        sync.Mutex
	round     string
	prompt    Prompt
	send      stream.Send
	reply     stream.Reply
	accounted stream.Reply      // the latest whose allowances have been taken
	sending   network.RequestID // the latest request that sent the prompt
	status    int               // of its response
	orphaned  bool              // the document that sent it has gone
	gap       bool              // some bytes of a response went unseen
	movedAt   time.Time         // when the latest event came
	responses map[network.RequestID]*response
	carriers  *carriers // nil if the answer can be loaded again, and judged then
	alarms    *alarmTap // nil then too, and with a decoder
}

// response is one HTTP response. Its first bytes come as the reply to a command, and may arrive after later ones.
type response struct {
	body    io.Writer // nil until the first bytes are in
	early   []byte    // what came before them
	skipped int64     // how many the first bytes must be
	closed  bool
	latin   bool // it is text with no charset, which the browser decodes as windows-1252
}

func (w *streamTap) expect(round, text string) {
	prompt := NewPrompt(text).On(w.tab.browser.profile)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.round, w.prompt, w.send, w.reply, w.status, w.gap = round, prompt, stream.Send{}, nil, 0, false
	w.responses, w.orphaned = map[network.RequestID]*response{}, false
	if profile := w.tab.browser.profile; profile.Answers.DieWithPage {
		w.carriers = newCarriers(text)
		if profile.Page.Alarms.Watch && profile.Format == nil {
			w.alarms = &alarmTap{tails: map[network.RequestID]*tail{}, opened: map[network.RequestID]bool{}}
		}
	}
}

// pageWent ends the responses of a document that is gone. After a crash nothing else does.
func (w *streamTap) pageWent() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.orphaned = w.reply != nil
	for _, r := range w.responses {
		r.close()
	}
}

func (w *streamTap) hear(event any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.round == "" {
		return
	}
	before := w.state()
	if w.carriers != nil {
		w.carriers.hear(event)
	}
	if w.alarms != nil {
		w.hearAlarms(event)
	}
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		w.requested(e)
	case *network.EventResponseReceived:
		if r := w.responses[e.RequestID]; r != nil {
			r.latin = strings.HasPrefix(e.Response.MimeType, "text/") && e.Response.Charset == ""
		}
		if e.RequestID == w.sending {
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
func (w *streamTap) announce(before Stream) {
	now := w.state()
	if now.Length != before.Length {
		notify(w.pieces)
	}
	if now.Activity != before.Activity {
		w.movedAt = time.Now()
	}
	if before.Length, before.Activity = now.Length, now.Activity; now != before {
		w.tab.signal()
	}
	if now.Over() != before.Over() || before.Flowing && !now.Flowing {
		notify(w.ended)
	}
}

func (w *streamTap) requested(e *network.EventRequestWillBeSent) {
	profile := w.tab.browser.profile
	address, err := url.Parse(e.Request.URL)
	if err != nil || e.RedirectResponse != nil || profile.Format == nil {
		return
	}
	sends := e.Request.Method == http.MethodPost && profile.Stream.Send.Matches(address.Path)
	resumes := w.reply != nil && profile.Stream.Resume.Matches(address.Path)
	if !sends && !resumes {
		return
	}
	if sends {
		send, ok := profile.Format.ParseSend(bodyOf(e.Request))
		repeated := send.MessageID != "" && send.MessageID == w.send.MessageID
		if !ok || !repeated && (w.reply != nil || !w.prompt.sentAs(send.Text, len(send.Attachments) > 0)) {
			return
		}
		if !repeated {
			w.send, w.reply = send, profile.Format.NewReply(send)
		}
		w.sending, w.status = e.RequestID, 0
	}
	r := &response{}
	w.responses[e.RequestID] = r
	go w.tap(e.RequestID, r)
}

// tap asks the browser to copy a response's bytes to cbq.
func (w *streamTap) tap(id network.RequestID, r *response) {
	defer w.tab.detachOnPanic()
	ctx, session := w.tab.ctx, w.tab.session
	streamed, err := cdp.Call(ctx, session, network.StreamResourceContent, network.StreamResourceContentParams{RequestID: id})
	first := streamed.BufferedData
	var whole network.GetResponseBodyResult
	if err != nil { // it has ended already
		whole, err = cdp.Call(ctx, session, network.GetResponseBody, network.GetResponseBodyParams{RequestID: id})
		first = whole.Body
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.responses[id] != r {
		return
	}
	if r.latin && len(whole.Body) > 0 && !whole.Base64encoded {
		first = undoWindows1252(whole.Body)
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

// undoWindows1252 gives back the bytes that the browser decoded. The library's own encoder lacks the five
// control characters that a browser passes through.
func undoWindows1252(decoded []byte) (raw []byte) {
	for _, r := range string(decoded) {
		b, known := charmap.Windows1252.EncodeRune(r)
		if !known {
			b = byte(r)
		}
		raw = append(raw, b)
	}
	return raw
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

func (w *streamTap) state() Stream {
	if w.reply == nil {
		return Stream{Typed: true, Reply: w.carriers.reply()}
	}
	s := Stream{Typed: true, Seen: true, MessageID: w.send.MessageID, SentTo: w.tab.browser.profile.TagID(w.send.ConversationID), Asked: w.send.Model, Status: w.status}
	alive := w.tab.ctx.Err() == nil
	for _, r := range w.responses {
		s.Flowing = s.Flowing || alive && (!r.closed || r.body == nil)
	}
	state := w.reply.State()
	if s.Reply = replyOf(state); w.gap {
		s.Reply = Reply{}
	}
	if !s.Heard && !s.Flowing {
		s.Reply = w.carriers.reply()
	}
	s.Open = !s.Over() && (s.Flowing || state.HandedOff && alive && !w.orphaned)
	return s
}

// ofRound reads something of a round's stream. It is zero for any round but the one last typed in the tab.
func ofRound[T any](t *Tab, round string, read func(*streamTap) T) (value T) {
	t.stream.mu.Lock()
	defer t.stream.mu.Unlock()
	if t.stream.round != round || round == "" {
		return value
	}
	return read(&t.stream)
}

// Stream returns what this tab's traffic has shown of a round.
func (t *Tab) Stream(round string) Stream {
	return ofRound(t, round, func(w *streamTap) Stream {
		s := w.state()
		s.Alarm = w.alarms.alarm(t.browser.profile.Page.Alarms.Usual)
		return s
	})
}

// StreamText returns the Markdown that a round's stream has carried so far.
func (t *Tab) StreamText(round string) string {
	return ofRound(t, round, func(w *streamTap) string {
		if w.reply == nil {
			return ""
		}
		return w.reply.Text()
	})
}

// StreamMovedAt returns when a round's stream last had an event.
func (t *Tab) StreamMovedAt(round string) time.Time {
	return ofRound(t, round, func(w *streamTap) time.Time { return w.movedAt })
}

// SentText returns the prompt as the page's own request had it, if that was heard.
func (t *Tab) SentText(round string) string {
	return ofRound(t, round, func(w *streamTap) string { return w.send.Text })
}

// Pieces receives when StreamText has grown.
func (t *Tab) Pieces() <-chan struct{} { return t.stream.pieces }

// Ended receives when the stream may have come to an end of any kind.
func (t *Tab) Ended() <-chan struct{} { return t.stream.ended }

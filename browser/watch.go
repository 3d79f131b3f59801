package browser

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// Frame is a copy of the page at one instant.
type Frame struct {
	URL string
	// Gesture is what a person was doing, before the page could react: "click", "enter", "chord" for Enter with
	// another key held, or "".
	Gesture string
	Nodes   []Node   // the body and all within it, in document order
	Alarms  []string // the marks of what looks like an error, and did not at the latest gesture
}

// Node is an element or a text of a frame.
type Node struct {
	ID     int64 // the same in every frame for as long as the page keeps the node
	Parent int   // its place in Nodes, or -1
	Tag    string
	Attrs  map[string]string
	Text   string   // of a text node, which has no Tag
	Draft  *string  // what it holds, if a prompt could be typed in it
	Known  []string // the fields of the connection's profile that match it

	Hidden   bool
	Unseen   bool // hidden, or there only for screen readers
	Target   bool // of the gesture
	Pointer  bool // the mouse shows a hand over it
	Code     bool // it is set like a code block
	Shadowed bool // it lies in a shadow root
}

// Frames returns the copies that the page has taken of itself since the last call, and has it go on taking them.
// With blanks they have the texts that are only white space too.
func (t *Tab) Frames(ctx context.Context, blanks bool) (frames []Frame, err error) {
	err = t.call(ctx, "watch", map[string]any{"blanks": blanks}, &frames)
	return frames, err
}

// EndFrames has the page take no more copies.
func (t *Tab) EndFrames(ctx context.Context) {
	_ = t.call(ctx, "unwatch", nil, nil) // otherwise the page gives up by itself
}

// Request is one that the page made by itself.
type Request struct {
	Path           string
	Body, Response []byte
	Open           bool // the response has not ended

	id network.RequestID
}

// Overheard is what a tab's page has asked its server since Overhear was called.
type Overheard struct {
	tab *Tab

	mu          sync.Mutex
	posts, gets []*Request
	streams     []*Request
	frames      []string
}

// textFrame is the opcode of a WebSocket frame that is text.
const textFrame = 1

// Overhear follows the requests whose bodies hold one of the words, and their sequels. It notes what else the page fetches.
func (t *Tab) Overhear(words ...string) (*Overheard, error) {
	o := &Overheard{tab: t}
	return o, chromedp.Listen(t.ctx, func(event any) {
		o.mu.Lock()
		defer o.mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			o.requested(e, words)
		case *network.EventResponseReceived:
			if address, err := url.Parse(e.Response.URL); err == nil && len(o.posts) > 0 && e.Response.MimeType == "text/event-stream" && o.followed(e.RequestID).id == "" {
				r := &Request{Path: address.Path, id: e.RequestID, Open: true}
				o.streams = append(o.streams, r)
				go o.tap(r)
			}
		case *network.EventWebSocketFrameReceived:
			if len(o.posts) > 0 && e.Response.Opcode == textFrame {
				o.frames = append(o.frames, string(e.Response.PayloadData))
			}
		case *network.EventDataReceived:
			r := o.followed(e.RequestID)
			r.Response = append(r.Response, e.Data...)
		case *network.EventLoadingFinished:
			o.followed(e.RequestID).Open = false
		case *network.EventLoadingFailed:
			o.followed(e.RequestID).Open = false
		}
	})
}

func (o *Overheard) requested(e *network.EventRequestWillBeSent, words []string) {
	address, err := url.Parse(e.Request.URL)
	if err != nil || e.RedirectResponse != nil {
		return
	}
	r := &Request{Path: address.Path, Body: bodyOf(e.Request), id: e.RequestID, Open: true}
	switch {
	case e.Request.Method == http.MethodGet && (e.Type == network.ResourceTypeFetch || e.Type == network.ResourceTypeXHR):
		o.gets = append(o.gets[max(0, len(o.gets)+1-recordsKept):], r)
	case e.Request.Method == http.MethodPost && slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(r.Body, []byte(word)) }):
		o.posts = append(o.posts, r)
		go o.tap(r)
	}
}

// followed returns a request that nobody keeps for one that is not followed.
func (o *Overheard) followed(id network.RequestID) *Request {
	for _, r := range slices.Concat(o.posts, o.streams) {
		if r.id == id {
			return r
		}
	}
	return &Request{}
}

func (o *Overheard) tap(r *Request) {
	first := o.tab.streamBody(r.id)
	o.mu.Lock()
	defer o.mu.Unlock()
	r.Response = append(first, r.Response...)
}

// streamBody returns what has come of a response, and has the rest come with its events.
func (t *Tab) streamBody(id network.RequestID) []byte {
	streamed, err := cdp.Call(t.ctx, t.session, network.StreamResourceContent, network.StreamResourceContentParams{RequestID: id})
	if err != nil { // it has ended already
		return t.body(t.ctx, id)
	}
	return streamed.BufferedData
}

func (t *Tab) body(ctx context.Context, id network.RequestID) []byte {
	whole, _ := cdp.Call(ctx, t.session, network.GetResponseBody, network.GetResponseBodyParams{RequestID: id}) // the browser may have dropped it
	return whole.Body
}

// Posts returns the requests that held one of the words, oldest first.
func (o *Overheard) Posts() (posts []Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.posts {
		posts = append(posts, *r)
	}
	return posts
}

// Sequels returns the other ways by which an answer can come: the event streams that have opened, and the WebSocket
// text that has come, since the first post.
func (o *Overheard) Sequels() (streams []Request, frames []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.streams {
		streams = append(streams, *r)
	}
	return streams, slices.Clone(o.frames)
}

// Fetched returns what the page has loaded from the paths that are wanted, as far as the browser still has it.
func (o *Overheard) Fetched(ctx context.Context, wanted func(path string) bool) (fetched []Request) {
	o.mu.Lock()
	gets := slices.Clone(o.gets)
	o.mu.Unlock()
	for _, r := range gets {
		if wanted(r.Path) {
			fetched = append(fetched, Request{Path: r.Path, Response: o.tab.body(ctx, r.id)})
		}
	}
	return fetched
}

// Attached reports whether the tab is still there.
func (t *Tab) Attached() bool { return t.ctx.Err() == nil }

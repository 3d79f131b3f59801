package browser

import (
	"net/url"
	"slices"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// Sequels are the other ways by which an answer can come once its prompt has been posted.
type Sequels struct {
	of      *Overheard
	streams []*Request
	frames  []string
}

// textFrame is the opcode of a WebSocket frame that is text.
const textFrame = 1

// FollowSequels also follows the event streams that open, and the WebSocket text that comes, after the first post.
func (o *Overheard) FollowSequels() (*Sequels, error) {
	s := &Sequels{of: o}
	return s, chromedp.Listen(o.tab.ctx, func(event any) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if len(o.posts) > 0 {
			s.hear(event)
		}
	})
}

func (s *Sequels) hear(event any) {
	switch e := event.(type) {
	case *network.EventResponseReceived:
		if address, err := url.Parse(e.Response.URL); err == nil && e.Response.MimeType == "text/event-stream" && s.of.post(e.RequestID).id == "" {
			r := &Request{Path: address.Path, id: e.RequestID, Open: true}
			s.streams = append(s.streams, r)
			go s.of.tap(r)
		}
	case *network.EventDataReceived:
		r := s.stream(e.RequestID)
		r.Response = append(r.Response, e.Data...)
	case *network.EventLoadingFinished:
		s.stream(e.RequestID).Open = false
	case *network.EventLoadingFailed:
		s.stream(e.RequestID).Open = false
	case *network.EventWebSocketFrameReceived:
		if e.Response.Opcode == textFrame {
			s.frames = append(s.frames, string(e.Response.PayloadData))
		}
	}
}

// stream returns a request that nobody keeps for one that is not followed.
func (s *Sequels) stream(id network.RequestID) *Request {
	if i := slices.IndexFunc(s.streams, func(r *Request) bool { return r.id == id }); i >= 0 {
		return s.streams[i]
	}
	return &Request{}
}

// Heard returns what has come so far, oldest first.
func (s *Sequels) Heard() (streams []Request, frames []string) {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	for _, r := range s.streams {
		streams = append(streams, *r)
	}
	return streams, slices.Clone(s.frames)
}

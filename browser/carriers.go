package browser

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/chromedp/cdproto/network"
)

// carriers follows the requests that hold a round's prompt, in whatever format. Many apps draw a failed request as an
// answer, and a broken one as a whole answer. Other requests may quote the prompt, so only the failure of all counts.
type carriers struct {
	words    []string // the prompt's first
	requests map[network.RequestID]*carrier
	socket   network.RequestID // the WebSocket over which the prompt went, if any
}

type carrier struct {
	status int64
	lost   string // why its connection failed
}

func newCarriers(prompt string) *carriers {
	const enough = 400
	start := prompt[:min(len(prompt), enough)]
	words := strings.FieldsFunc(start, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return &carriers{words: words, requests: map[network.RequestID]*carrier{}}
}

// carried reports whether a body has the prompt's words in their order, as JSON and forms leave them.
func (c *carriers) carried(body []byte) bool {
	if form, err := url.QueryUnescape(string(body)); err == nil {
		body = []byte(form)
	}
	found := false
	for _, word := range c.words {
		if _, body, found = bytes.Cut(body, []byte(word)); !found {
			break
		}
	}
	return found
}

func (c *carriers) hear(event any) {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.Method == http.MethodPost && e.Type != network.ResourceTypePing && c.carried(bodyOf(e.Request)) {
			c.requests[e.RequestID] = &carrier{}
		}
	case *network.EventResponseReceived:
		if r := c.requests[e.RequestID]; r != nil {
			r.status = e.Response.Status
		}
	case *network.EventLoadingFailed:
		if r := c.requests[e.RequestID]; r != nil && !e.Canceled { // a page may hang up once it has read the end
			r.lost = e.ErrorText
		}
	case *network.EventWebSocketFrameSent:
		if c.socket == "" && c.carried(e.Response.PayloadData) {
			c.socket = e.RequestID
		}
	}
}

// reply is zero unless every request failed or broke off.
func (c *carriers) reply() (reply Reply) {
	if c == nil || c.socket != "" {
		return reply
	}
	for _, r := range c.requests {
		var failure string
		switch {
		case r.status >= http.StatusBadRequest:
			failure = fmt.Sprintf("HTTP status %d", r.status)
		case r.lost == "":
			return Reply{}
		case r.status == 0:
			failure = r.lost
		}
		reply = Reply{Heard: true, Failure: max(reply.Failure, failure)}
	}
	return reply
}

func bodyOf(request *network.Request) (body []byte) {
	for _, entry := range request.PostDataEntries {
		body = append(body, entry.Bytes...)
	}
	return body
}

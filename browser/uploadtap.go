package browser

import (
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"

	"cbq/browser/site"
)

// Uploads is what the page's own requests have shown of the files that it was last given. cbq only listens.
type Uploads struct {
	Open    int       // requests that are under way
	Ended   int       // files whose last request has succeeded
	MovedAt time.Time // when either last changed
}

type uploadTap struct {
	mu   sync.Mutex
	open map[network.RequestID]bool // true for the last request of a file; nil until the page is given files
	seen Uploads
}

func (u *uploadTap) expect() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.open, u.seen = map[network.RequestID]bool{}, Uploads{}
}

// hear reports whether a request has begun or ended.
func (u *uploadTap) hear(profile *site.Profile, event any) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.open == nil {
		return false
	}
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		address, err := url.Parse(e.Request.URL)
		if err == nil && (e.Request.Method == http.MethodPost || e.Request.Method == http.MethodPut) && profile.Stream.Upload.Matches(address.Host+address.Path) {
			u.open[e.RequestID] = profile.Stream.Uploaded.Matches(address.Path)
		}
	case *network.EventResponseReceived:
		// A body that the page does not read may never finish loading. Only the last one's matters.
		if !u.open[e.RequestID] || e.Response.Status >= http.StatusBadRequest {
			delete(u.open, e.RequestID)
		}
	case *network.EventLoadingFinished:
		if u.open[e.RequestID] {
			u.seen.Ended++
		}
		delete(u.open, e.RequestID)
	case *network.EventLoadingFailed:
		delete(u.open, e.RequestID)
	}
	if len(u.open) == u.seen.Open {
		return false
	}
	u.seen.Open, u.seen.MovedAt = len(u.open), time.Now()
	return true
}

// Uploads returns what this tab's traffic has shown since UploadFiles.
func (t *Tab) Uploads() Uploads {
	t.uploads.mu.Lock()
	defer t.uploads.mu.Unlock()
	return t.uploads.seen
}

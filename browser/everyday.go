package browser

import (
	"context"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp/remote"

	"cbq/tasks"
)

// A person's everyday Chrome can be debugged once they switch that on in it. It then asks them to allow each connection,
// so a process makes one, and keeps it for all its Browsers.

// EverydayAdvice says how to let cbq into an everyday Chrome.
const EverydayAdvice = "Open chrome://inspect/#remote-debugging in Chrome 144 or later, and switch remote debugging on"

const (
	// firstRefusalRest is how long a refusal is respected. It doubles with each, up to longestRefusalRest.
	firstRefusalRest   = time.Minute
	longestRefusalRest = time.Hour
	// awayGrace is how long a tab stays attached once it has left the site, so that a run can see where it went.
	awayGrace = 2 * time.Second
)

// IsEveryday reports whether an endpoint is "auto", or "auto:" and a profile folder.
func IsEveryday(endpoint string) bool {
	return endpoint == "auto" || strings.HasPrefix(endpoint, "auto:")
}

// request is one asking of the person, and the connection that it gives. It waits for their answer however long that
// takes, since another would put a second question on top of the first.
type request struct {
	answered chan struct{}
	root     context.Context // nil unless it was allowed
	failure  error
	rest     time.Duration // after a refusal
	again    time.Time     // when a failure may be followed by another request
}

// requests has the latest for each browser's socket, which is new whenever remote debugging starts.
var requests = struct {
	sync.Mutex
	bySocket map[string]*request
}{bySocket: map[string]*request{}}

// ask returns the standing request to a browser, or makes one. Only need repeats one that was refused.
func ask(port activePort, need bool) *request {
	requests.Lock()
	defer requests.Unlock()
	socket := "ws://" + port.Host + port.Path
	last, rest := requests.bySocket[socket], firstRefusalRest
	if last != nil {
		if !last.spent() || !need && last.rest > 0 {
			return last
		}
		rest = min(max(2*last.rest, rest), longestRefusalRest)
	}
	r := &request{answered: make(chan struct{})}
	requests.bySocket[socket] = r
	go func() {
		defer close(r.answered)
		root, _, err := dial(context.Background(), socket, remote.WithDialTimeout(0))
		switch {
		case err == nil:
			r.root = root
		case strings.Contains(err.Error(), `"403 `): // the library gives the status only in words
			r.rest, r.again = rest, time.Now().Add(rest)
			r.failure = troublef(tasks.CodeBrowserUnreachable, "The browser's question, whether to allow remote debugging, was answered with no. "+
				"A job makes cbq ask again from %s; to be asked now, start cbq again. Then click Allow.", r.again.Format(time.TimeOnly))
		default:
			r.failure, r.again = unreachable(port.Host, err), time.Now().Add(time.Second)
		}
	}()
	return r
}

// spent reports whether the request has nothing more to give.
func (r *request) spent() bool {
	select {
	case <-r.answered:
		return r.root == nil && time.Now().After(r.again) || r.root != nil && r.root.Err() != nil
	default:
		return false
	}
}

// everydayRoot returns the process's connection to the everyday browser, and that browser's id.
func everydayRoot(ctx context.Context, endpoint string, need bool) (root context.Context, id string, err error) {
	port, err := findEveryday(ctx, endpoint)
	if err != nil {
		return nil, "", err
	}
	r := ask(port, need)
	select {
	case <-r.answered:
		return r.root, path.Base(port.Path), r.failure
	case <-ctx.Done():
		return nil, "", troublef(tasks.CodeBrowserUnreachable, "The browser is asking whether to allow remote debugging. Click Allow in its window.")
	}
}

// leaveIfAway lets go of a tab of an everyday browser that the person has taken to another site.
func (t *Tab) leaveIfAway(away bool) {
	if t.away.Store(away); away && t.browser.everyday {
		time.AfterFunc(awayGrace, func() {
			if t.away.Load() {
				t.cancel()
			}
		})
	}
}

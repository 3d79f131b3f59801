package openai

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// What the official SDKs do between two attempts.
const (
	defaultPatience = 10 * time.Minute // they wait for a reply
	longestRest     = time.Minute      // and then for their back-off, or a Retry-After
)

// attempt is what a request says of itself, as those of the official SDKs do.
type attempt struct {
	count    int           // of those before it
	patience time.Duration // after which its caller gives it up
	// connection is the same for requests that one caller has sent in turn. Behind a proxy it is nil.
	connection any
}

func attemptOf(r *http.Request) attempt {
	header, a := r.Header.Get, attempt{patience: defaultPatience}
	a.count, _ = strconv.Atoi(header("X-Stainless-Retry-Count")) // without one it is a first
	if seconds, err := strconv.ParseFloat(cmp.Or(header("X-Stainless-Timeout"), header("X-Stainless-Read-Timeout")), 64); err == nil && seconds >= 0 {
		a.patience = time.Duration(min(seconds, keptFor.Seconds()) * float64(time.Second))
	}
	if header("Via")+header("Forwarded")+header("X-Forwarded-For") == "" {
		a.connection = r.Context().Value(http.LocalAddrContextKey) // a pointer, of which each connection has its own
	}
	return a
}

func isRetry(r *http.Request) bool { return attemptOf(r).count > 0 }

// written is a reply that went out whole, and may yet have been lost on the way.
type written struct {
	attempt
	key string
	at  time.Time
}

// mayBeRetriedBy reports whether an attempt could be the same caller's, for want of this reply. Each attempt between
// the two has taken at most the caller's patience and a rest.
func (w written) mayBeRetriedBy(next attempt) bool {
	return next.count > w.count && next.patience == w.patience && time.Since(w.at)/time.Duration(next.count-w.count) < w.patience+longestRest
}

// replies has the latest reply to each request, for a retry whose reply was lost on the way. A retry whose first attempt
// never arrived looks much the same, and must not get it. So a reply counts only while nothing shows that it arrived,
// and while this process can vouch that it has missed no attempt: it is not stored, and an attempt that is turned away
// unread ends it.
type replies struct {
	byRequest    map[string]*written
	byConnection map[any]string // the request that was last answered there
}

// heard notes a request. A caller that goes on to something new on a connection has read its last reply there.
func (r replies) heard(a attempt) {
	if request, answered := r.byConnection[a.connection]; answered && a.count == 0 {
		r.drop(request)
	}
}

func (r replies) add(request string, reply *written) {
	r.drop(request)
	if r.byRequest[request] = reply; reply.connection != nil {
		r.heard(attempt{connection: reply.connection})
		r.byConnection[reply.connection] = request
	}
}

func (r replies) drop(request string) {
	if reply := r.byRequest[request]; reply != nil {
		delete(r.byConnection, reply.connection)
		delete(r.byRequest, request)
	}
}

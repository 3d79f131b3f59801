package openai

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cbq/internal/ledger/callers"
	"cbq/internal/ledger/inspect"
)

// owedLife outlasts the wait of a job in any queue that is served.
const owedLife = 30 * 24 * time.Hour

// owed lists the keys of equal requests whose callers have not had their replies.
func owed(request string) callers.Memo {
	return callers.Memo{Name: "owed:" + request, Most: 10_000, Life: owedLife}
}

// claims tells a retry from an equal request that is made on purpose, and gives both the keys that they should have.
type claims struct {
	view    inspect.View
	mu      sync.Mutex
	byKey   map[string][]*claim
	replied replies
}

func newClaims(view inspect.View) *claims {
	return &claims{view: view, byKey: map[string][]*claim{}, replied: replies{map[string]*written{}, map[any]string{}}}
}

// turnedAway notes that a caller is being told to try again, perhaps with no trace of its attempt.
func (c *claims) turnedAway(r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isRetry(r) && r.Context().Err() == nil {
		clear(c.replied.byRequest)
		clear(c.replied.byConnection)
	}
}

// claim is a caller's hold on a key.
type claim struct {
	of           *claims
	caller, ctx  context.Context // the first ends when the caller leaves, and the second does not
	request, key string
	attempt      attempt
	replying     atomic.Bool
	// settled is set once the caller has had its last word, so that an equal request is a new one.
	settled bool
}

// attended reports whether a caller is waiting under a key. One that leaves during its reply may have had it.
func (c *claims) attended(key string) bool {
	return slices.ContainsFunc(c.byKey[key], func(other *claim) bool { return other.caller.Err() == nil || other.replying.Load() })
}

// take finds the key for a request with this digest. A new one starts with prefix. worth, if set, says whether what a
// caller has left behind under a key is still of use.
func (c *claims) take(r *http.Request, request, prefix string, worth func(key string) (bool, error)) (*claim, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := &claim{of: c, caller: r.Context(), ctx: context.WithoutCancel(r.Context()), request: request, attempt: attemptOf(r)}
	c.replied.heard(taken.attempt)
	var err error
	switch own := r.Header.Get("Idempotency-Key"); {
	case own != "":
		taken.key = prefix + digest(own, request)
		err = c.bind(taken.ctx, own, taken.key)
	case isRetry(r):
		taken.key, err = c.left(taken, true, worth)
		if last := c.replied.byRequest[request]; taken.key == "" && last != nil && last.mayBeRetriedBy(taken.attempt) {
			taken.key = last.key
		}
	default:
		c.replied.drop(request)
		taken.key, err = c.left(taken, r.Context().Err() != nil, worth) // if it has left already, one that waits may be its retry
	}
	if taken.key == "" && err == nil {
		taken.key = prefix + rand.Text()
		err = c.view.Note(taken.ctx, owed(request), taken.key)
	}
	if err != nil {
		return nil, err
	}
	c.byKey[taken.key] = append(c.byKey[taken.key], taken)
	return taken, nil
}

// bind refuses a caller's own key if it has been used for another request.
func (c *claims) bind(ctx context.Context, own, key string) error {
	memo := callers.Memo{Name: "key:" + digest(own), Most: 1, Life: owedLife}
	first, err := c.view.Noted(ctx, memo)
	switch {
	case err != nil:
		return err
	case len(first) > 0 && first[0] != key:
		return badf("Idempotency-Key", "this Idempotency-Key was used for another request. Nothing was sent").as(http.StatusUnprocessableEntity, "idempotency_key_reused")
	}
	return c.view.Note(ctx, memo, key)
}

// left is the key of an equal request whose caller left without a reply, or "". Not every client says when it retries.
// With orWaiting it may be that of one who still seems to wait.
func (c *claims) left(by *claim, orWaiting bool, worth func(string) (bool, error)) (waiting string, err error) {
	keys, err := c.view.Noted(by.ctx, owed(by.request))
	for i := 0; i < len(keys) && err == nil; i++ {
		if c.attended(keys[i]) {
			if orWaiting {
				waiting = cmp.Or(waiting, keys[i])
			}
			continue
		}
		useful := true
		if worth != nil {
			useful, err = worth(keys[i])
		}
		if useful || err != nil {
			return keys[i], err
		}
		err = c.view.Strike(by.ctx, owed(by.request), keys[i])
	}
	return waiting, err
}

// settle gives the caller its last word. write reports whether all of that went out.
func (c *claim) settle(write func() bool) {
	c.replying.Store(true)
	present := c.caller.Err() == nil // afterwards it may leave because it has all
	c.settled = write() && present
}

func (c *claim) reply(w http.ResponseWriter, body any) {
	c.settle(func() bool { return reply(w, body) })
}

func (c *claims) noteReply(request string, reply *written) {
	c.replied.add(request, reply)
	time.AfterFunc(4*(reply.patience+longestRest), func() { // more attempts than an SDK makes by default
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.replied.byRequest[request] == reply {
			c.replied.drop(request)
		}
	})
}

// release ends the claim, if it still stands.
func (c *claim) release() {
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	if !slices.Contains(c.of.byKey[c.key], c) {
		return
	}
	if c.settled {
		c.of.noteReply(c.request, &written{c.attempt, c.key, time.Now()})
		_ = c.of.view.Strike(c.ctx, owed(c.request), c.key) // otherwise the next equal request gets this reply too
	}
	if c.of.byKey[c.key] = slices.DeleteFunc(c.of.byKey[c.key], func(other *claim) bool { return other == c }); len(c.of.byKey[c.key]) == 0 {
		delete(c.of.byKey, c.key)
	}
}

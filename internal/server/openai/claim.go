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

	"cbq/internal/inspect"
)

const (
	// retryLife outlasts the ten minutes for which an SDK waits for a reply that was lost on the way.
	retryLife = 15 * time.Minute
	// owedLife outlasts the wait of a job in any queue that is served.
	owedLife = 30 * 24 * time.Hour
)

// owed lists the keys of equal requests whose callers have not had their replies, and answered that of the latest who has.
func owed(request string) inspect.Memo {
	return inspect.Memo{Name: "owed:" + request, Most: 10_000, Life: owedLife}
}

func answered(request string) inspect.Memo {
	return inspect.Memo{Name: "answered:" + request, Most: 1, Life: retryLife}
}

// claims tells a retry from an equal request that is made on purpose, and gives both the keys that they should have.
type claims struct {
	view  inspect.View
	mu    sync.Mutex
	byKey map[string][]*claim
}

// claim is a caller's hold on a key.
type claim struct {
	of           *claims
	caller, ctx  context.Context // the first ends when the caller leaves, and the second does not
	request, key string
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
	taken := &claim{of: c, caller: r.Context(), ctx: context.WithoutCancel(r.Context()), request: request}
	var err error
	switch own := r.Header.Get("Idempotency-Key"); {
	case own != "":
		taken.key = prefix + digest(own, request)
		err = c.bind(taken.ctx, own, taken.key)
	case cmp.Or(r.Header.Get("X-Stainless-Retry-Count"), "0") != "0":
		taken.key, err = c.retried(taken.ctx, request)
	default:
		taken.key, err = c.abandoned(taken, worth)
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
	memo := inspect.Memo{Name: "key:" + digest(own), Most: 1, Life: owedLife}
	first, err := c.view.Noted(ctx, memo)
	switch {
	case err != nil:
		return err
	case len(first) > 0 && first[0] != key:
		return badf("Idempotency-Key", "this Idempotency-Key was used for another request. Nothing was sent").as(http.StatusUnprocessableEntity, "idempotency_key_reused")
	}
	return c.view.Note(ctx, memo, key)
}

// retried is the key for a request that says it is a retry. Its first attempt may still seem to be waiting, or to
// have been answered.
func (c *claims) retried(ctx context.Context, request string) (string, error) {
	keys, err := c.view.Noted(ctx, owed(request))
	if len(keys) == 0 && err == nil {
		keys, err = c.view.Noted(ctx, answered(request))
	}
	for _, key := range keys {
		if !c.attended(key) {
			return key, nil
		}
	}
	if len(keys) == 0 {
		return "", err
	}
	return keys[0], nil
}

// abandoned is the key of an equal request whose caller left without a reply, or "". Not every client says when it retries.
// If this caller has left already, one that waits may be its own retry.
func (c *claims) abandoned(by *claim, worth func(string) (bool, error)) (string, error) {
	ctx, request := by.ctx, by.request
	keys, err := c.view.Noted(ctx, owed(request))
	for i := 0; i < len(keys) && err == nil; i++ {
		if c.attended(keys[i]) && by.caller.Err() == nil {
			continue
		}
		useful := true
		if worth != nil {
			useful, err = worth(keys[i])
		}
		if useful || err != nil {
			return keys[i], err
		}
		err = c.view.Strike(ctx, owed(request), keys[i])
	}
	return "", err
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

// release ends the claim.
func (c *claim) release() {
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	// If either fails, the next equal request gets this reply too, and nothing is sent twice.
	if c.settled && c.of.view.Note(c.ctx, answered(c.request), c.key) == nil {
		_ = c.of.view.Strike(c.ctx, owed(c.request), c.key)
	}
	if c.of.byKey[c.key] = slices.DeleteFunc(c.of.byKey[c.key], func(other *claim) bool { return other == c }); len(c.of.byKey[c.key]) == 0 {
		delete(c.of.byKey, c.key)
	}
}

package openai

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/test/testkit"
)

// While Redis stalls, a request and its retry can reach the server's claims in either order.
func TestARetryThatMeetsItsFirstAttemptSharesItsKey(t *testing.T) {
	t.Parallel()
	client, err := enqueue.New(t.Context(), testkit.Redis(t).Client())
	if err != nil {
		t.Fatal(err)
	}
	all := newClaims(client.View())
	take := func(caller context.Context, request string) *claim {
		taken, err := all.take(httptest.NewRequestWithContext(caller, http.MethodPost, "/", nil), request, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		return taken
	}
	gone, leave := context.WithCancel(t.Context())
	early, answered := take(gone, "early"), take(gone, "answered")
	answered.settle(func() bool { return true })
	leave()
	if take(t.Context(), "early").key != early.key {
		t.Error("a retry does not join an attempt that has yet to notice that its caller left")
	}
	if retry := take(t.Context(), "late"); take(gone, "late").key != retry.key {
		t.Error("an attempt does not join the retry that overtook it")
	}
	if take(t.Context(), "answered").key == answered.key {
		t.Error("a new question gets the answer of a caller that left with it")
	}
}

func TestARetryGetsNoEarlierReplyIfItsFirstAttemptMayHaveBeenMissed(t *testing.T) {
	t.Parallel()
	client, err := enqueue.New(t.Context(), testkit.Redis(t).Client())
	if err != nil {
		t.Fatal(err)
	}
	own, other := new(int), new(int) // connections
	attempt := func(count string, connection *int, headers ...string) *http.Request {
		r := httptest.NewRequestWithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, connection), http.MethodPost, "/", nil)
		r.Header.Set("X-Stainless-Retry-Count", count)
		r.Header.Set("X-Stainless-Read-Timeout", "30")
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		return r
	}
	var all *claims
	useless := func(string) (bool, error) { return false, nil }
	ask := func(r *http.Request, request string, replied bool) string {
		taken, err := all.take(r, request, "", useless)
		if err != nil {
			t.Fatal(err)
		}
		defer taken.release()
		taken.settle(func() bool { return replied })
		return taken.key
	}
	after := func(span time.Duration) func() {
		return func() {
			for _, reply := range all.replied.byRequest {
				reply.at = reply.at.Add(-span)
			}
		}
	}
	first, proxied := attempt("0", own), attempt("0", own, "X-Forwarded-For", "192.0.2.1")
	for _, c := range []struct {
		name           string
		first          *http.Request
		between        func()
		replied, joins bool
	}{
		{"a lost reply", first, func() {}, true, true},
		{"a lost reply, and a retry that was turned away", first, func() { all.turnedAway(attempt("1", other)) }, true, true},
		{"a lost reply, and two timeouts", first, after(2 * time.Minute), true, true},
		{"a lost reply, and another caller's request", first, func() { ask(attempt("0", other), "next", true) }, true, true},
		{"a reply that a proxy lost", proxied, func() { ask(proxied, "next", true) }, true, true},
		{"a restart", first, func() { all = newClaims(client.View()) }, true, false},
		{"an attempt that was turned away", first, func() { all.turnedAway(first) }, true, false},
		{"an answer that was left long ago", first, func() {}, false, false},
		{"longer than the caller waits", first, after(4 * time.Minute), true, false},
		{"a reply that its caller went on from", first, func() { ask(first, "next", false) }, true, false},
		{"a reply to as late an attempt", attempt("2", own), func() {}, true, false},
		{"a reply to another client", attempt("0", own, "X-Stainless-Timeout", "600"), func() {}, true, false},
	} {
		all = newClaims(client.View())
		key := ask(c.first, c.name, c.replied)
		c.between()
		if joins := ask(attempt("2", new(int)), c.name, true) == key; joins != c.joins {
			t.Errorf("after %s, the retry joins: %v", c.name, joins)
		}
	}
}

func TestAReplyIsWholeBeforeItCountsAsDelivered(t *testing.T) {
	t.Parallel()
	crashing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply(w, "answer")
		panic(http.ErrAbortHandler)
	}))
	defer crashing.Close()
	response, err := crashing.Client().Get(crashing.URL) //nolint:noctx // the server ends it
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != "\"answer\"\n" {
		t.Errorf("the caller has %q, and %v", body, err)
	}
}

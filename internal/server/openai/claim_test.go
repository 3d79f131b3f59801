package openai

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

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
	attempt := func(count string) *http.Request {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
		r.Header.Set("X-Stainless-Retry-Count", count)
		return r
	}
	var all *claims
	useless := func(string) (bool, error) { return false, nil }
	ask := func(count, request string, replied bool) string {
		taken, err := all.take(attempt(count), request, "", useless)
		if err != nil {
			t.Fatal(err)
		}
		defer taken.release()
		taken.settle(func() bool { return replied })
		return taken.key
	}
	for _, c := range []struct {
		name           string
		between        func()
		replied, joins bool
	}{
		{"a lost reply", func() {}, true, true},
		{"a lost reply, and a retry that was turned away", func() { all.turnedAway(attempt("1")) }, true, true},
		{"a restart", func() { all = newClaims(client.View()) }, true, false},
		{"an attempt that was turned away", func() { all.turnedAway(attempt("0")) }, true, false},
		{"an answer that was left long ago", func() {}, false, false},
	} {
		all = newClaims(client.View())
		first := ask("0", c.name, c.replied)
		c.between()
		if joins := ask("2", c.name, true) == first; joins != c.joins {
			t.Errorf("after %s, the retry joins: %v", c.name, joins)
		}
	}
}

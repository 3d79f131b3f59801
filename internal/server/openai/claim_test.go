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
	all := claims{view: client.View(), byKey: map[string][]*claim{}}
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

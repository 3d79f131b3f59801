package browser

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"cbq/browser/site"
	"cbq/internal/test/testkit"
)

// longThread has 40 exchanges, with something else between them. A look asks whether the page is hidden just before it
// waits, and that sets off whatever is due.
const longThread = `<main></main><script>
	let count = 0, due;
	const add = () => document.querySelector('main').insertAdjacentHTML('beforeend',
		'<div data-turn-key="' + ++count + '"><p data-message-author-role="user">q</p></div><hr>');
	while (count < 40) add();
	Object.defineProperty(document, 'hidden', { get() { if (due) setTimeout(due); due = null; return false; } });
</script>`

func TestLookAtTheEndOfALongThread(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>", longThread) }))
	defer server.Close()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, chromium := testkit.Context(t), testkit.LightChromium(t, "")
	id, errTab := chromium.NewTab(server.URL)
	profile, err := site.Load("chatgpt", server.URL)
	must(errors.Join(errTab, err))
	b, err := Connect(ctx, chromium.Endpoint, profile)
	must(err)
	defer b.Close()
	tab, err := b.Attach(ctx, id)
	must(err)

	look := func(script string, q Query, from, to int) *Snapshot {
		t.Helper()
		must(chromium.Eval(id, script+";''", new(string)))
		view, err := tab.Snapshot(ctx, q)
		must(err)
		var got, want []string
		for _, ex := range view.Exchanges {
			got = append(got, ex.Turn.MessageID)
		}
		for n := from; n <= to; n++ {
			want = append(want, fmt.Sprint(n))
		}
		if !slices.Equal(got, want) || view.Whole != (from == 1) {
			t.Fatalf("%+v gave %v, whole %v; want %d to %d", q, got, view.Whole, from, to)
		}
		return view
	}
	for tail := 1; tail <= 40; tail++ {
		look("", Query{Tail: tail}, 41-tail, 40)
	}

	turn := Query{Since: Turn{MessageID: "40"}, Expect: ExpectTurn}
	look("", turn, 40, 40)
	look("due = add", turn, 40, 41)

	idle := Query{Tail: 1, Expect: ExpectIdle}
	if !look(`document.body.insertAdjacentHTML('beforeend', '<button data-testid="stop-button">Stop</button>')`, idle, 41, 41).Generating {
		t.Error("a page that goes on writing was read as idle")
	}
	if look("due = () => document.querySelector('button').remove()", idle, 41, 41).Generating {
		t.Error("the look did not wait for Stop to go")
	}
}

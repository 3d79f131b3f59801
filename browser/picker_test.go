package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"cbq/browser/site"
	"cbq/internal/test/testkit"
)

// pillFor stands in for the pill, which the recordings lack.
const pillFor = `<button data-composer-navigation-target="reasoning" aria-haspopup="menu" aria-controls="picker" onpointerdown="show(true)">Pill</button>
<script>
  const show = (open) => { picker.hidden = !open; document.querySelector('button').ariaExpanded = open; };
  addEventListener('keydown', () => show(false));
  show(false);
</script>`

// These menus were recorded from the real site by another project.
func TestRecordedPickers(t *testing.T) {
	t.Parallel()
	dir := testkit.Shared(t, "recordings/chatgpt")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := os.ReadFile(dir + r.URL.Path)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(append(page, pillFor...))
	}))
	defer server.Close()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, chromium := testkit.Context(t), testkit.LightChromium(t, "")
	profile, err := site.Load("chatgpt", server.URL)
	must(err)
	b, err := Connect(ctx, chromium.Endpoint, profile)
	must(err)
	defer b.Close()
	b.SetFence(Fence{Ledger: "test", Token: 1})

	for _, c := range []struct{ file, offer, request, choice string }{
		{"picker-2026-11-25.html", "{Pill 6  [{6.2 false} {6 false} {GPT-5.6 Sol false}] []}", "Astra", "{Pill 6  false} <nil>"},
		{"picker-limit.html", "{Pill 6 Instant [{6 false} {GPT-5.6 Sol false}] [{Instant false} {Medium true} {High true}]}", "Latest High", "shows High as disabled"},
	} {
		id, err := chromium.NewTab(server.URL + "/" + c.file)
		must(err)
		tab, err := b.Attach(ctx, id)
		must(err)
		_, err = tab.Snapshot(ctx, Query{})
		must(err)
		if offer, err := tab.Models(ctx); fmt.Sprint(offer) != c.offer || err != nil {
			t.Errorf("%s offers %v (%v), want %s", c.file, offer, err, c.offer)
		}
		if got := fmt.Sprintln(tab.SelectModel(ctx, c.request, false)); !strings.Contains(got, c.choice) {
			t.Errorf("%s gives %s for %q, want %s", c.file, got, c.request, c.choice)
		}
	}
}

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
)

// Each page is timed by the browser, from the change of address until the frame after its content is drawn. "load"
// opens the dashboard at that page, and "visit" goes there from another of its pages.
func BenchmarkDashboard(b *testing.B) {
	r := withBrowser(b, standin.Options{})
	r.Worker("--listen", "127.0.0.1:0")
	r.OK("enqueue", "--wait", "--alias", "thread", "the first prompt")
	followUps(r, "thread", 30)
	r.OK("pause")
	job, err := r.Client.Enqueue(r.Ctx, enqueue.Request{Conversation: "thread", Prompt: "one that waits"})
	r.Must(err)
	r.OK("enqueue", "--file", batchFile(r, "night", 100_000))
	r.OK("resume")
	_, err = r.App.WaitSends(r.Ctx, 60)
	r.Must(err)
	r.OK("pause")

	link := strings.TrimSpace(r.OK("dashboard", "--print"))
	home, _, _ := strings.Cut(link, "signin")
	visitor := testkit.Chromium(b, link)
	tabs, err := visitor.Tabs()
	r.Must(err)
	tab := tabs[0].ID
	r.Must(visitor.Call(tab, "Page.enable", nil, nil))
	r.Must(visitor.Call(tab, "Page.addScriptToEvaluateOnNewDocument", map[string]any{"source": `
		window.ready = (path) => new Promise((done) => new MutationObserver((_, observer) => {
			if (document.querySelector("[data-ready]")?.dataset.key !== path) return;
			observer.disconnect();
			requestAnimationFrame(() => setTimeout(() => done(performance.now())));
		}).observe(document, {subtree: true, childList: true, attributes: true}));
		window.loaded = ready(location.hash.slice(1).split("?")[0]);`}, nil))
	loads := 0
	open := func(page string) (took float64) {
		loads++
		r.Must(visitor.Call(tab, "Page.navigate", map[string]any{"url": fmt.Sprintf("%s?%d#%s", home, loads, page)}, nil))
		testkit.Eventually(b, page, func() bool {
			return visitor.Eval(tab, fmt.Sprintf(`location.search === "?%d" ? loaded : undefined`, loads), &took) == nil
		})
		return took
	}
	testkit.Eventually(b, "the sign-in", func() (in bool) { return visitor.Eval(tab, `location.pathname === "/"`, &in) == nil && in })

	for _, page := range [][2]string{
		{"jobs", "/"}, {"search", "/?q=nowhere"}, {"job", "/jobs/" + job.ID}, {"conversations", "/conversations"}, {"conversation", "/conversations/thread"},
		{"batches", "/batches"}, {"batch", "/batches/night"}, {"last-rows", "/batches/night?offset=99950"},
	} {
		b.Run(page[0], func(b *testing.B) {
			path, _, _ := strings.Cut(page[1], "?")
			sample(5, func(int) time.Duration { return time.Duration(open(page[1]) * 1e6) }).report(b, "load")
			sample(5, func(int) time.Duration {
				open(map[bool]string{false: "/batches", true: "/conversations"}[path == "/batches"])
				var took float64
				r.Must(visitor.Eval(tab, fmt.Sprintf(`((began) => (location.hash = %q, ready(%q).then((now) => now - began)))(performance.now())`, page[1], path), &took))
				return time.Duration(took * 1e6)
			}).report(b, "visit")
		})
	}
}

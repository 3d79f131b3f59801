package e2e

import (
	"syscall"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// A browser discards a tab either by replacing it with one of another id, or in place.
func TestSleepingTabsAreRevived(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"replaced": nil, "in place": {"--enable-features=WebContentsDiscard"}} {
		t.Run(name, func(t *testing.T) {
			if flags == nil && testing.Short() {
				t.Skip("TestNight discards a tab in this way")
			}
			t.Parallel()
			r := rig.Bare(t)
			r.Serve(standin.Options{})
			r.Use(testkit.Chromium(t, r.URL, flags...))
			const long = "An answer that outlives its tab."
			reply, gate := halted(long)
			script(r, map[string]standin.Reply{"discarded in mid-answer": reply})
			saver := r.Browser.MemorySaver()
			var sent []string
			ask := func(prompt string) {
				t.Helper()
				wantAnswer(t, r.Done(follow(r, "a", prompt)), standin.DefaultAnswer(prompt))
				sent = append(sent, prompt)
				r.Renew()
			}

			saver.Freeze(r.URL)
			worker := r.Worker()
			r.Done(start(r, "a", "frozen"))
			sent = append(sent, "frozen")

			saver.Discard(r.URL)
			ask("discarded under the worker")

			// The browser's own policy spares a tab that a worker keeps drawing.
			r.Must(r.Browser.Call(r.Tab(), "Page.setWebLifecycleState", map[string]string{"state": "frozen"}, nil))
			ask("frozen under the worker")

			id := follow(r, "a", "discarded in mid-answer")
			r.Accepted(id)
			r.Reach(gate)
			saver.Discard(r.URL)
			gate.Open()
			wantAnswer(t, r.Done(id), long)
			sent = append(sent, "discarded in mid-answer")

			worker.Signal(syscall.SIGTERM)
			worker.Wait()
			saver.Discard(r.URL)
			r.Worker()
			ask("discarded before the worker")

			r.WantSends(sent...)
			wantEqual(t, "the person's tab is still in front", saver.InFront(), true)
		})
	}
}

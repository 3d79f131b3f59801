package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestC56SearchFollowsAndBackKeepsThePlace(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	w := &webTour{worker: listeningWorker(r)}
	w.visitor = signedInVisitor(r)
	w.sees("#connection", "live")
	w.open(w.worker.url + "/asynqmon/")
	w.sees("tbody a", "default") // it has had no job
	w.click("a", "cbq dashboard")
	w.sees(".served", "Its browser does not answer. Open it with cbq browser")

	r.Renew()
	sought := put(r, enqueue.Request{Lane: "spare", Prompt: "the needle", NeedsApproval: true})
	rows := make([]enqueue.Row, 3000)
	for i := range rows {
		rows[i].Request = enqueue.Request{Lane: "spare", Prompt: fmt.Sprintf("straw %d %s", i, strings.Repeat("hay ", 100))}
	}
	_, err := r.Client.EnqueueBatch(r.Ctx, enqueue.Batch{Name: "stack", Rows: rows})
	r.Must(err)
	r.Renew()
	w.press("/")
	w.write("needle")
	w.sees("#extent", "1 job found. The search has reached the end.")
	w.enter("td button", "Approve")
	w.sees("td .pill", "pending")
	w.sees("td", "No worker serves its lane")
	put(r, enqueue.Request{Lane: "spare", Prompt: "another needle"})
	w.sees("#extent", "2 jobs found")
	r.OK("amend", sought, "a pin")
	w.sees("#extent", "1 job found")
	w.sees("td", "another needle")

	r.Renew()
	w.press("/")
	w.replaceText("straw")
	w.enter(".pager a", "Older")
	w.sees("td a", "straw 2949 ")
	w.tabTo("td a", "straw 2910 ")
	const place = `JSON.stringify([location.hash, search.value, scrollY > 0, document.activeElement.href, Math.round(document.activeElement.getBoundingClientRect().top)])`
	before := pageValue[string](w.visitor, place)
	w.press("Enter")
	w.sees("h1", "Job ")
	w.do("history.back()")
	w.sees("td a", "straw 2910 ")
	wantEqual(t, "the place", pageValue[string](w.visitor, place), before)

	// A headless tab is never hidden, so the page is told that it is.
	w.do(`Object.defineProperty(document, "hidden", {value: true}), document.dispatchEvent(new Event("visibilitychange"))`)
	r.Renew()
	r.Held(start(r, "", "for no browser"), tasks.CodeBrowserUnreachable)
	w.until(`document.title.startsWith("Held")`)
}

func TestC58StatusIsTrueWhenWorkerOrRedisIsSuspended(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	w := &webTour{worker: listeningWorker(r)}
	w.visitor = signedInVisitor(r)
	id := put(r, enqueue.Request{Prompt: "gated", NeedsApproval: true})
	for _, frozen := range []struct {
		pid          int
		state, words string
	}{{w.worker.PID(), "hung", "The worker is hung"}, {r.Redis.PID(), "no Redis", "cbq doctor"}} {
		r.Renew()
		w.sees("#connection", "live")
		w.sees("td button", "Approve")
		r.Must(syscall.Kill(frozen.pid, sigstop))
		t.Cleanup(func() { _ = syscall.Kill(frozen.pid, sigcont) })
		began := time.Now()
		w.enter(".lane button", "")
		w.sees("#connection", frozen.state)
		// The page's own timers add up to 8.5 s. A machine that is busy with other tests may add to that.
		if took := time.Since(began); took > 10*time.Second && !testing.Short() {
			t.Errorf("%q showed after %v", frozen.state, took)
		}
		w.sees("#toast.bad", "may or may not have been done")
		w.sees("#trouble", frozen.words)
		w.sees("#page.stale", "gated")
		w.enter("td button", "Approve")
		w.sees("#toast.bad", "Approve “gated”: That did not work, and nothing was done")
		if frozen.state == "hung" {
			w.audit("hung")
		}
		r.Must(syscall.Kill(frozen.pid, sigcont))
		w.sees("#page:not(.stale)", "gated")
	}
	wantEqual(t, "the job", r.Job(id).Status, tasks.StatusAwaitingApproval)

	// No tick arrives, though reads work.
	r.Renew()
	w.call("Network.enable", nil)
	w.call("Network.setBlockedURLs", map[string]any{"urls": []string{"*/events?*"}})
	w.reload()
	w.sees("#connection", "delayed")
	r.OK("skip", id)
	w.sees("td .pill", "skipped")
}

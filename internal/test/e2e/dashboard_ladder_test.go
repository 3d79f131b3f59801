package e2e

import (
	"net/http"
	"testing"

	"cbq/internal/standin"
	"cbq/tasks"
)

func TestDashboardShowsPoolsIncidentsAndLimits(t *testing.T) {
	t.Parallel()
	r := ladderRig(t, standin.Options{})
	var pooled, later tasks.Job
	worker := listeningWorker(r, "--pool", "team", "--order", "conversation")
	w := &webTour{t: t, worker: worker, visitor: signedInVisitor(r)}

	worker.api(&later, "POST /jobs", `{"prompt": "some day", "pool": "team", "not_before": "2999-01-01T00:00:00Z"}`)
	w.sees("[data-key='pool:team'] .served", "Shared by default")
	w.sees("[data-key='pool:team'] .pill", "idle")
	w.sees("td.prompt", "not sent before")
	w.click("[data-key='pool:team'] button", "Pause")
	w.sees("[data-key='pool:team'] button", "Resume")
	worker.api(&pooled, "POST /jobs", `{"prompt": "pooled", "pool": "team", "alias": "a"}`)
	r.Done(start(r, "", "not pooled"))
	w.showJob(pooled.ID)
	w.sees(".notice", "Its pool is paused")
	wantContains(t, r.OK("status"), "Pool team\n  lanes:   default")
	w.sent("not pooled")
	r.OK("resume", "--lane", "pool:team")
	r.Done(pooled.ID)

	r.Renew()
	id := follow(r, "a", "fails 3 times")
	w.click("a", "All jobs")
	w.sees(".lane .pill", "conversation held")
	w.click(".active button", "Recover")
	w.doubleClick("dialog button", "Recover")
	r.Held(id, tasks.CodeBranched)
	w.showJob(id)
	w.sees("dd", "resend: accepted APP_ERROR")
	w.sees("dd", "completed stage 3 bound")
	w.doubleClick("button", "Retry in branch")
	wantEqual(t, "the branch", history(r, r.Done(id).ConversationID), "fails 3 times")
	scrape, _ := worker.want(http.StatusOK, "GET /metrics", "")
	wantContains(t, scrape, `{lane="default",outcome="failed",stage="1"} 1`, `{lane="default",outcome="started",stage="2"} 1`,
		`{lane="default",outcome="failed",stage="2"} 1`, `{lane="default",outcome="succeeded",stage="3"} 1`)

	script(r, map[string]standin.Reply{"too much": {Notice: "You have reached your usage limit. Try again in 3 hours."}})
	follow(r, "a", "too much")
	w.click("a", "All jobs")
	w.sees(".active", "goes on by itself at")
	w.sees(".active", "USAGE_LIMIT")
	w.sees(".lane .pill", "waiting")
}

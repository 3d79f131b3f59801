package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/lanes"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

type apiPage struct {
	Jobs []struct{ ID, Excerpt string }
	Next string `json:"next_cursor"`

	Total, Scanned int
	Search         bool
}

// fillLane adds jobs that no worker serves, and returns their ids. They await approval, so they need no tasks.
func fillLane(r *rig.Rig, count int) (ids []string) {
	l, err := ledger.Open(r.Ctx, r.Redis.Client())
	r.Must(err)
	for len(ids) < count {
		specs := make([]ledger.Spec, min(500, count-len(ids)))
		for i := range specs {
			specs[i].Job = tasks.Job{
				ID: ledger.NewID(), Kind: tasks.KindPrompt, Lane: "spare", Status: tasks.StatusAwaitingApproval,
				Prompt: fmt.Sprintf("%s Éclair %d.", strings.Repeat("é", 200), len(ids)+i),
			}
		}
		r.Renew()
		added, err := admit.Jobs(r.Ctx, l, specs...)
		r.Must(err)
		ids = append(ids, added...)
	}
	return ids
}

func TestJobsSaysWhenItsTableLeavesSomeOut(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	ids := fillLane(r, 1001)
	table := r.Exits(0, "jobs")
	wantContains(t, table.Stderr, "newest 1000", "--all")
	wantEqual(t, "the oldest is shown", strings.Contains(table.Stdout, ids[0]), false)
	wantContains(t, table.Stdout, ids[1], ids[1000])
	wantEqual(t, "lines with --all", strings.Count(r.OK("jobs", "--all"), "\n"), 1002)
	wantEqual(t, "lines with --json", strings.Count(r.OK("jobs", "--json"), "\n"), 1001)
}

func TestAPIPagesLeaveNothingOut(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	ids := fillLane(r, 1000)
	l := listeningWorker(r)
	walk := func(query string) (found []string) {
		scanned := 0
		for cursor := ""; ; {
			var page apiPage
			l.api(&page, "GET /jobs?"+query+"&cursor="+cursor, "")
			for _, job := range page.Jobs {
				wantEqual(t, "excerpt", job.Excerpt, strings.Repeat("é", 150))
				found = append(found, job.ID)
			}
			if scanned, cursor = scanned+page.Scanned, page.Next; cursor == "" {
				wantEqual(t, "jobs looked at for "+query, scanned, page.Total)
				return found
			}
		}
	}
	newest := slices.Clone(ids)
	slices.Reverse(newest)
	for query, want := range map[string][]string{
		"limit=500": newest,
		"limit=333&order=oldest&lane=spare&status=done,awaiting_approval": ids,
		"q=%22%C3%A9CLAIR+0.%22":   ids[:1],
		"q=777.+clair+":            ids[777:778],
		"q=%22clair+99%22&limit=3": append(newest[:10:10], ids[99]),
		"q=" + ids[500]:            ids[500:501],
		"q=nowhere":                nil,
		"status=done":              nil,
		"failure=APP_ERROR&lane=x": nil,
	} {
		if got := walk(query); !slices.Equal(got, want) {
			t.Errorf("%s: %d jobs, want %d, or their order differs", query, len(got), len(want))
		}
	}

	var journal struct {
		Events []tasks.Event
		Cursor string
		More   bool
	}
	l.api(&journal, "GET /journal?limit=2", "")
	l.api(&journal, "GET /journal?limit=2&cursor="+journal.Cursor, "")
	wantEqual(t, "the journal's second page", fmt.Sprint(journal.Events[0].JobID, journal.More), fmt.Sprint(ids[2], true))
}

func TestAPIChangesAndRefusals(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	l := listeningWorker(r)
	stored, err := ledger.Open(r.Ctx, r.Redis.Client())
	r.Must(err)
	r.Must(lanes.Announce(r.Ctx, stored, "spare", ledger.Setup{CDP: rig.Nowhere(t)})) // it once had a worker
	var job, again tasks.Job
	const request = `{"prompt": "one", "lane": "spare", "alias": "a", "key": "k", "needs_approval": true}`
	l.api(&job, "POST /jobs", request)
	l.api(&again, "POST /jobs", request)
	wantEqual(t, "the job of a repeated request", again.ID, job.ID)

	// Somebody amends the prompt while another is reading it, who then approves.
	path, seen := "/jobs/"+job.ID, fmt.Sprintf(`{"updated_at": %q}`, job.UpdatedAt.Format(time.RFC3339Nano))
	l.api(&job, "POST "+path+"/amend", `{"prompt": "two"}`)
	for _, bad := range []struct {
		status      int
		route, body string
	}{
		{409, "POST " + path + "/approve", seen}, {409, "POST " + path + "/unpark", ""}, {409, "POST " + path + "/resolve", `{"verdict": "not_sent"}`},
		{409, "POST /jobs", `{"prompt": "other", "key": "k"}`},
		{400, "POST /jobs", ""}, {400, "POST /jobs", "{"}, {400, "POST /jobs", `{"prompt": "x"} {}`}, {400, "POST /jobs", "{\"prompt\": \"\xff\"}"},
		{400, "POST /jobs", `{"prompt": "x", "thread": "a"}`}, {400, "POST /jobs", `{"prompt": "x", "lane": "a b"}`},
		{400, "POST /jobs", `{"prompt": "x", "lane": "sprae"}`}, {400, "POST /jobs", `{"prompt": "x", "pool": "spare"}`},
		{400, "POST " + path + "/amend", `{"prompt": " "}`}, {400, "POST " + path + "/resolve", `{"verdict": "maybe"}`},
		{400, "GET /jobs?limit=501", ""}, {400, "GET /jobs?cursor=x", ""}, {400, "GET /jobs?status=x", ""}, {400, "GET /jobs?state=done", ""},
		{400, "GET /journal?cursor=x", ""}, {400, "POST /skip-failed?lane=spare", ""},
		{404, "POST /jobs", `{"prompt": "x", "conversation": "b"}`}, {404, "GET /jobs/none", ""}, {404, "POST /jobs/none/retry", ""},
		{404, "GET " + path + "/files/..%2Ftoken", ""}, {404, "POST /lanes/none/pause", ""}, {404, "GET /none", ""}, {405, "GET " + path + "/approve", ""},
	} {
		reply, _ := l.want(bad.status, strings.Replace(bad.route, " ", " /api/v1", 1), bad.body)
		wantContains(t, reply, `{"error":"`)
	}
	wantEqual(t, "the job after all that", r.Job(job.ID).UpdatedAt, job.UpdatedAt)

	r.Exits(2, "approve", job.ID, "--prompt-sha256", sha256Hex("one"))
	r.OK("approve", r.Enqueue("--needs-approval", "read"), "--prompt-sha256", sha256Hex("read"))

	l.api(&again, "POST /jobs", `{"prompt": "elsewhere", "lane": "spare"}`)
	var page apiPage
	l.api(&page, "GET /jobs?conversation=a", "")
	wantEqual(t, "the conversation's jobs", fmt.Sprint(page.Jobs), "[{"+job.ID+" two}]")
	l.api(&job, "POST "+path+"/approve", fmt.Sprintf(`{"updated_at": %q}`, job.UpdatedAt.Format(time.RFC3339Nano)))
	wantEqual(t, "status", job.Status, tasks.StatusPending)
}

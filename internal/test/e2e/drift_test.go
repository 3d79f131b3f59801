package e2e

import (
	"net/http"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

func TestDriftShowsWhileJobsAreStillDone(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	var worker *listening
	shows := func(proof, typing string, findings ...string) {
		t.Helper()
		r.Renew()
		scraped, _ := worker.want(http.StatusOK, "GET /metrics", "")
		wantContains(t, scraped, `cbq_drifting_answers{lane="default",sign="proof"} `+proof+"\n", `cbq_drifting_answers{lane="default",sign="typing"} `+typing+"\n")
		wantContains(t, strings.Join(strings.Fields(r.OK("doctor")), " "), findings...)
	}

	// This editor drops the blank lines of a plain paste.
	r.Profile(quick + "[page.composers.classic]\ninsert = 'paste-text'\n[stream]\nsend = '^/moved$'")
	worker = listeningWorker(r)
	r.Done(start(r, "a", "one\n\ntwo"))
	r.Done(follow(r, "a", "three\n\nfour"))
	shows("2", "2", "warn drift cbq could not read the response stream of the latest 2 answers", "typed the latest 2 prompts by paste-paragraphs", "cbq site test")

	worker.Kill()
	r.Profile(quick)
	worker = listeningWorker(r)
	r.Done(follow(r, "a", "five\n\nsix"))
	shows("0", "0", "ok drift")
	r.WantSends("one\n\ntwo", "three\n\nfour", "five\n\nsix")
}

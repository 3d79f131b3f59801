package e2e

import (
	"math"
	"os/exec"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestUncertainRoundPagesAndClears(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick + "accept = '500ms'")
	first, second := loopbackAddress(r), loopbackAddress(r)
	m := startMonitor(r, first, second)
	worker := r.Worker("--listen", first)
	r.Worker("--listen", second) // a standby, which must double nothing
	none, one, some := [2]float64{0, 0}, [2]float64{1, 1}, [2]float64{1e-9, math.Inf(1)}
	m.await(`count(cbq_jobs{status="done"})`, [2]float64{2, 2})

	r.Done(start(r, "a", "start"))
	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = true })
	id := follow(r, "a", "ignored")
	r.Held(id, tasks.CodeSendUncertain)
	behind := follow(r, "a", "behind")
	page := m.page()
	wantEqual(t, "the page", page.Status+" "+page.Labels["alertname"]+" "+page.Labels["lane"], "firing CbqUncertainRound default")
	wantContains(t, page.Annotations["summary"], "on lane default")
	wantContains(t, page.Annotations["runbook_url"], "runbook.md#cbquncertainround")

	queries := grafanaQueries(r)
	expect := func(wants map[string][2]float64) {
		t.Helper()
		for title, want := range wants {
			if len(queries[title]) == 0 {
				t.Fatalf("Grafana has nothing called %q", title)
			}
			for _, query := range queries[title] {
				m.await(query, want)
			}
		}
	}
	whileHeld := map[string][2]float64{
		"CbqUncertainRound": one, "CbqLaneHeld": some, "CbqNoWorker": none, "CbqBrowserAway": none, "CbqScrapeLost": none,
		"Lane": one, "Uncertain rounds": one, "Oldest hold": some, "Oldest pending job": some, "Worker": one, "Browser": one, "Paused": none,
		"Unfinished jobs": one, "Held jobs": one, "New holds a minute": some, "Rounds a minute": some, "Answers a minute": some,
		"Recovery stages a minute": none, "Queue wait": some, "Answer time": some, "Overhead": some,
		"Lease takeovers in the last hour": none, "Tasks in asynq": some,
		"CbqSiteDrift": none, "Answers in a row with a fallback": none,
	}
	wantEqual(t, "titles with an expectation", len(whileHeld), len(queries))
	expect(whileHeld)

	r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = false })
	r.OK("resolve", id, "--not-sent")
	page = m.page()
	wantEqual(t, "the next page", page.Status+" "+page.Labels["alertname"], "resolved CbqUncertainRound")
	r.Done(behind)
	r.WantSends("start", "ignored", "behind")
	expect(map[string][2]float64{"CbqUncertainRound": none, "CbqLaneHeld": none, "Unfinished jobs": none})

	// The conditions of the other alerts. The browser goes while its lane is idle.
	r.Browser.Kill()
	worker.Kill()
	r.ExpireLeases()
	r.Enqueue("--lane", "unserved", "for nobody")
	expect(map[string][2]float64{"CbqBrowserAway": one, "CbqScrapeLost": one, "CbqNoWorker": one, "Browser": none, "Lease takeovers in the last hour": some})
}

func TestDeployFilesPassTheirOwnTools(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	var units []string
	for _, name := range []string{"cbq-worker.service", "cbq-browser.service"} {
		units = append(units, r.WriteFile(name, strings.ReplaceAll(readDeployed(r, "systemd/"+name), "ExecStart=cbq", "ExecStart="+testkit.Binary(t, r.Tags...))))
	}
	for _, command := range [][]string{
		{"promtool", "check", "config", deployed(r, "prometheus/prometheus.yml")},
		{"promtool", "test", "rules", deployed(r, "prometheus/rules_test.yml")},
		append([]string{"systemd-analyze", "--user", "verify"}, units...),
	} {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = []string{"HOME=" + r.Home, "XDG_RUNTIME_DIR=" + r.Home}
		// systemd only mentions a setting that it cannot read.
		if said, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(said), ".service:") {
			t.Errorf("%s: %v\n%s", command, err, said)
		}
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

type daemonState struct {
	State, URL, Log string
	PID             int
	Flags           []string
}

type statusOutput struct {
	Daemon daemonState
	Redis  struct{ State string }
	Lanes  []struct {
		Name, Worker, Browser string
		Counts                map[string]int
		Holds                 []tasks.Job
	}
}

func statusOf(r *rig.Rig) (status statusOutput) {
	r.T.Helper()
	r.JSON(&status, "status")
	return status
}

// withDaemon makes sure that no daemon, and no private Redis, outlives the test.
func withDaemon(r *rig.Rig) *rig.Rig {
	stop := r.Command("stop", "--all", "--timeout", "2s")
	r.T.Cleanup(func() { _ = stop.Run() })
	return r
}

func signalProcess(r *rig.Rig, pid int, signal os.Signal) {
	process, err := os.FindProcess(pid)
	r.Must(err)
	r.Must(process.Signal(signal))
}

func TestStartStatusAndStop(t *testing.T) {
	t.Parallel()
	r := withDaemon(rig.Bare(t))
	delete(r.Env, "CBQ_REDIS_URL")
	data := r.Env["CBQ_DATA_DIR"]
	wantContains(t, r.OK("status"), "not running", "none yet")
	wantContains(t, r.OK("stop"), "No daemon")
	wantContains(t, r.OK("__complete", "job", ""), ":36")
	if _, err := os.Stat(data); err == nil {
		t.Fatal("looking created the data directory")
	}
	wantContains(t, r.Exits(2, "start", "--lane", "a b").Stderr, "--lane takes")
	wantContains(t, r.Exits(2, "start", "--listen", r.Redis.Addr).Stderr, "--listen")
	wantContains(t, r.Exits(1, "start", "--redis", strings.Replace(rig.Nowhere(t), "http", "redis", 1)).Stderr, "cannot reach Redis")

	flags := []string{"start", "--json", "--lane", "work", "--listen", "127.0.0.1:0"}
	var started [2]daemonState
	for i, racer := range []*rig.Process{r.Start(flags...), r.Start(flags...)} {
		r.Must(json.Unmarshal([]byte(racer.Wait().Stdout), &started[i]))
	}
	wantEqual(t, "the daemon of two starts", started[0].PID, started[1].PID)
	ready, err := http.Get(started[0].URL + "/readyz")
	r.Must(err)
	r.Must(ready.Body.Close())
	wantEqual(t, "readiness", ready.StatusCode, http.StatusOK)
	wantContains(t, r.Exits(2, "start", "--lane", "other").Stderr, "other settings")

	id := r.Enqueue("--lane", "work", "--alias", "notes", "first")
	behind := r.Enqueue("--lane", "work", "second")
	testkit.Eventually(t, "a hold", func() bool { lane := statusOf(r).Lanes[0]; return len(lane.Holds) == 1 && lane.Browser == "away" })
	wantContains(t, r.OK("status"), fmt.Sprint("running, process ", started[0].PID), "up, private", "1 pending, 1 waiting", "by job "+id, "BROWSER_UNREACHABLE", "cbq browser")

	completions := func(args ...string) string {
		words, _, _ := strings.Cut(r.OK(append([]string{"__complete"}, args...)...), ":")
		return words
	}
	wantEqual(t, "jobs", completions("job", ""), behind+"\tpending\n"+id+"\twaiting BROWSER_UNREACHABLE\n")
	wantEqual(t, "jobs to retry", completions("retry", ""), id+"\twaiting BROWSER_UNREACHABLE\n")
	wantEqual(t, "lanes", completions("jobs", "--lane", "w"), "work\n")
	wantEqual(t, "aliases", completions("enqueue", "-c", ""), "notes\n")
	wantContains(t, r.OK("completion", "bash"), "__start_cbq")
	r.Exits(2, "completion", "no-such-shell")

	wantContains(t, r.OK("stop"), "has stopped")
	after := statusOf(r)
	wantEqual(t, "daemon and worker", after.Daemon.State+after.Lanes[0].Worker, "stopped")
	wantEqual(t, "pending jobs", after.Lanes[0].Counts["pending"], 1)
	wantContains(t, r.Exits(1, "status", "--redis", strings.Replace(rig.Nowhere(t), "http", "redis", 1)).Stdout, "down")
}

func TestStopSignalsNobodyButTheDaemon(t *testing.T) {
	t.Parallel()
	r := withDaemon(rig.Bare(t, "--user", "secret", "on", ">hunter2", "~*", "&*", "+@all"))
	bystander := r.Worker("--lane", "bystander")
	r.Env["CBQ_REDIS_URL"] = "redis://secret:hunter2@" + r.Redis.Addr
	var daemon daemonState
	r.JSON(&daemon, "start")
	file := filepath.Join(r.Env["CBQ_DATA_DIR"], "running.json")
	genuine, err := os.ReadFile(file)
	r.Must(err)
	if strings.Contains(string(genuine)+r.OK("status"), "hunter2") {
		t.Error("the password shows")
	}
	forge := func() {
		t.Helper()
		for _, forged := range []string{strings.Replace(string(genuine), fmt.Sprint(`"pid":`, daemon.PID), fmt.Sprint(`"pid":`, bystander.PID()), 1), `{"pid":`} {
			r.Must(os.WriteFile(file, []byte(forged), 0o600))
			wantContains(t, r.OK("stop"), "no process was signalled")
		}
		r.Must(os.WriteFile(file, genuine, 0o600))
	}
	forge()

	signalProcess(r, daemon.PID, syscall.SIGKILL)
	testkit.Eventually(t, "the daemon's death", func() bool { return statusOf(r).Daemon.State == "stale" })
	forge()
	r.JSON(&daemon, "start", "--lane", "next")
	signalProcess(r, daemon.PID, syscall.SIGSTOP)
	wantContains(t, r.OK("stop", "--timeout", "100ms"), "was killed")
	after := statusOf(r)
	wantEqual(t, "the daemon", after.Daemon.State, "stopped")
	wantContains(t, after.Lanes[0].Worker, fmt.Sprint("process ", bystander.PID()))
}

func TestLogsAreStructuredAndHoldNoText(t *testing.T) {
	t.Parallel()
	r := withDaemon(rig.New(t, standin.Options{}))
	r.Profile(quick + "accept = '500ms'")
	script(r, map[string]standin.Reply{"PRIVATE good": {Text: "PRIVATE answer"}, "PRIVATE bad": {Error: "Cannot do PRIVATE bad"}})
	var daemon daemonState
	r.JSON(&daemon, "start", "--verbose")

	done := r.Done(start(r, "a", "PRIVATE good")).ID
	r.OK("skip", r.Held(follow(r, "a", "PRIVATE bad"), tasks.CodeAppError).ID)
	r.App.Configure(func(o *standin.Options) { o.DraftLimit = 9 })
	r.OK("skip", r.Held(start(r, "", "PRIVATE and too long"), tasks.CodeDraftMismatch).ID)
	r.App.Configure(func(o *standin.Options) { o.DraftLimit, o.IgnoreSend, o.RestoreDraft = 0, true, "PRIVATE draft" })
	r.Held(follow(r, "a", "PRIVATE ignored"), tasks.CodeSendUncertain)
	r.OK("stop")

	log, err := os.ReadFile(daemon.Log)
	r.Must(err)
	wantContains(t, string(log), `"msg":"done","lane":"default","job":"`+done, "APP_ERROR", "DRAFT_MISMATCH", "SEND_UNCERTAIN", `"msg":"ended"`)
	for line := range strings.Lines(string(log)) {
		var entry struct{ Time, Level, Msg string }
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Time == "" || entry.Level == "" || entry.Msg == "" || strings.Contains(line, "PRIVATE") {
			t.Errorf("the log has the line %s", line)
		}
	}
}

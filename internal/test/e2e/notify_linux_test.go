package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"cbq/internal/notify"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

const webhookSecret = "T000/B000/s3cr3t"

// inbox is a receiver of notices.
type inbox struct {
	URL      string
	status   atomic.Int32 // what it answers; with 0 it never does
	attempts atomic.Int32

	t      *testing.T
	mu     sync.Mutex
	bodies []string
}

func newInbox(t *testing.T) *inbox {
	in := &inbox{t: t}
	in.status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		status := int(in.status.Load())
		in.attempts.Add(1)
		if status == 0 {
			<-request.Context().Done()
			return
		}
		if status == http.StatusOK && request.Method == http.MethodPost && request.Header.Get("Content-Type") == "application/json" {
			in.mu.Lock()
			defer in.mu.Unlock()
			in.bodies = append(in.bodies, string(body))
		}
		w.Header().Set("Location", "/moved")
		w.WriteHeader(status)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	in.URL = server.URL + "/" + webhookSecret
	return in
}

func (in *inbox) all() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.bodies)
}

// await waits for so many notices of one event, and returns those of every event.
func (in *inbox) await(event string, count int) (notices []notify.Notice) {
	in.t.Helper()
	testkit.Eventually(in.t, fmt.Sprint(count, " of ", event), func() bool {
		return strings.Count(strings.Join(in.all(), ""), `"event":"`+event+`"`) >= count
	})
	if err := json.Unmarshal([]byte("["+strings.Join(in.all(), ",")+"]"), &notices); err != nil {
		in.t.Fatal(err)
	}
	return notices
}

func (in *inbox) wantNone(texts ...string) {
	in.t.Helper()
	wantNone(in.t, strings.Join(in.all(), ""), texts...)
}

func awaitFile(r *rig.Rig, name, text string) (content string) {
	r.T.Helper()
	testkit.Eventually(r.T, text+" in "+name, func() bool {
		read, _ := os.ReadFile(filepath.Join(r.Home, name))
		content = string(read)
		return strings.Contains(content, text)
	})
	return content
}

// With no browser, each job that reaches the head of the lane needs a person.
func TestNoticesOutliveWorkersAndReceivers(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	in, dead := newInbox(t), rig.Nowhere(t)+"/"+webhookSecret
	jobsTold := func(count int) (ids []string) {
		for _, n := range in.await(notify.NeedsYou, count) {
			ids = append(ids, fmt.Sprint(n.JobID, " ", n.Over))
		}
		return ids
	}
	stop := func(w *rig.Process) {
		w.Signal(syscall.SIGTERM)
		w.Wait()
	}
	hold := func() string { return r.Held(r.Enqueue("private"), tasks.CodeBrowserUnreachable).ID }

	untold := r.Worker()
	r.OK("cancel", hold())
	standing := hold()
	stop(untold)

	first := r.Worker("--notify", dead, "--notify", in.URL)
	jobsTold(1)
	standby := r.Worker("CBQ_NOTIFY=" + dead + " " + in.URL)
	in.status.Store(http.StatusFound)
	r.OK("cancel", standing)
	missed := hold()
	first.Await(first.Stderr, "connection refused")
	testkit.Eventually(t, "a refusal to be logged", func() bool { return strings.Contains(first.Stderr.String()+standby.Stderr.String(), "302 Found") })
	r.OK("cancel", missed)
	first.Kill()
	in.status.Store(http.StatusOK)
	r.ExpireLeases()
	jobsTold(2)
	last := hold()

	wantEqual(t, "notices", fmt.Sprint(jobsTold(3)), fmt.Sprint([]string{standing + " false", missed + " true", last + " false"}))
	in.wantNone("private")
	wantNone(t, first.Stderr.String()+standby.Stderr.String()+strings.Join(r.Redis.Client().Keys(r.Ctx, "*").Val(), " "), "s3cr3t")
}

func TestNoticesOfLimitsFailuresAndBatches(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick + "limit_backoff = '200ms'\n")
	taken := standin.NewGate() // a dialog that came before the turn would hold that job too, for a moment
	limited := standin.Reply{Steps: []standin.Step{standin.Wait(taken), standin.OpenDialog(standin.DialogRateLimit)}, Text: "Taken."}
	script(r, map[string]standin.Reply{"bad": {Error: "Something went wrong"}, "limited": limited})
	in, silent := newInbox(t), newInbox(t)
	silent.status.Store(0)
	const name = "a `touch ran` $(touch ran) <!channel> \\n"
	r.OK("enqueue", "--batch", name, "--file", r.WriteFile("rows.csv", "prompt\nbad\nlimited\nlast\n"))
	ids := batchJobIDs(r, name)
	install(r, "notify-send", `printf '%s|' "$@" >> shown`)
	command := install(r, "on notice", `cat >> input; printf '%s|%s|%s\n' $# "$CBQ_NOTICE_EVENT" "$CBQ_NOTICE_MESSAGE" >> variables`)
	w := r.Worker("--notify", silent.URL, "--notify", in.URL, "--notify", "desktop", "--notify-command", command, "--notify-text", "--order", "conversation")

	r.Accepted(ids[1])
	taken.Open()
	r.Held(ids[2], tasks.CodeUsageLimit)
	testkit.Eventually(t, "the limit to be met again", func() bool { return strings.Count(strings.Join(r.Events(ids[2]), " "), "job_held") > 2 })
	r.App.ClearDialog()
	notices := in.await(notify.BatchFinished, 1)
	wantEqual(t, "attempts on the receiver that never answers", silent.attempts.Load() > 0 && len(silent.all()) == 0, true)
	wantEqual(t, "notices", len(notices), 3)
	wantEqual(t, "first", fmt.Sprint(notices[0].Event, " ", notices[0].Code, " ", notices[0].Prompt), "needs_you APP_ERROR bad")
	wantContains(t, notices[0].Detail, "Something went wrong")
	wantEqual(t, "second", notices[1].Event == notify.LimitUntil && notices[1].Until.After(notices[1].Time.Add(-time.Minute)), true)
	wantEqual(t, "rows done", notices[2].Counts[tasks.StatusDone], 2)

	var slack struct{ Text string }
	r.Must(json.Unmarshal([]byte(in.all()[2]), &slack))
	wantContains(t, slack.Text, "&lt;!channel&gt;", "2 of 3 done, 1 failed")
	wantContains(t, awaitFile(r, "variables", "batch_finished"), "0|batch_finished|Batch "+name+" has finished")
	wantContains(t, awaitFile(r, "input", "batch_finished"), in.all()[2])
	wantContains(t, awaitFile(r, "shown", "has finished:"), "--|cbq has finished a batch|Batch a `touch ran` $(touch ran) &lt;!channel&gt; \\\\n has")
	if _, err := os.Stat(filepath.Join(r.Home, "ran")); err == nil {
		t.Fatal("the batch's name was run as a command")
	}

	// A failure that is skipped needs nobody, and a drain stays for its last notice.
	w.Signal(syscall.SIGTERM)
	w.Wait()
	r.OK("enqueue", "--file", r.WriteFile("more.csv", "prompt\nbad\nfine\n"))
	r.Run("worker", "--drain", "--skip-failed", "--notify", in.URL)
	later := strings.Join(in.all()[3:], "")
	wantContains(t, later, "Batch more has finished: 1 of 2 done, 1 skipped")
	wantNone(t, later, "needs_you")
}

func TestDaemonKeepsItsReceiversSecret(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	in, other := newInbox(t), newInbox(t)
	for _, bad := range [][]string{
		{"--notify", "hooks.example.invalid/" + webhookSecret}, {"--notify", "http://127.0.0.1:x/" + webhookSecret}, {"--notify", ""},
		{"--notify-command", "curl " + in.URL},
	} {
		for _, command := range []string{"worker", "start"} {
			said := r.Exits(2, append([]string{command}, bad...)...).Stderr
			wantContains(t, said, bad[0]+" takes")
			wantNone(t, said, "s3cr3t")
		}
	}

	r.Env["CBQ_CONFIG"] = r.WriteFile("config.toml", fmt.Sprintf("notify = [%q, %q]\n", in.URL, other.URL))
	t.Cleanup(func() { r.Must(r.Command("stop").Run()) })
	var daemon struct{ PID int }
	r.JSON(&daemon, "start")
	r.Enqueue("hello")
	in.await(notify.NeedsYou, 1)
	other.await(notify.NeedsYou, 1)
	wantContains(t, r.Exits(0, "start", "--notify", in.URL, "--notify", other.URL).Stderr, "running already")
	public := r.Exits(2, "start", "--notify", in.URL+"2", "--notify", other.URL).Stderr + r.OK("status", "--json")
	for _, path := range []string{fmt.Sprintf("/proc/%d/cmdline", daemon.PID), r.Home + "/data/running.json", r.Home + "/data/daemon.log"} {
		content, err := os.ReadFile(path)
		r.Must(err)
		public += string(content)
	}
	wantNone(t, public, "s3cr3t")
}

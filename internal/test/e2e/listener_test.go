package e2e

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"cbq/internal/server"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestListenerAdmitsOnlyItsOwner(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	l := listeningWorker(r, "--allow-host", "cbq.test")
	info, err := os.Stat(filepath.Join(r.Env["CBQ_DATA_DIR"], "token"))
	r.Must(err)
	wantEqual(t, "the token's mode", info.Mode().Perm(), 0o600)

	link := strings.TrimSpace(r.OK("dashboard", "--print"))
	wantEqual(t, "the link or the log holds the token", strings.Contains(link+l.Stderr.String(), l.token), false)
	page, header := l.want(http.StatusOK, "GET "+strings.TrimPrefix(link, l.url), "", "Authorization", "")
	wantEqual(t, "a cookie, which every port of the host would get", header.Get("Set-Cookie"), "")
	session := regexp.MustCompile(`name="cbq-session" content="(.+)"`).FindStringSubmatch(page)[1]
	form := []string{"Authorization", "", "Content-Type", "application/x-www-form-urlencoded"}
	l.want(http.StatusOK, "POST /signin", "token="+l.token, form...)
	l.want(http.StatusUnauthorized, "POST /signin", "token=wrong", form...)
	l.want(http.StatusUnauthorized, "GET /signin?pass=9999999999.00", "", "Authorization", "")

	for _, route := range []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /", "GET /assets/main.js", "GET /asynqmon/", "GET /asynqmon/queues/a.b"} {
		l.want(http.StatusOK, route, "", "Authorization", "")
		l.want(http.StatusForbidden, route, "", "Host", "other.test")
	}
	for _, route := range []string{"GET /asynqmon/api/queues", "GET /asynqmon/api%2Fqueues", "GET /api/v1/jobs", "POST /api/v1/skip-failed"} {
		l.want(http.StatusUnauthorized, route, "", "Authorization", "")
		l.want(http.StatusUnauthorized, route, "", "Authorization", "Bearer wrong")
		l.want(http.StatusForbidden, route, "", "Host", "other.test")
		for _, origin := range []string{"http://other.test", "http://127.0.0.1:1", "null"} {
			l.want(http.StatusForbidden, route, "", "Origin", origin, "Authorization", "", "Cbq-Session", session)
		}
		l.want(http.StatusOK, route, "", "Host", "cbq.test:8080", "Origin", "https://cbq.test:8080")
		_, header := l.want(http.StatusOK, route, "", "Origin", l.url, "Authorization", "", "Cbq-Session", session)
		wantContains(t, header.Get("Content-Security-Policy"), "script-src 'self'", "frame-ancestors 'none'")
	}
	var job struct {
		Attachments []tasks.File
		Pass        string `json:"file_pass"`
	}
	attach := []string{"--attach", r.WriteFile("notes.txt", "notes"), "--needs-approval", "read it"}
	id, other := r.Enqueue(attach...), r.Enqueue(attach...)
	l.api(&job, "GET /jobs/"+id, "")
	file := "/files/" + job.Attachments[0].SHA256
	for path, status := range map[string]int{"jobs/" + id + file: 200, "jobs/" + other + file: 401, "jobs/" + id: 401, "events": 401} {
		l.want(status, "GET /api/v1/"+path+"?pass="+job.Pass, "", "Authorization", "")
	}
	reply, _ := l.want(http.StatusRequestEntityTooLarge, "POST /api/v1/jobs", strings.Repeat(" ", 16<<20+1), "Expect", "100-continue")
	wantContains(t, reply, "16 MiB")

	r.Redis.Kill()
	l.want(http.StatusServiceUnavailable, "GET /readyz", "")
	l.want(http.StatusOK, "GET /healthz", "")
}

func TestListenerIsFoundWhileAWorkerServes(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	dir := r.Env["CBQ_DATA_DIR"]
	wantContains(t, r.Exits(1, "dashboard", "--print").Stderr, "cbq worker")
	r.Exits(2, "worker", "--listen", "nonsense")
	r.Exits(2, "worker", "--prometheus-url", "nonsense")

	first, standby := listeningWorker(r), listeningWorker(r)
	standby.want(http.StatusOK, "GET /readyz", "")
	r.Exits(2, "worker", "--listen", strings.TrimPrefix(first.url, "http://"))
	standby.Kill()
	testkit.Eventually(t, "the first worker to be named again", func() bool {
		found, _ := server.Find(r.Ctx, dir)
		return found == server.Listener{URL: first.url, PID: first.PID()}
	})
	first.Signal(syscall.SIGTERM)
	wantEqual(t, "exit code", first.Wait().Code, 0)
	_, err := os.Stat(filepath.Join(dir, "listener.json"))
	wantEqual(t, "listener.json is gone", errors.Is(err, fs.ErrNotExist), true)

	r.Must(os.Chmod(filepath.Join(dir, "token"), 0o644))
	wantContains(t, r.Exits(1, "worker", "--listen", "127.0.0.1:0").Stderr, "chmod 600")
}

package e2e

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cbq/internal/testkit"
	"cbq/internal/testkit/rig"
	"cbq/internal/web"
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
	_, header := l.want(http.StatusSeeOther, "GET "+strings.TrimPrefix(link, l.url), "", "Authorization", "")
	wantContains(t, header.Get("Set-Cookie"), "HttpOnly", "SameSite")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	form := []string{"Authorization", "", "Content-Type", "application/x-www-form-urlencoded"}
	l.want(http.StatusSeeOther, "POST /signin", "token="+l.token, form...)
	l.want(http.StatusUnauthorized, "POST /signin", "token=wrong", form...)
	l.want(http.StatusUnauthorized, "GET /signin?pass=9999999999.00", "", "Authorization", "")

	for _, route := range []string{"GET /healthz", "GET /readyz", "GET /metrics"} {
		l.want(http.StatusOK, route, "", "Authorization", "")
		l.want(http.StatusForbidden, route, "", "Host", "other.test")
	}
	for _, route := range []string{"GET /", "GET /assets/main.js", "GET /asynqmon/", "GET /asynqmon/api/queues", "GET /api/v1/jobs", "POST /api/v1/skip-failed"} {
		l.want(http.StatusUnauthorized, route, "", "Authorization", "")
		l.want(http.StatusUnauthorized, route, "", "Authorization", "Bearer wrong")
		l.want(http.StatusForbidden, route, "", "Host", "other.test")
		for _, origin := range []string{"http://other.test", "http://127.0.0.1:1", "null"} {
			l.want(http.StatusForbidden, route, "", "Origin", origin, "Authorization", "", "Cookie", cookie)
		}
		l.want(http.StatusOK, route, "", "Host", "cbq.test:8080", "Origin", "https://cbq.test:8080")
		_, header := l.want(http.StatusOK, route, "", "Origin", l.url, "Authorization", "", "Cookie", cookie)
		wantContains(t, header.Get("Content-Security-Policy"), "script-src 'self'", "frame-ancestors 'none'")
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
		found, _ := web.Find(r.Ctx, dir)
		return found == web.Listener{URL: first.url, PID: first.PID()}
	})
	first.Signal(syscall.SIGTERM)
	wantEqual(t, "exit code", first.Wait().Code, 0)
	_, err := os.Stat(filepath.Join(dir, "listener.json"))
	wantEqual(t, "listener.json is gone", errors.Is(err, fs.ErrNotExist), true)

	r.Must(os.Chmod(filepath.Join(dir, "token"), 0o644))
	wantContains(t, r.Exits(1, "worker", "--listen", "127.0.0.1:0").Stderr, "chmod 600")
}

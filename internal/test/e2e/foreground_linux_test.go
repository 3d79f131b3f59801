package e2e

import (
	"encoding/json"
	"os"
	"syscall"
	"testing"

	"cbq/browser"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// The exit code is all that systemd goes by.
func TestBrowserInTheForeground(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	useOfflineBrowser(r)
	run := func() *rig.Process { return r.Start("browser", "--foreground", "--headless", "--json") }
	opened := func(p *rig.Process) int {
		t.Helper()
		p.Await(p.Stdout, "}")
		var report struct{ PID int }
		r.Must(json.Unmarshal([]byte(p.Stdout.String()), &report))
		r.Must(browser.Ping(r.Ctx, r.Env["CHATBOT_CDP_URL"]))
		if report.PID <= 0 {
			t.Fatalf("no process id in %s", p.Stdout)
		}
		return report.PID
	}

	t.Cleanup(func() {
		testkit.Eventually(t, "the profile to be removed", func() bool { return os.RemoveAll(r.Env["CBQ_DATA_DIR"]) == nil })
	})

	first := run()
	pid := opened(first)
	second := run()
	second.Await(second.Stderr, "already open")
	r.Must(syscall.Kill(-pid, syscall.SIGKILL))
	crashed := first.Wait()
	wantEqual(t, "exit code after a crash", crashed.Code, 1)
	wantContains(t, crashed.Stderr, "killed")

	opened(second)
	second.Signal(syscall.SIGTERM)
	wantEqual(t, "exit code when stopped", second.Wait().Code, 0)
	testkit.Eventually(t, "the browser to close with the command", func() bool { return browser.Ping(r.Ctx, r.Env["CHATBOT_CDP_URL"]) != nil })
}

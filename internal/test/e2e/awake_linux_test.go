package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// install puts a shell script first on the PATH of later commands.
func install(r *rig.Rig, name, script string) string {
	path := r.WriteFile(name, "#!/bin/sh\n"+script+"\n")
	r.Must(os.Chmod(path, 0o700))
	r.Env["PATH"] = r.Home + ":" + r.Env["PATH"]
	return path
}

func TestMachineStaysAwakeOnlyWhileJobsAreDue(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	// Like the real one, it has a lock for as long as its command runs.
	install(r, "systemd-inhibit", `echo "$@" >> "$HOME/calls"; shift 4; exec flock "$HOME/inhibited" "$@"`)
	await := func(what string, want bool) {
		t.Helper()
		testkit.Eventually(t, what, func() bool {
			lock := flock.New(filepath.Join(r.Home, "inhibited"))
			defer lock.Close()
			free, err := lock.TryLock()
			r.Must(err)
			return free != want
		})
	}
	worker := r.Worker("--allow-sleep=false")
	r.Enqueue("--after", "1h", "not due")
	id := r.Enqueue("due")
	await("a due job to keep the machine awake", true)
	r.OK("pause")
	await("a paused lane to let it sleep", false)
	r.OK("resume")
	await("a resumed lane to keep it awake", true)
	r.OK("cancel", id)
	await("a lane with nothing due to let it sleep", false)
	r.Enqueue("due again")
	await("another job to keep it awake", true)
	worker.Signal(os.Kill)
	await("the hold to end with a killed worker", false)

	calls, err := os.ReadFile(filepath.Join(r.Home, "calls"))
	r.Must(err)
	wantEqual(t, "calls", string(calls), strings.Repeat("--what=sleep --mode=block --who=cbq --why=Jobs are due cat\n", 3))
}

func TestWorkerSaysThatItCannotKeepTheMachineAwake(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Enqueue("due")
	// The real program, with a bus that is not there.
	worker := r.Worker("DBUS_SYSTEM_BUS_ADDRESS=unix:path="+filepath.Join(r.Home, "no-bus"), "--allow-sleep=false")
	worker.Await(worker.Stderr, "cannot keep the machine awake")
	wantContains(t, worker.Stderr.String(), "systemd-inhibit ended", "bus")
	standby := r.Worker("PATH="+r.Home, "--allow-sleep=false")
	standby.Await(standby.Stderr, "executable file not found")
}

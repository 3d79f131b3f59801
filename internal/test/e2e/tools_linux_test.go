package e2e

import (
	"syscall"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestCommitReadsTheToolBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Tools: standin.ToolOptions{Chips: true}})
	id, worker := use(r, tasks.ToolSearch, "", "tides"), r.Worker("CBQ_FREEZE_AT=before:page-commit")
	worker.Await(worker.Stderr, "crashpoint: frozen")
	var gone bool
	r.Must(r.Browser.Eval(r.Tab(), `(document.querySelector('[aria-label="Remove Web search"]').click(), true)`, &gone))
	worker.Signal(syscall.SIGCONT)
	wantEqual(t, "the first round", r.Done(id).Rounds[0].State, tasks.RoundAborted)
	wantTools(r, "tides+search")
}

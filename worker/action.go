package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/pagetask"
	"cbq/worker/internal/rescue"
	"cbq/worker/internal/run"
)

// handler carries out a recovery, sync or page job.
type handler struct {
	do      func(context.Context, *run.Run) (any, error)
	anytime bool // it also works in the middle of another job's run
}

var handlers = map[string]handler{}

func init() {
	handle(tasks.RecoverQueue, rescue.RecoverQueue, true)
	handle(tasks.RecoverInterrupted, rescue.RecoverInterrupted, false)
	handle(tasks.FinishBranch, rescue.FinishBranch, false)
	handle(tasks.ResolveNotSent, rescue.ResolveNotSent, false)
	handle(tasks.Sync, pagetask.Sync, false)
	handle(tasks.ListModels, pagetask.ListModels, false)
	handle(tasks.ListTools, pagetask.ListTools, false)
	handle(tasks.SelectModel, pagetask.SelectModel, false)
	handle(tasks.Archive, pagetask.Archive, false)
	handle(tasks.PageRead, pagetask.Read, true)
	handle(tasks.PageWitnesses, pagetask.Witnesses, true)
	handle(tasks.PageArtifacts, pagetask.Artifacts, true)
	handle(tasks.PageSearch, pagetask.Search, true)
	handle(tasks.PageStop, pagetask.Stop, true)
	handle(tasks.PageDismiss, pagetask.Dismiss, true)
}

func handle[A, R any](action tasks.Action[A, R], do func(context.Context, *run.Run, A) (R, error), anytime bool) {
	handlers[action.Name] = handler{anytime: anytime, do: func(ctx context.Context, r *run.Run) (any, error) {
		var args A
		if len(r.Job.Args) > 0 && json.Unmarshal(r.Job.Args, &args) != nil {
			return nil, hold.New(tasks.CodeTaskUnsupported, "This worker cannot read the arguments of the task %q. Upgrade it.", r.Job.Action)
		}
		return do(ctx, r, args)
	}}
}

// perform carries out a job that is not a prompt.
func perform(ctx context.Context, r *run.Run) error {
	return r.Complete(ctx, func() (any, error) {
		h, known := handlers[r.Job.Action]
		switch {
		case !known:
			return nil, hold.New(tasks.CodeTaskUnsupported, "This worker does not know the task %q. Upgrade it.", r.Job.Action)
		case r.Busy != nil && !h.anytime:
			return nil, hold.LaneBusy(r.Busy.Job)
		}
		result, err := h.do(ctx, r)
		if err == nil && r.Busy == nil { // a command that serves its own job exits as soon as that is done
			err = r.Tabs.CloseScratch(ctx)
		}
		return result, err
	})
}

// serveControlJobs runs the control jobs that wait, which go ahead of the lane's other jobs. busy, if set, is the
// run that they interrupt, and which keeps its tab.
func (s *laneSession) serveControlJobs(ctx context.Context, busy *run.Run) error {
	for {
		next, err := s.Ledger.NextControl(ctx, s.Lane)
		if s.lane.only != "" && busy == nil && next != nil {
			next, err = s.Ledger.Peek(ctx, s.lane.only)
		}
		if err != nil || next == nil || !next.Control || next.Over() {
			return err
		}
		if busy != nil && !handlers[next.Action].anytime && (busy.Job.OpenRound() == nil || busy.Held() && !busy.Job.Followed()) {
			return nil // that run will soon be over, and this job is next
		}
		state, err := s.Ledger.Lane(ctx, s.Lane)
		if err != nil {
			return err
		}
		r, err := s.Begin(ctx, next.ID, state)
		if err != nil {
			return err
		}
		r.Busy = busy
		if err := r.Conclude(ctx, perform(ctx, r)); err != nil && !errors.Is(err, ledger.ErrRefused) {
			s.faults.jobID = next.ID
			return fmt.Errorf("%s: %w", next.Action, err)
		}
	}
}

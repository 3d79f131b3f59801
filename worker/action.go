package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// action is what a recovery, sync or page job does.
type action struct {
	// do carries the action out, and returns the job's result.
	do func(r *run, ctx context.Context) (any, error)
	// during, if set, answers a control job that arrives while another job's run has the tab.
	during func(r *run, ctx context.Context, busy *run) (any, error)
}

// actionFor returns the action with this name. Names are stored in jobs, so they never change.
func actionFor(name string) action {
	switch name {
	case "recover-queue":
		return action{(*run).recoverQueue, (*run).reportRunning}
	case "recover-interrupted":
		return action{do: (*run).recoverInterrupted}
	case "sync":
		return action{do: (*run).sync}
	case "models":
		return action{do: (*run).listModels}
	case "finish-branch":
		return action{do: (*run).finishBranch}
	case "page-read":
		return anytime((*run).pageRead)
	case "page-artifacts":
		return anytime((*run).pageArtifacts)
	case "page-search":
		return anytime((*run).pageSearch)
	case "page-stop":
		return anytime((*run).pageStop)
	case "page-dismiss-blocker":
		return anytime((*run).pageDismiss)
	case "resolve-not-sent":
		return action{do: (*run).resolveNotSent}
	}
	return action{do: func(*run, context.Context) (any, error) {
		return nil, holdf(tasks.CodeTaskUnsupported, "This worker does not know the task %q. Upgrade it.", name)
	}}
}

// perform carries out a job that is not a prompt.
func (r *run) perform(ctx context.Context) error {
	return r.complete(ctx, func() (any, error) {
		result, err := actionFor(r.job.Action).do(r, ctx)
		if err == nil { // a command that serves its own job exits as soon as that is done
			err = r.closeOwnTab(ctx)
		}
		return result, err
	})
}

func (r *run) complete(ctx context.Context, do func() (any, error)) error {
	if !r.held() {
		if err := r.ledger.Start(ctx, r.job); err != nil {
			return err
		}
	}
	result, err := do()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return r.ledger.Complete(ctx, r.job, encoded)
}

// arguments decodes the arguments of the run's action.
func arguments[T any](r *run) (args T, err error) {
	if len(r.job.Args) > 0 && json.Unmarshal(r.job.Args, &args) != nil {
		err = holdf(tasks.CodeTaskUnsupported, "This worker cannot read the arguments of the task %q. Upgrade it.", r.job.Action)
	}
	return args, err
}

// nextControl begins a run of the lane's oldest control job, or of the only one that is wanted. It
// returns nil if there is none.
func (t *term) nextControl(ctx context.Context, only string) (*run, error) {
	next, err := t.ledger.NextControl(ctx, t.spec.Name)
	if only != "" && next != nil {
		next, err = t.ledger.Peek(ctx, only)
	}
	if err != nil || next == nil || !next.Control || next.Over() {
		return nil, err
	}
	state, err := t.ledger.Lane(ctx, t.spec.Name)
	if err != nil {
		return nil, err
	}
	return t.begin(ctx, next.ID, state)
}

// serveControl runs the control jobs that wait, which go ahead of the lane's other jobs.
func (t *term) serveControl(ctx context.Context, upkeep bool) error {
	for t.cue != nil || t.only != "" || upkeep {
		r, err := t.nextControl(ctx, t.only)
		if r == nil || err != nil {
			return err
		}
		if err := r.conclude(ctx, r.perform(ctx)); err != nil {
			return fmt.Errorf("%s: %w", r.job.Action, err)
		}
	}
	return nil
}

// interject answers the control jobs that arrive in the middle of a run, which keeps its tab.
func (r *run) interject(ctx context.Context) error {
	for {
		guest, err := r.nextControl(ctx, "")
		if guest == nil || err != nil {
			return err
		}
		during := actionFor(guest.job.Action).during
		if during == nil && r.job.OpenRound() == nil || during == nil && r.held() && !r.job.Followed() {
			return nil // this run will soon be over, and the guest is next
		}
		err = guest.complete(ctx, func() (any, error) {
			if during == nil {
				return nil, laneBusy(r.job)
			}
			return during(guest, ctx, r)
		})
		if h := asHold(err); h != nil {
			err = guest.record(ctx, h.Hold)
		}
		if err != nil && !errors.Is(err, ledger.ErrRefused) && !errors.Is(err, errWithdrawn) {
			return err
		}
		if r.only != "" && guest.job.Over() {
			r.ledger.Withdraw(guest.job)
		}
	}
}

func laneBusy(job *ledger.Record) *hold {
	return holdf(tasks.CodeBrowserLaneBusy, "Job %s is using the tab, and its round is not settled. Nothing was touched.", job.ID)
}

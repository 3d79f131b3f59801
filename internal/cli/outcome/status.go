package outcome

import (
	"context"
	"errors"
	"fmt"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// PrintAdded prints the id of a job that was just queued.
func PrintAdded(a *app.App, job tasks.Job) error {
	return a.Show(job, "%s\n", job.ID)
}

// ExplainUnknown prints the id of a job that may or may not have been added.
func ExplainUnknown(a *app.App, job tasks.Job, err error) error {
	if !errors.Is(err, enqueue.ErrUnknownOutcome) {
		return err
	}
	return errors.Join(PrintAdded(a, job), fmt.Errorf("%w. Once Redis is back, run: cbq job %s", err, job.ID))
}

// PrintStatus prints a job's id and status.
func PrintStatus(ctx context.Context, a *app.App, id string) error {
	job, err := a.Client.Job(ctx, id)
	if job.OutOfOrder && !job.Status.Ended() {
		a.Notef("warning: job %s: %s", job.ID, inspect.OutOfOrderNote)
	}
	if err != nil {
		return err
	}
	return a.Show(job, "%s %s\n", job.ID, job.Status)
}

// NoteHold says what holds a lane, and what to do about it.
func NoteHold(a *app.App, job tasks.Job) {
	a.Notef("Lane %s is held by job %s, %s (%s): %s\n%s\nnext: %s", job.Lane, job.ID, job.Status, job.Code, job.Message, MustAct(job), job.Next)
}

// MustAct says in a sentence whether a hold needs a person.
func MustAct(job tasks.Job) string {
	switch {
	case job.MustAct:
		return "You must act."
	case job.Status != tasks.StatusWaiting:
		return ""
	case job.ResumeAt != nil:
		return "You need not act: it goes on by itself at " + app.LocalTime(*job.ResumeAt) + "."
	}
	return "You need not act: it goes on by itself."
}

// WarnIfUnserved says so if a job that was just queued will not start by itself.
func WarnIfUnserved(ctx context.Context, a *app.App, job tasks.Job) {
	if job.Status == tasks.StatusSkipped {
		a.Notef("warning: job %s is skipped (%s): %s", job.ID, job.Code, job.Message)
	}
	if job.Status.Ended() {
		return
	}
	noteIfHeldBack(ctx, a, job)
	if worker, err := a.View.Worker(ctx, job.Lane); err == nil && worker == "" {
		a.Notef("warning: no worker serves lane %q, so job %s waits until one does: %s", job.Lane, job.ID, app.WorkerCommandFor(job.Lane))
	}
}

// noteIfHeldBack says why a job that was just enqueued will not start though a worker is free.
func noteIfHeldBack(ctx context.Context, a *app.App, job tasks.Job) {
	if job.Status == tasks.StatusAwaitingApproval {
		a.Notef("Job %s is not sent until somebody runs: cbq approve %[1]s", job.ID)
	}
	if lane, err := a.View.Lane(ctx, job.Lane); err == nil && lane.Paused {
		a.Notef("warning: lane %q is paused, so job %s waits for: cbq resume --lane %[1]s", job.Lane, job.ID)
	}
}

// DescribeBranch is a branch's lineage in one line.
func DescribeBranch(branch *tasks.Branch) string {
	text := fmt.Sprintf("%s %s, from %s", branch.ID, branch.State, branch.ParentID)
	if branch.ChildID != "" {
		text += " to " + branch.ChildID
	}
	return text
}

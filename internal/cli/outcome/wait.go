// Package outcome prints what became of a job: its status, its answer and its artifacts.
package outcome

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

// WaitOptions are the flags of a command that waits for a job.
type WaitOptions struct {
	Timeout, Grace time.Duration
}

// Register adds the options as flags.
func (o *WaitOptions) Register(flags *pflag.FlagSet) {
	flags.DurationVar(&o.Timeout, "wait-timeout", 0, "stop waiting after this long, with exit code 5; the job goes on")
	app.RegisterHoldGrace(flags, &o.Grace)
}

// Waiting shapes a wait that starts now, and that tells of holds and outages.
func Waiting(a *app.App, o *WaitOptions) enqueue.WaitOptions {
	opts := enqueue.WaitOptions{
		HoldGrace: o.Grace,
		OnChange: func(job tasks.Job) {
			if job.Status.Holds() && job.FinishedAt == nil && (job.Status == tasks.StatusWaiting || time.Since(*job.HeldAt) < o.Grace) {
				a.Notef("job %s %s (%s): %s %s", job.ID, job.Status, job.Code, job.Message, MustAct(job))
			}
		},
		OnOutage: func(err error) { a.Notef("Redis is away; still waiting: %v", err) },
	}
	if o.Timeout != 0 {
		opts.Deadline = time.Now().Add(o.Timeout)
	}
	return opts
}

// Print prints what a wait gave, and passes its error on. Only a whole answer reaches stdout as text.
func Print(ctx context.Context, a *app.App, job tasks.Job, err error) error {
	_, notDone := errors.AsType[*enqueue.NotDoneError](err)
	if err == nil {
		NoteModel(a, job)
	}
	switch {
	case err != nil && !notDone:
		NoteInterruption(ctx, a, job)
		return err
	case err == nil && job.Kind == tasks.KindPrompt:
		return printDone(ctx, a, job)
	case a.JSON:
		return errors.Join(err, a.WriteJSON(job))
	case notDone:
		return err
	case job.Incident != nil:
		return a.WriteText(recoveryOutcome(job))
	}
	return a.WriteText(string(job.Result))
}

// NoteInterruption says, after Ctrl-C, that the job goes on.
func NoteInterruption(ctx context.Context, a *app.App, job tasks.Job) {
	if ctx.Err() != nil && job.ID != "" {
		a.Notef("The job goes on: cbq wait %s  (or: cbq cancel %[1]s)", job.ID)
	}
}

// NoteModel says when a done job's model was not just the one asked for.
func NoteModel(a *app.App, job tasks.Job) {
	if job.EffortFallback {
		a.Notef("note: %q is not on offer, so job %s used %s.", job.ModelRequested, job.ID, job.ModelSelected)
	}
	if job.ModelMismatch {
		a.Notef("note: job %s selected %s, but %s answered.", job.ID, job.ModelSelected, job.ModelObserved)
	}
}

// recoveryOutcome is what a finished job with an incident prints.
func recoveryOutcome(job tasks.Job) string {
	switch {
	case job.Answer != "":
		return job.Answer
	case job.Incident.Branch != nil:
		return job.Incident.Branch.ChildID
	}
	return "The conversation's last turn has not failed, so nothing was done."
}

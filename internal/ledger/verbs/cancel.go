package verbs

import (
	"context"
	"errors"
	"slices"

	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Cancel withdraws a job. A worker that is following its answer sees that, and presses Stop.
func Cancel(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbCancel, id, cancel)
}

// CancelQueued cancels, in this order and a page in each step, those of the jobs that have no round and are not over.
// It returns their ids, even with an error.
func CancelQueued(ctx context.Context, l *ledger.Ledger, ids []string) (map[string]bool, error) {
	cancelled := make(map[string]bool, len(ids))
	return cancelled, step.InOrder(slices.Chunk(ids, ledger.PageSize), func(page []string, before func() error) error {
		var some []string
		err := l.Step(ctx, "cancel", func(t *ledger.Tx) error {
			t.Awaits, some = before, nil
			jobs, err := t.LoadJobs(page)
			err = errors.Join(err, t.PrepareEnding(jobs))
			for i := 0; i < len(jobs) && err == nil; i++ {
				if job := jobs[i]; job.OpenRound() == nil && !job.Over() {
					some, err = append(some, job.ID), applyVerb(t, tasks.VerbCancel, job, cancel)
				}
			}
			return err
		})
		for i := 0; i < len(some) && err == nil; i++ {
			cancelled[some[i]] = true
		}
		return err
	})
}

func cancel(t *ledger.Tx, job *ledger.Record) error {
	message := "Cancelled by a person before it was sent."
	if job.Sent() {
		message = "Cancelled by a person after it was sent."
	}
	return t.Withdraw(job, tasks.CodeCancelled, message, "job_cancelled")
}

// KeepCancelledText stores what there was of an answer when its job was cancelled.
func KeepCancelledText(ctx context.Context, l *ledger.Ledger, r *ledger.Record, partial string) error {
	return l.OnJob(ctx, "partial", r, func(t *ledger.Tx, job *ledger.Record) error {
		if job.Status != tasks.StatusCancelled {
			return nil
		}
		if partial != "" {
			t.TextsOf(job.ID).Partial = partial
		}
		t.Journal(job, "answer_stopped", "")
		return nil
	})
}

// CancelOneOff cancels a one-off prompt in whatever state it is. Nobody will ask for it again, so nobody need
// settle whether it was sent.
func CancelOneOff(ctx context.Context, l *ledger.Ledger, id string) error {
	return l.Step(ctx, "cancel", func(t *ledger.Tx) error {
		job, err := t.Job(id)
		switch {
		case err != nil:
			return err
		case !job.Urgent || job.Kind != tasks.KindPrompt:
			return ledger.Refuse("job %s is no one-off prompt", id)
		case job.Over():
			return nil
		case job.Sent() && ledger.Unproved(job.OpenRound()):
			return t.End(job, tasks.CodeCancelled, "Cancelled by the command that sent it. Its prompt may have been sent.", "job_cancelled")
		}
		return cancel(t, job)
	})
}

package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"cbq/internal/ledger/step"
	"cbq/tasks"
)

const (
	eventAnswerStopped = "answer_stopped"
	// stopLimit is how long a person waits for a worker to hand in the text of a job that they cancelled.
	stopLimit = 2 * time.Second
)

// Cancel withdraws a job. A worker that is following its answer sees that, and presses Stop.
func (l *Ledger) Cancel(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbCancel, id, (*tx).cancel)
}

// CancelQueued cancels, in this order and a page in each step, those of the jobs that have no round and are not over.
// It returns their ids, even with an error.
func (l *Ledger) CancelQueued(ctx context.Context, ids []string) (map[string]bool, error) {
	cancelled := make(map[string]bool, len(ids))
	return cancelled, step.InOrder(slices.Chunk(ids, pageSize), func(page []string, before func() error) error {
		var some []string
		err := l.step(ctx, "cancel", func(t *tx) error {
			t.awaits, some = before, nil
			jobs, err := t.loadJobs(page)
			err = errors.Join(err, t.prepareEnding(jobs))
			for i := 0; i < len(jobs) && err == nil; i++ {
				if job := jobs[i]; job.OpenRound() == nil && !job.Over() {
					some, err = append(some, job.ID), t.verb(tasks.VerbCancel, job, (*tx).cancel)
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

func (t *tx) cancel(job *Record) error {
	message := "Cancelled by a person before it was sent."
	if job.Sent() {
		message = "Cancelled by a person after it was sent."
	}
	return t.withdraw(job, tasks.CodeCancelled, message, "job_cancelled")
}

// KeepCancelledText stores what there was of an answer when its job was cancelled.
func (l *Ledger) KeepCancelledText(ctx context.Context, r *Record, partial string) error {
	return l.onJob(ctx, "partial", r, func(t *tx, job *Record) error {
		if job.Status != tasks.StatusCancelled {
			return nil
		}
		if partial != "" {
			t.textsOf(job.ID).Partial = partial
		}
		t.journal(job, eventAnswerStopped, "")
		return nil
	})
}

// AwaitCancelledText waits briefly for KeepCancelledText, if a worker was following the job as it stood before
// it was cancelled.
func (l *Ledger) AwaitCancelledText(ctx context.Context, was *Record) {
	if round := was.OpenRound(); round == nil || round.State == tasks.RoundPrepared || was.Status.NeedsPerson() || was.Limit.Active {
		return
	}
	if worker, _ := l.Worker(ctx, was.Lane); worker == "" {
		return
	}
	ctx, stop := context.WithTimeout(ctx, stopLimit)
	defer stop()
	for changed := l.Watch(ctx, was.Lane); ; {
		job, err := l.Peek(ctx, was.ID)
		if err != nil || len(job.Events) == 0 || job.Events[len(job.Events)-1].Type != "job_cancelled" {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

package ledger

import (
	"context"
	"errors"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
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

// CancelQueued cancels, in one step and in this order, those of the jobs that have no round and are not over. It
// returns their ids.
func (l *Ledger) CancelQueued(ctx context.Context, ids []string) (cancelled []string, err error) {
	err = l.step(ctx, "cancel", func(t *tx) error {
		cancelled = nil
		jobs, err := t.loadJobs(ids)
		err = errors.Join(err, t.prepareEnding(jobs))
		for i := 0; i < len(jobs) && err == nil; i++ {
			if job := jobs[i]; job.OpenRound() == nil && !job.Over() {
				cancelled, err = append(cancelled, job.ID), t.verb(tasks.VerbCancel, job, (*tx).cancel)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return cancelled, nil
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
			t.Write("HSET", keys.Job(job.ID), "partial", partial)
		}
		t.journal(job, eventAnswerStopped, "")
		t.changedLanes[job.Lane] = true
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
		latest, err := packed.List[tasks.Event](l.rdb.LRange(ctx, keys.JobJournal(was.ID), -1, -1).Result())
		if err != nil || len(latest) == 0 || latest[0].Type != "job_cancelled" {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

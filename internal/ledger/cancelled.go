package ledger

import (
	"context"
	"time"

	"cbq/internal/keys"
	"cbq/tasks"
)

const (
	eventAnswerStopped = "answer_stopped"
	// stopLimit is how long a person waits for a worker to hand in the text of a job that they cancelled.
	stopLimit = 2 * time.Second
)

// KeepCancelledText stores what there was of an answer when its job was cancelled.
func (l *Ledger) KeepCancelledText(ctx context.Context, r *Record, partial string) error {
	return l.onJob(ctx, "partial", r, func(t *tx, job *Record) error {
		if job.Status != tasks.StatusCancelled {
			return nil
		}
		if partial != "" {
			t.write("HSET", keys.Job(job.ID), "partial", partial)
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
		latest, err := readList[tasks.Event](ctx, l, keys.JobJournal(was.ID), -1)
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

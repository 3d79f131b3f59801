package inspect

import (
	"context"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// stopLimit is how long a person waits for a worker to hand in the text of a job that they cancelled.
const stopLimit = 2 * time.Second

// AwaitCancelledText waits briefly for that text, if a worker was following the job as it stood before
// it was cancelled.
func (l View) AwaitCancelledText(ctx context.Context, was *ledger.Record) {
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

// IncidentJob reads the job that a job's, an incident's or a branch's id stands for.
func (l View) IncidentJob(ctx context.Context, id string) (*ledger.Record, error) {
	if job := l.Redis.HGet(ctx, keys.Incident(id), "job").Val(); job != "" {
		id = job
	}
	return l.Peek(ctx, id)
}

// Resolvable reads a job if a verdict may be given on it.
func (l View) Resolvable(ctx context.Context, id string) (*ledger.Record, error) {
	job, err := l.Peek(ctx, id)
	if err != nil {
		return nil, err
	}
	return job, ledger.Permit(tasks.VerbResolve, job)
}

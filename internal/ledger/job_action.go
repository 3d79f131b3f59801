package ledger

import (
	"context"
	"encoding/json"

	"cbq/tasks"
)

// Start marks as running a job that carries out an action instead of sending a prompt.
func (l *Ledger) Start(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "start", r, func(t *tx, job *Record) error {
		if job.Status == tasks.StatusRunning {
			return nil
		}
		return t.move(job, tasks.StatusRunning, "", "", "job_started")
	})
}

// Complete ends such a job with its result.
func (l *Ledger) Complete(ctx context.Context, r *Record, result json.RawMessage) error {
	return l.onJob(ctx, "complete", r, func(t *tx, job *Record) error {
		job.Result, job.Evidence = result, drafts(job.Evidence)
		return t.move(job, tasks.StatusDone, "", "", "job_done")
	})
}

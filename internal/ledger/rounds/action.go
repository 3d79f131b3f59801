package rounds

import (
	"context"
	"encoding/json"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// Start marks as running a job that carries out an action instead of sending a prompt.
func Start(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	return l.OnJob(ctx, "start", r, func(t *ledger.Tx, job *ledger.Record) error {
		if job.Status == tasks.StatusRunning {
			return nil
		}
		return t.Move(job, tasks.StatusRunning, "", "", "job_started")
	})
}

// Complete ends such a job with its result.
func Complete(ctx context.Context, l *ledger.Ledger, r *ledger.Record, result json.RawMessage) error {
	return l.OnJob(ctx, "complete", r, func(t *ledger.Tx, job *ledger.Record) error {
		job.Result, job.Evidence = result, ledger.Drafts(job.Evidence)
		return t.Move(job, tasks.StatusDone, "", "", "job_done")
	})
}

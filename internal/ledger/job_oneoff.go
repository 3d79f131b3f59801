package ledger

import (
	"context"

	"cbq/tasks"
)

// CancelOneOff cancels a one-off prompt in whatever state it is. Nobody will ask for it again, so nobody need
// settle whether it was sent.
func (l *Ledger) CancelOneOff(ctx context.Context, id string) error {
	return l.step(ctx, "cancel", func(t *tx) error {
		job, err := t.job(id)
		switch {
		case err != nil:
			return err
		case !job.Urgent || job.Kind != tasks.KindPrompt:
			return refuse("job %s is no one-off prompt", id)
		case job.Over():
			return nil
		case job.Sent() && unproved(job.OpenRound()):
			return t.end(job, tasks.CodeCancelled, "Cancelled by the command that sent it. Its prompt may have been sent.", "job_cancelled")
		}
		return t.cancel(job)
	})
}

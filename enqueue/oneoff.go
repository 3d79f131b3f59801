package enqueue

import (
	"context"

	"cbq/internal/ledger/verbs"
	"cbq/tasks"
)

// EnqueueOneOff is EnqueueInline for a prompt that somebody is waiting to see the fate of, such as a self-test's. It goes
// ahead of the lane's jobs, even on a paused lane. Where another job would be held unsent, it fails, and it cannot be retried.
func (c *Client) EnqueueOneOff(ctx context.Context, req Request, files []InlineFile) (tasks.Job, error) {
	if req.Pool != "" || req.NeedsApproval || !req.NotBefore.IsZero() {
		return tasks.Job{}, refusef("a one-off prompt is sent at once: it takes no pool, approval or time")
	}
	spec, err := c.specWithFiles(ctx, req, files)
	if err != nil {
		return tasks.Job{}, err
	}
	spec.Urgent = true
	return c.add(ctx, spec)
}

// CancelOneOff ends such a prompt unless it is over, even if nobody knows whether it was sent.
func (c *Client) CancelOneOff(ctx context.Context, id string) error {
	return verbs.CancelOneOff(ctx, c.ledger, id)
}

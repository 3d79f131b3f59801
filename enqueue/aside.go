package enqueue

import (
	"context"
	"slices"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// Park sets aside a job whose prompt has not reached the page. Later jobs of its conversation wait for it,
// and all others go past.
func (c *Client) Park(ctx context.Context, id string) error { return c.ledger.Park(ctx, id) }

// Unpark puts a parked job back in its place.
func (c *Client) Unpark(ctx context.Context, id string) error { return c.ledger.Unpark(ctx, id) }

// Approve releases a job that was enqueued with NeedsApproval.
func (c *Client) Approve(ctx context.Context, id string) error { return c.ledger.Approve(ctx, id) }

// ApproveText is Approve for the text that was read: it is refused unless the job's PromptSHA256 is still this one.
func (c *Client) ApproveText(ctx context.Context, id, promptSHA256 string) error {
	job, err := c.ledger.Peek(ctx, id)
	if err != nil {
		return err
	}
	if job.PromptSHA256 != promptSHA256 {
		return refusef("the prompt of job %s is not the text with that hash, so it was not approved. Read it again: cbq job %[1]s", id)
	}
	return c.ledger.Approve(ledger.IfUnchanged(ctx, id, job.UpdatedAt), id)
}

// Amend replaces the prompt of a job that has never been sent. The job keeps its place, its status, and the
// old text in its Amendments.
func (c *Client) Amend(ctx context.Context, id, prompt string) error {
	prompt, err := cleanPrompt(prompt)
	if err != nil {
		return err
	}
	return c.ledger.Amend(ctx, id, prompt)
}

// Pause stops a lane from starting jobs. An answer that is being written is still collected.
func (c *Client) Pause(ctx context.Context, lane string) error { return c.setPaused(ctx, lane, true) }

// Resume undoes Pause. It lifts no hold.
func (c *Client) Resume(ctx context.Context, lane string) error { return c.setPaused(ctx, lane, false) }

// setPaused refuses a lane that it has never heard of: a misspelt name must not pass for a pause.
func (c *Client) setPaused(ctx context.Context, lane string, paused bool) error {
	lanes, err := c.ledger.Lanes(ctx)
	if err != nil {
		return err
	}
	if lane != tasks.DefaultLane && !slices.Contains(lanes, lane) {
		return refusef("no lane is called %q; the lanes are %v", lane, lanes)
	}
	return c.ledger.SetPaused(ctx, lane, paused)
}

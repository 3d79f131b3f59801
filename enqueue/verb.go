package enqueue

import (
	"context"
	"errors"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/batches"
	"cbq/internal/ledger/verbs"
	"cbq/tasks"
)

// Skip passes over a job. Follow-ups in a conversation that it was to start are skipped with it.
func (c *Client) Skip(ctx context.Context, id string) error { return verbs.Skip(ctx, c.ledger, id) }

// Retry puts a held, failed, skipped or cancelled job back in its place. If the app has kept its prompt,
// the prompt is sent again.
func (c *Client) Retry(ctx context.Context, id string) error { return verbs.Retry(ctx, c.ledger, id) }

// settleLimit is how long Cancel waits for a live worker to prove what became of a click.
const settleLimit = 5 * time.Second

// Cancel withdraws a job. If its answer is being written, the worker presses Stop.
func (c *Client) Cancel(ctx context.Context, id string) error {
	err := verbs.Cancel(ctx, c.ledger, id)
	if !errors.Is(err, ledger.ErrSettling) {
		return err
	}
	job, readErr := c.ledger.Peek(ctx, id)
	if readErr != nil {
		return readErr
	}
	limited, stop := context.WithTimeout(ctx, settleLimit)
	defer stop()
	for changed := c.ledger.Watch(limited, job.Lane); errors.Is(err, ledger.ErrSettling); {
		select {
		case <-changed:
			err = verbs.Cancel(ctx, c.ledger, id)
		case <-limited.Done():
			return err
		}
	}
	return err
}

// CancelQueued withdraws, in this order and many at a time, those of the jobs that have no round under way and
// are not over. It returns their ids, even with an error. Any other job is one for Cancel.
func (c *Client) CancelQueued(ctx context.Context, ids []string) (map[string]bool, error) {
	return verbs.CancelQueued(ctx, c.ledger, ids)
}

// SkipFailed skips every failed job of a lane, or of all lanes if that is empty, and returns their ids.
func (c *Client) SkipFailed(ctx context.Context, lane string) ([]string, error) {
	skipped := []string{}
	for job, err := range c.Jobs(ctx, Filter{Lane: lane, Statuses: []tasks.Status{tasks.StatusFailed}}) {
		if err == nil {
			err = verbs.SkipFailed(ctx, c.ledger, job.ID)
		}
		switch {
		case err == nil:
			skipped = append(skipped, job.ID)
		case !errors.Is(err, ErrRefused): // otherwise somebody else got there first
			return skipped, err
		}
	}
	return skipped, nil
}

// ResolveSent records that a person has seen the job's prompt in the app. For a new chat, conversation may
// give its id or URL. The worker takes the answer only once it finds the turn there too.
func (c *Client) ResolveSent(ctx context.Context, id, conversation string) error {
	named, err := target(conversation)
	if err == nil {
		named.ID, _, err = c.ledger.Locate(ctx, named)
	}
	if err != nil {
		return err
	}
	if conversation != "" && named.ID == "" {
		return refusef("give the conversation's id or URL, not %q", conversation)
	}
	return verbs.ResolveSent(ctx, c.ledger, id, named.ID)
}

// ResolveNotSent asks the lane's worker to look once more for the job's turn and, if there is none, to
// take a person's word that the prompt was not sent. The job then runs again. It returns the task that
// does so, whose result is a tasks.Verdict.
func (c *Client) ResolveNotSent(ctx context.Context, id string) (tasks.Job, error) {
	job, err := c.View().Resolvable(ctx, id)
	if err != nil {
		return tasks.Job{}, err
	}
	return c.Submit(ctx, Task{Kind: tasks.ResolveNotSent.Kind, Action: tasks.ResolveNotSent.Name, Lane: job.Lane, Args: tasks.JobArgs{Job: id}})
}

// Abandon gives up a job whose round is in doubt, and frees its lane.
func (c *Client) Abandon(ctx context.Context, id string) error {
	return verbs.Abandon(ctx, c.ledger, id)
}

// Park sets aside a job whose prompt has not reached the page. Later jobs of its conversation wait for it,
// and all others go past.
func (c *Client) Park(ctx context.Context, id string) error { return verbs.Park(ctx, c.ledger, id) }

// Unpark puts a parked job back in its place.
func (c *Client) Unpark(ctx context.Context, id string) error { return verbs.Unpark(ctx, c.ledger, id) }

// Approve releases a job that was enqueued with NeedsApproval.
func (c *Client) Approve(ctx context.Context, id string) error {
	return verbs.Approve(ctx, c.ledger, id)
}

// ApproveText is Approve for the text that was read: it is refused unless the job's PromptSHA256 is still this one.
func (c *Client) ApproveText(ctx context.Context, id, promptSHA256 string) error {
	job, err := c.ledger.Peek(ctx, id)
	if err != nil {
		return err
	}
	if job.PromptSHA256 != promptSHA256 {
		return refusef("the prompt of job %s is not the text with that hash, so it was not approved. Read it again: cbq job %[1]s", id)
	}
	return verbs.Approve(ledger.IfUnchanged(ctx, id, job.UpdatedAt), c.ledger, id)
}

// Amend replaces the prompt of a job that has never been sent. The job keeps its place, its status, and the
// old text in its Amendments.
func (c *Client) Amend(ctx context.Context, id, prompt string) error {
	prompt, err := cleanPrompt(prompt)
	if err != nil {
		return err
	}
	return verbs.Amend(ctx, c.ledger, id, prompt)
}

// AskAgain adds a job that asks what a job that is done asked, and returns it. Each keeps its own answer. If
// the first started its conversation, the new one starts another; otherwise it goes to the end of the same one.
func (c *Client) AskAgain(ctx context.Context, id string) (tasks.Job, error) {
	added, err := batches.Again(ctx, c.ledger, id)
	if err != nil {
		return tasks.Job{}, err
	}
	return c.Job(ctx, added)
}

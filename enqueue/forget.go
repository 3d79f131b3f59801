package enqueue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cbq/internal/ledger/forget"
)

// Removal says what was forgotten or pruned.
//
// The text leaves Redis and its append-only file at once. A transcript folder follows when a worker next writes
// to it, or when cbq forget or cbq prune runs on its machine.
type Removal struct {
	Jobs          int `json:"jobs"`
	Conversations int `json:"conversations"`
	// Copies are the jobs that stay, and have the prompt of one that was forgotten, or were sent with its answer.
	Copies []string `json:"copies,omitempty"`
	// OnDisk means that Redis would not rewrite its append-only file, which therefore still has the text.
	OnDisk bool `json:"on_disk,omitempty"`
}

// ForgetJob removes a job and its turn, and its conversation if nothing else is in that. A job that has not
// ended is cancelled first. Its key stays, hashed, and gives ErrPruned.
func (c *Client) ForgetJob(ctx context.Context, id string) (Removal, error) {
	if id == "" {
		return Removal{}, refusef("name the job to forget")
	}
	removed, err := c.forget(ctx, forget.Selection{Job: id})
	if errors.Is(err, ErrNotFound) {
		// A run that was cut short may have removed the name, and not yet every trace.
		err = cmp.Or(forget.FinishRemoval(ctx, c.ledger), err)
	}
	return removed, err
}

// ForgetConversation removes the conversation with an alias, an id or a URL, and all its jobs.
func (c *Client) ForgetConversation(ctx context.Context, name string) (Removal, error) {
	conversation, err := c.conversation(ctx, name)
	if err != nil {
		return Removal{}, err
	}
	return c.forget(ctx, forget.Selection{Conversation: conversation})
}

// ForgetBatch removes every job that a batch has had, and its rows' ids and input. Its results then list
// each row as pruned.
func (c *Client) ForgetBatch(ctx context.Context, name string) (Removal, error) {
	if name == "" {
		return Removal{}, refusef("name the batch to forget")
	}
	return c.forget(ctx, forget.Selection{Batch: name})
}

func (c *Client) forget(ctx context.Context, s forget.Selection) (Removal, error) {
	plan, err := forget.Select(ctx, c.ledger, s)
	if err != nil {
		return Removal{}, err
	}
	// From the end, so that none starts because the one before it has gone.
	for _, job := range slices.Backward(plan.Unfinished) {
		err := c.Cancel(ctx, job.ID)
		if errors.Is(err, ErrRefused) {
			if now, _ := c.ledger.Peek(ctx, job.ID); now != nil && now.Over() {
				continue
			}
		}
		if err != nil {
			return Removal{}, err
		}
	}
	removed, err := forget.Erase(ctx, c.ledger, plan)
	return Removal(removed), err
}

// Prune removes the jobs that ended before a time, and the conversations in which nothing has happened since.
// With dryRun it only counts them.
func (c *Client) Prune(ctx context.Context, before time.Time, dryRun bool) (Removal, error) {
	removed, err := forget.Prune(ctx, c.ledger, before, dryRun)
	return Removal(removed), err
}

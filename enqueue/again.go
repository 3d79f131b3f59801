package enqueue

import (
	"context"
	"errors"

	"cbq/tasks"
)

// AskAgain adds a job that asks what a job that is done asked, and returns it. Each keeps its own answer. If
// the first started its conversation, the new one starts another; otherwise it goes to the end of the same one.
func (c *Client) AskAgain(ctx context.Context, id string) (tasks.Job, error) {
	added, err := c.ledger.Again(ctx, id)
	if err != nil {
		return tasks.Job{}, err
	}
	return c.Job(ctx, added)
}

// newestAnswer returns a job or, if it has been asked anew, the latest of those jobs that is done.
func (c *Client) newestAnswer(ctx context.Context, newest tasks.Job) (_ tasks.Job, err error) {
	for job := newest; err == nil && job.AskedAgain != ""; {
		if job, err = c.Job(ctx, job.AskedAgain); errors.Is(err, ErrNotFound) {
			return newest, nil
		}
		if job.Status == tasks.StatusDone {
			newest = job
		}
	}
	return newest, err
}

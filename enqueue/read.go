package enqueue

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// Job reads a job with its prompt and answer.
func (c *Client) Job(ctx context.Context, id string) (tasks.Job, error) {
	r, err := c.ledger.Job(ctx, id)
	if err != nil {
		return tasks.Job{}, err
	}
	return r.Job, nil
}

// Filter selects jobs. An empty field selects all.
type Filter struct {
	Lane         string
	Statuses     []tasks.Status
	Conversation string // an alias, an id or a URL
	NewestFirst  bool

	Batch string
	Since time.Time // of the job's latest change
}

// Jobs lists jobs in the order in which they were enqueued, without their prompts and answers.
func (c *Client) Jobs(ctx context.Context, f Filter) iter.Seq2[tasks.Job, error] {
	return func(yield func(tasks.Job, error) bool) {
		filter, thread, err := c.filter(ctx, f)
		if err != nil {
			yield(tasks.Job{}, err)
			return
		}
		for r, err := range c.ledger.Jobs(ctx, filter) { // an error is the last
			r = cmp.Or(r, &ledger.Record{})
			chosen := (thread == "" || r.ConversationKey == thread) && (f.Batch == "" || r.Batch == f.Batch) && !r.UpdatedAt.Before(f.Since)
			if (chosen || err != nil) && !yield(r.Job, err) {
				return
			}
		}
	}
}

func (c *Client) filter(ctx context.Context, f Filter) (filter ledger.Filter, thread string, err error) {
	filter = ledger.Filter{Statuses: f.Statuses, Newest: f.NewestFirst}
	if f.Lane != "" {
		filter.Lanes = []string{f.Lane}
	}
	for _, status := range f.Statuses {
		if !slices.Contains(tasks.Statuses(), status) {
			return filter, "", refusef("no status is called %q; the statuses are %v", status, tasks.Statuses())
		}
	}
	if f.Conversation == "" {
		return filter, "", nil
	}
	conversation, err := c.conversation(ctx, f.Conversation)
	if err != nil {
		return filter, "", err
	}
	return filter, conversation.Key, nil
}

func (c *Client) conversation(ctx context.Context, name string) (*ledger.Conversation, error) {
	named, err := target(name)
	if err != nil {
		return nil, err
	}
	return c.ledger.FindConversation(ctx, named)
}

// Conversations lists every conversation, oldest first.
func (c *Client) Conversations(ctx context.Context) iter.Seq2[tasks.Conversation, error] {
	return func(yield func(tasks.Conversation, error) bool) {
		for conversation, err := range c.ledger.Conversations(ctx) {
			if !yield(cmp.Or(conversation, &ledger.Conversation{}).Conversation, err) {
				return
			}
		}
	}
}

// Journal lists the events after a cursor, or from the first if that is empty. With follow it waits for
// more until ctx ends.
func (c *Client) Journal(ctx context.Context, cursor string, follow bool) iter.Seq2[tasks.Event, error] {
	return c.ledger.Journal(ctx, cmp.Or(cursor, "0"), follow)
}

// JobJournal reads one job's events.
func (c *Client) JobJournal(ctx context.Context, id string) ([]tasks.Event, error) {
	return c.ledger.JobJournal(ctx, id)
}

// ReadFile writes to w the content of a file that a job names.
func (c *Client) ReadFile(ctx context.Context, file tasks.File, w io.Writer) error {
	return c.ledger.Get(ctx, file, w)
}

// Conversation reads the conversation with an alias, an id or a URL.
func (c *Client) Conversation(ctx context.Context, name string) (tasks.Conversation, error) {
	found, err := c.conversation(ctx, name)
	if err != nil {
		return tasks.Conversation{}, err
	}
	return found.Conversation, nil
}

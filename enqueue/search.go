package enqueue

import (
	"context"
	"errors"
	"iter"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/internal/ledger/words"
	"cbq/tasks"
)

// Match is a job, or a turn that only a transcript has, with all the words of a search.
type Match struct {
	JobID          string       `json:"job_id"` // empty for such a turn
	Status         tasks.Status `json:"status,omitempty"`
	Batch          string       `json:"batch,omitempty"`
	ConversationID string       `json:"conversation_id"`
	Alias          string       `json:"alias"`
	Turn           int          `json:"turn,omitempty"` // the number of such a turn
	Time           time.Time    `json:"time"`           // when the job was enqueued, or the conversation last changed
	Prompt         string       `json:"prompt"`
	Answer         string       `json:"answer"`  // or what there is of it
	Context        string       `json:"context"` // one line around one of the words
}

// Search finds the stored prompts and answers that have all the words of a query, in any order and either case.
// Jobs come first, the newest first; then the turns that a sync read, or that have outlived their jobs.
func (c *Client) Search(ctx context.Context, query string) iter.Seq2[Match, error] {
	return func(yield func(Match, error) bool) {
		wanted := words.Parse(query)
		if len(wanted) == 0 {
			yield(Match{}, refusef("give at least one word to search for"))
			return
		}
		found := func(m Match) bool {
			m.Context = wanted.Context(m.Answer, m.Prompt)
			return yield(m, nil)
		}
		more, err := c.searchJobs(ctx, query, found)
		if more && err == nil {
			err = c.searchTranscripts(ctx, wanted, found)
		}
		if err != nil {
			yield(Match{}, err)
		}
	}
}

func (c *Client) searchJobs(ctx context.Context, query string, found func(Match) bool) (more bool, err error) {
	for q := (inspect.Query{Filter: ledger.Filter{Newest: true}, Text: query, TextOnly: true, Limit: 200}); ; {
		page, err := c.View().Browse(ctx, q)
		if err != nil {
			return false, err
		}
		for _, r := range page.Records {
			job, err := c.Job(ctx, r.ID)
			if errors.Is(err, ErrNotFound) {
				continue
			}
			m := Match{JobID: job.ID, Status: job.Status, Batch: job.Batch, ConversationID: job.ConversationID, Alias: job.Alias, Time: job.CreatedAt}
			if m.Prompt, m.Answer = job.Prompt, job.Answer+job.PartialAnswer; err != nil || !found(m) {
				return false, err
			}
		}
		if q.After = page.Next; page.Next == 0 {
			return true, nil
		}
	}
}

func (c *Client) searchTranscripts(ctx context.Context, wanted words.Words, found func(Match) bool) error {
	for reading, err := range c.ledger.Readings(ctx) {
		if err != nil {
			return err
		}
		for i, e := range reading.Entries {
			if !wanted.AllIn(e.Prompt, e.Answer) {
				continue
			}
			if _, err := c.ledger.Peek(ctx, e.JobID); err == nil { // it has been found as a job
				continue
			} else if !errors.Is(err, ErrNotFound) {
				return err
			}
			if !found(Match{ConversationID: reading.ID, Alias: reading.Alias, Turn: i + 1, Time: reading.UpdatedAt, Prompt: e.Prompt, Answer: e.Answer}) {
				return nil
			}
		}
	}
	return nil
}

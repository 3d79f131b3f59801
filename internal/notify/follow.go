package notify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

const (
	// staleAfter spares a receiver that comes back into use the news of what ended long ago.
	staleAfter = 7 * 24 * time.Hour
	// longestGuess is the longest wait that a worker sets for a limit that names no time.
	longestGuess = time.Hour
)

// follow delivers what the journal has past the receiver's place.
func (c *courier) follow(ctx context.Context, p *place) error {
	if p.New {
		if err := c.tellStandingHolds(ctx, p); err != nil {
			return err
		}
	}
	for e, err := range c.Ledger.Journal(ctx, p.Cursor, false) {
		if err == nil {
			err = c.hear(ctx, p, e)
		}
		if err != nil {
			return err
		}
		p.Cursor = e.Cursor
	}
	if err := c.tellBatches(ctx, p); err != nil {
		return err
	}
	return c.save(ctx, p)
}

func (c *courier) tellStandingHolds(ctx context.Context, p *place) error {
	lanes, err := inspect.Of(c.Ledger).Survey(ctx)
	if err != nil {
		return err
	}
	for _, lane := range lanes {
		for _, job := range lane.Holds {
			e := tasks.Event{Time: *job.HeldAt, Lane: job.Lane, JobID: job.ID, Status: job.Status, Code: job.Code, Message: job.Message, ResumeAt: job.ResumeAt}
			if err := c.tellHold(ctx, p, e); err != nil {
				return err
			}
		}
	}
	p.New = false
	return nil
}

func (c *courier) hear(ctx context.Context, p *place, e tasks.Event) error {
	// A hold is the same one through any number of looks, until a person acts or the job gets further.
	switch {
	case e.Status.Ended(), e.Status.SetAside(), e.Type == "job_retried":
		delete(p.Told, e.JobID)
	case e.Type == "job_held" && e.ResumeAt != nil && e.ResumeAt.Sub(e.Time) > longestGuess:
		delete(p.Told, e.JobID) // the app has named a new time
	case p.Told[e.JobID] != nil && (e.Type == "round_accepted" || e.Type == "resolved_not_sent" || eventOf(e.Code) == LimitUntil):
		p.Told[e.JobID] = slices.DeleteFunc(p.Told[e.JobID], func(code tasks.Code) bool { return eventOf(code) == NeedsYou })
	}
	if e.Status.Ended() || e.Status.NeedsPerson() {
		job, err := c.Ledger.Peek(ctx, e.JobID)
		if err != nil {
			return unlessGone(err)
		}
		if job.Batch != "" {
			p.Unchecked[job.Batch] = true
		}
	}
	return c.tellHold(ctx, p, e)
}

// unlessGone drops the error of reading what has been pruned.
func unlessGone(err error) error {
	if errors.Is(err, ledger.ErrNotFound) {
		return nil
	}
	return err
}

func (c *courier) tellHold(ctx context.Context, p *place, e tasks.Event) error {
	event := eventOf(e.Code)
	if event == "" || slices.Contains(p.Told[e.JobID], e.Code) {
		return nil
	}
	if event == NeedsYou {
		if stood, err := c.stood(ctx, e); !stood || err != nil {
			return err
		}
	}
	job, err := c.Ledger.Job(ctx, e.JobID)
	if err != nil || job.Control || job.Urgent { // those have a command that waits for them
		return unlessGone(err)
	}
	tool := job.Lane + " " + job.Tool
	if e.Code == tasks.CodeToolLimited { // one notice stands for all the jobs that wait for the same reset
		if e.ResumeAt = job.DueAt; job.Code != e.Code || job.DueAt == nil || job.DueAt.Equal(c.toolResets[tool]) {
			return nil
		}
	}
	n := holdNotice(e, job.Job, c.WithText)
	if n.Over && time.Since(e.Time) > staleAfter {
		return nil
	}
	if err := c.deliver(ctx, n); err != nil {
		return err
	}
	if e.Code == tasks.CodeToolLimited {
		c.toolResets[tool] = *job.DueAt
	}
	if p.Told[e.JobID] = append(p.Told[e.JobID], e.Code); e.Cursor != "" {
		p.Cursor = e.Cursor
	}
	return c.save(ctx, p)
}

// stood waits out the grace after a hold, and reports whether the job then still had it.
func (c *courier) stood(ctx context.Context, held tasks.Event) (bool, error) {
	end := held.Time.Add(c.Grace)
	c.rest(ctx, min(time.Until(end), c.Grace), nil) // the event's clock may be another machine's
	events, err := c.Ledger.JobJournal(ctx, held.JobID)
	for _, e := range slices.Backward(events) {
		if !e.Time.After(end) {
			return e.Code == held.Code, err
		}
	}
	return false, err
}

// tellBatches tells of those unchecked batches that have finished. Their counts may be ahead of the cursor,
// so what it tells is remembered until the journal has been read to its end once more.
func (c *courier) tellBatches(ctx context.Context, p *place) error {
	finished := map[string]time.Time{}
	for _, name := range slices.Sorted(maps.Keys(p.Unchecked)) {
		batch, err := inspect.Of(c.Ledger).BatchProgress(ctx, name)
		switch {
		case unlessGone(err) != nil:
			return err
		case err != nil:
		case batch.Incomplete:
			continue // the journal will not say when its last row has been queued
		case batch.Finished && batch.Rows > 0 && time.Since(batch.ChangedAt) < staleAfter && !batch.ChangedAt.Equal(p.Finished[name]):
			if err := c.deliver(ctx, batchNotice(batch)); err != nil {
				return err
			}
			finished[name], p.Finished[name] = batch.ChangedAt, batch.ChangedAt
			if err := c.save(ctx, p); err != nil {
				return err
			}
		}
		delete(p.Unchecked, name)
	}
	p.Finished = finished
	return nil
}

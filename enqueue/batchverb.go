package enqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"cbq/tasks"
)

// Steered are the rows of a batch on which a verb acts.
type Steered struct {
	Jobs    []string `json:"jobs"`
	LeftOut []string `json:"left_out" jsonschema:"a sentence about each row that is passed over, though its status fits"`
}

// RowsFor lists a batch's jobs for a verb: those with one of the statuses, if any is given. Conversations are
// withdrawn from their end, and retried from their start.
func (c *Client) RowsFor(ctx context.Context, batch string, verb tasks.Verb, statuses ...tasks.Status) (Steered, error) {
	chosen, rows := Steered{Jobs: []string{}, LeftOut: []string{}}, c.ledger.Rows
	if verb == tasks.VerbCancel {
		rows = c.ledger.RowsAndLeftovers
	}
	leaveOut := func(format, id string) { chosen.LeftOut = append(chosen.LeftOut, fmt.Sprintf(format, id)) }
	queued := map[string]int64{}
	for row, err := range rows(ctx, batch) {
		job, overtaken := row.Record, false
		fits := job != nil && verb.Allows(job.Status) && (len(statuses) == 0 || slices.Contains(statuses, job.Status))
		if err == nil && fits && verb == tasks.VerbRetry {
			overtaken, err = c.ledger.Overtaken(ctx, job)
		}
		switch {
		case err != nil:
			return Steered{}, err
		case !fits, verb == tasks.VerbRetry && job.Status == tasks.StatusWaiting:
		case verb == tasks.VerbRetry && job.Code == tasks.CodeAbandoned:
			leaveOut("Job %s is left out, since its prompt may have been sent. To send it anyway: cbq retry %[1]s", job.ID)
		case overtaken:
			leaveOut("Job %s is left out, since later steps of its conversation have been sent. To send it after them: cbq retry %[1]s", job.ID)
		default:
			chosen.Jobs, queued[job.ID] = append(chosen.Jobs, job.ID), job.Seq
		}
	}
	slices.SortFunc(chosen.Jobs, func(a, b string) int { return cmp.Compare(queued[a], queued[b]) }) // a row may need one below it
	if verb == tasks.VerbCancel {
		slices.Reverse(chosen.Jobs)
	}
	return chosen, nil
}

// SteerBatch retries, skips, cancels or approves the rows that RowsFor lists. One that refuses is left out.
func (c *Client) SteerBatch(ctx context.Context, batch string, verb tasks.Verb, statuses ...tasks.Status) (Steered, error) {
	act := map[tasks.Verb]func(context.Context, string) error{
		tasks.VerbRetry: c.Retry, tasks.VerbSkip: c.Skip, tasks.VerbCancel: c.Cancel, tasks.VerbApprove: c.Approve,
	}[verb]
	if act == nil {
		return Steered{}, refusef("a batch takes retry, skip, cancel or approve, and not %q", verb)
	}
	if _, err := c.View().BatchProgress(ctx, batch); err != nil {
		return Steered{}, err
	}
	chosen, err := c.RowsFor(ctx, batch, verb, statuses...)
	var done map[string]bool
	if verb == tasks.VerbCancel {
		done, _ = c.CancelQueued(ctx, chosen.Jobs) // each job that it leaves is tried by itself
	}
	steered := Steered{Jobs: []string{}, LeftOut: chosen.LeftOut}
	for _, id := range chosen.Jobs {
		var refused error
		if !done[id] {
			refused = act(ctx, id)
		}
		if refused == nil {
			steered.Jobs = append(steered.Jobs, id)
		} else if !errors.Is(refused, ErrRefused) {
			return steered, refused
		} else if job, _ := c.ledger.Peek(ctx, id); job != nil && verb.Allows(job.Status) { // or else it has moved on
			steered.LeftOut = append(steered.LeftOut, fmt.Sprintf("Job %s is left out: %v", id, refused))
		}
	}
	return steered, err
}

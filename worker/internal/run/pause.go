package run

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/internal/ledger/verbs"
	"cbq/tasks"
)

// lookInterval is the longest time between looks. It finds a dead connection, which says nothing.
const lookInterval = time.Second

// ErrWithdrawn means that a person ended the job, or its round, while it ran.
var ErrWithdrawn = errors.New("the job was withdrawn")

// Rest waits, unless ctx ends first.
func Rest(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Pause waits for a signal, for at most limit. Meanwhile it passes on the answer's text, serves control
// jobs, and notices when a person withdraws the job.
func (r *Run) Pause(ctx context.Context, limit time.Duration, signal <-chan struct{}) error {
	over := time.NewTimer(min(limit, lookInterval))
	defer over.Stop()
	for {
		pieces, flush := r.live.waits(r.Tabs.Active)
		select {
		case <-signal:
			return nil
		case <-over.C:
			return nil
		case <-pieces:
			r.relay(ctx)
		case <-flush:
			if r.live.owed {
				r.relay(ctx)
			}
		case <-r.Changed:
			if err := r.Refresh(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Refresh hears the signals that reach a lane through the ledger.
func (r *Run) Refresh(ctx context.Context) error {
	now, err := r.Ledger.Peek(ctx, r.Job.ID)
	if errors.Is(err, ledger.ErrNotFound) { // it was cancelled, and then forgotten
		now, err = &ledger.Record{Job: tasks.Job{ID: r.Job.ID, Lane: r.Job.Lane, Status: tasks.StatusCancelled}}, nil
	}
	if err != nil {
		return err
	}
	if now.Over() || now.Status.SetAside() || (now.OpenRound() == nil) != (r.Job.OpenRound() == nil) {
		r.standDown(ctx, now)
		return ErrWithdrawn
	}
	if r.Job.Control || r.Brief {
		return nil
	}
	return r.ServeControlJobs(ctx, r)
}

// standDown leaves the page as a person who withdrew the job would expect. It is a courtesy: if it
// fails, the next job waits for the tab or replaces the draft.
func (r *Run) standDown(ctx context.Context, now *ledger.Record) {
	switch round := r.Job.OpenRound(); {
	case round == nil:
	case round.State == tasks.RoundPrepared:
		_ = r.Tabs.Active.ClearDraft(ctx, r.Text())
	case now.Status == tasks.StatusCancelled && r.TextSoFar != nil:
		_ = r.Tabs.Active.Stop(ctx, browser.Turn(r.Job.Attempt.Turn))
		_ = verbs.KeepCancelledText(ctx, r.Ledger, now, r.TextSoFar(ctx))
	}
	r.Job = now
}

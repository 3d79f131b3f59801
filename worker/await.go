package worker

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

const (
	// forever is a wait with no limit of its own.
	forever = time.Duration(1<<63 - 1)
	// lookInterval is the longest time between looks. It finds a dead connection, which says nothing.
	lookInterval = time.Second
)

// look reads the run's page. If the browser knows of sends that the ledger does not, the ledger catches up.
func (r *run) look(ctx context.Context, q browser.Query) (*browser.View, error) {
	q.LatestCommit = r.view == nil || r.view.Document == "" || r.comparisonDue()
	view, err := r.page.Look(ctx, q)
	if outranked, ok := errors.AsType[*browser.OutrankedError](err); ok {
		return nil, r.outrank(ctx, outranked.Token)
	}
	if err != nil {
		return nil, err
	}
	r.view = view
	if len(view.Chats) > 0 {
		r.chats = view.Chats
	}
	if q.LatestCommit && view.Document != "" {
		if err := r.compare(ctx, view.LatestCommit); err != nil {
			return nil, err
		}
	}
	return view, nil
}

// await looks at the page each time it changes, until done says so. After limit it returns errOverdue
// with the last view.
func (r *run) await(ctx context.Context, q browser.Query, limit time.Duration, done func(*browser.View) bool) (*browser.View, error) {
	began := time.Now()
	for {
		view, err := r.look(ctx, q)
		if err != nil || done(view) {
			return view, err
		}
		left := limit - time.Since(began)
		if left <= 0 {
			return view, errOverdue
		}
		if err := r.pause(ctx, left, r.page.Changed()); err != nil {
			return view, err
		}
	}
}

// pause waits for a signal, for at most limit. Meanwhile it passes on the answer's text, serves control
// jobs, and notices when a person withdraws the job.
func (r *run) pause(ctx context.Context, limit time.Duration, signal <-chan struct{}) error {
	over := time.NewTimer(min(limit, lookInterval))
	defer over.Stop()
	for {
		pieces, flush := r.live.waits(r.page)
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
		case <-r.changed:
			if err := r.refresh(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// refresh hears the signals that reach a lane through the ledger.
func (r *run) refresh(ctx context.Context) error {
	now, err := r.ledger.Peek(ctx, r.job.ID)
	if errors.Is(err, ledger.ErrNotFound) { // it was cancelled, and then forgotten
		now, err = &ledger.Record{Job: tasks.Job{ID: r.job.ID, Lane: r.job.Lane, Status: tasks.StatusCancelled}}, nil
	}
	if err != nil {
		return err
	}
	if now.Over() || now.Status.SetAside() || (now.OpenRound() == nil) != (r.job.OpenRound() == nil) {
		r.standDown(ctx, now)
		return errWithdrawn
	}
	if r.job.Control || r.brief {
		return nil
	}
	return r.interject(ctx)
}

// standDown leaves the page as a person who withdrew the job would expect. It is a courtesy: if it
// fails, the next job waits for the tab or replaces the draft.
func (r *run) standDown(ctx context.Context, now *ledger.Record) {
	switch round := r.job.OpenRound(); {
	case round == nil:
	case round.State == tasks.RoundPrepared:
		_ = r.page.ClearDraft(ctx, r.text())
	case now.Status == tasks.StatusCancelled:
		_ = r.page.Stop(ctx, browser.Turn(r.job.Attempt.Turn))
		_ = r.ledger.KeepCancelledText(ctx, now, r.textSoFar(ctx))
	}
	r.job = now
}

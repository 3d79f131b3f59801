package enqueue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// DefaultHoldGrace is the grace that the command line gives a hold.
const DefaultHoldGrace = 10 * time.Second

// needPoll is how often a wait looks at the jobs that its job needs.
const needPoll = 2 * time.Second

// WaitOptions shape a wait. The zero value waits without limit, and gives a hold no grace.
type WaitOptions struct {
	// HoldGrace is how long a failure, or a hold that may need a person, must stand before it ends the wait.
	HoldGrace time.Duration
	// Deadline ends the wait, but not the job.
	Deadline time.Time
	// OnChange hears of each new status of the job, and of each new hold of the job that is ahead of it.
	OnChange func(tasks.Job)
	// OnText hears the whole text so far each time the answer changes. A later text may replace an earlier one.
	OnText func(string)
	// OnOutage hears when Redis has gone away. The wait goes on.
	OnOutage func(error)
}

// NotDoneError means that a wait ended without an answer.
type NotDoneError struct {
	Job tasks.Job
	// Cause is the job that failed, needs a person, or was skipped or cancelled: Job itself, or the one that
	// holds its lane. It is nil if the deadline came first.
	Cause *tasks.Job
}

func (e *NotDoneError) Error() string {
	switch {
	case e.Cause == nil:
		return fmt.Sprintf("job %s is still %s, and goes on", e.Job.ID, e.Job.Status)
	case e.Cause.ID != e.Job.ID:
		return fmt.Sprintf("job %s is stuck behind job %s (%s, %s): %s", e.Job.ID, e.Cause.ID, e.Cause.Status, e.Cause.Code, e.Cause.Message)
	}
	return fmt.Sprintf("job %s %s (%s): %s", e.Job.ID, e.Job.Status, e.Job.Code, e.Job.Message)
}

// Wait returns the job once it is done. If it will not be done without a person, or not by the deadline,
// it returns the job as it stands with a *NotDoneError. The callbacks run on the caller's goroutine.
func (c *Client) Wait(ctx context.Context, id string, opts WaitOptions) (tasks.Job, error) {
	job, err := c.ledger.Peek(ctx, id)
	if err != nil {
		return tasks.Job{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w := &wait{Client: c, opts: opts, job: job, told: map[string]string{}}
	var changed <-chan struct{}
	var pieces chan ledger.Piece
	if !job.Over() {
		pieces = w.listen(ctx)
	}
	for outage, watched := false, ""; ; {
		next, err := w.look(ctx)
		if !w.job.Over() && w.job.Lane != watched { // a job leaves its pool for a lane
			watched = w.job.Lane
			changed = c.ledger.WatchFor(ctx, id, watched)
		}
		_, notDone := errors.AsType[*NotDoneError](err)
		switch {
		case err == nil && w.job.Over(), notDone, errors.Is(err, ErrNotFound):
			return w.job.Job, err
		case err != nil && ctx.Err() == nil:
			if !opts.Deadline.IsZero() && time.Now().After(opts.Deadline) {
				return w.job.Job, err
			}
			if !outage && opts.OnOutage != nil {
				opts.OnOutage(err)
			}
			next = time.After(time.Second)
		}
		outage = err != nil
		if err := w.idle(ctx, changed, next, pieces); err != nil {
			return w.job.Job, err
		}
	}
}

type wait struct {
	*Client
	opts WaitOptions
	job  *ledger.Record
	text []byte

	told      map[string]string // the last state of each job that OnChange heard of
	hold      string            // the hold that grace is running for
	holdSince time.Time
}

func (w *wait) listen(ctx context.Context) chan ledger.Piece {
	if w.opts.OnText == nil {
		return nil
	}
	pieces := make(chan ledger.Piece)
	go w.ledger.Listen(ctx, w.job.ID, func(piece ledger.Piece) {
		select {
		case pieces <- piece:
		case <-ctx.Done():
		}
	})
	return pieces
}

// idle passes on text until there is a reason to look again.
func (w *wait) idle(ctx context.Context, changed <-chan struct{}, next <-chan time.Time, pieces <-chan ledger.Piece) error {
	for {
		select {
		case piece := <-pieces:
			if piece.Keep <= len(w.text) && piece != (ledger.Piece{}) {
				w.text = append(w.text[:piece.Keep], piece.Text...)
				w.opts.OnText(string(w.text))
			}
		case <-changed:
			return nil
		case <-next:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// look reads the job and its lane. If the wait goes on, it says when to look again though nothing changes.
func (w *wait) look(ctx context.Context) (<-chan time.Time, error) {
	job, err := w.ledger.Peek(ctx, w.job.ID)
	if err != nil {
		return nil, err
	}
	w.job = job
	w.tell(job)
	if job.Over() {
		return nil, w.end(ctx, job)
	}
	cause := job
	if !job.Status.NeedsPerson() && !job.Control && !job.Status.SetAside() {
		head, err := w.ledger.Obstacle(ctx, job)
		if err != nil {
			return nil, err
		}
		if head != nil {
			cause = head
			w.tell(head)
		}
	}

	var next []time.Duration
	if cause.Status.NeedsPerson() {
		left := w.opts.HoldGrace - w.heldFor(cause)
		if left <= 0 {
			return nil, w.end(ctx, cause)
		}
		next = append(next, left)
	}
	if job.WaitsFor != "" { // trouble on another lane is not announced on this one
		next = append(next, needPoll)
	}
	if !w.opts.Deadline.IsZero() {
		left := time.Until(w.opts.Deadline)
		if left <= 0 {
			return nil, w.end(ctx, nil)
		}
		next = append(next, left)
	}
	if len(next) == 0 {
		return nil, nil
	}
	return time.After(slices.Min(next)), nil
}

// heldFor goes by the worker's clock, or by this machine's if that says longer.
func (w *wait) heldFor(job *ledger.Record) time.Duration {
	if hold := job.ID + job.HeldAt.String(); hold != w.hold {
		w.hold, w.holdSince = hold, time.Now()
	}
	return max(time.Since(*job.HeldAt), time.Since(w.holdSince))
}

func (w *wait) tell(job *ledger.Record) {
	if state := string(job.Status) + job.Message; w.opts.OnChange != nil && state != w.told[job.ID] {
		w.told[job.ID] = state
		w.opts.OnChange(job.Job)
	}
}

func (w *wait) end(ctx context.Context, cause *ledger.Record) error {
	job, err := w.ledger.Job(ctx, w.job.ID)
	if err != nil {
		return err
	}
	w.job = job
	switch {
	case job.Status == tasks.StatusDone:
		return nil
	case cause == nil:
		return &NotDoneError{Job: job.Job}
	}
	return &NotDoneError{Job: job.Job, Cause: &cause.Job}
}

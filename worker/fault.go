package worker

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/internal/redisconn"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

const (
	// faultsBeforeHold is how many errors in a row, over about 5 s, hold the job that met them.
	faultsBeforeHold = 6
	longestFaultRest = 10 * time.Second
)

// faults counts the errors that a lane has met in a row.
type faults struct {
	count int
	jobID string // of the job that met the latest, if any did
}

// backOff rests after an error, twice as long each time. An error that lasts holds its job, so that it shows.
func (s *laneSession) backOff(ctx context.Context, cause error) {
	s.faults.count++
	if passing := errors.Is(cause, browser.ErrChanged) || errors.Is(cause, ledger.ErrRefused); passing && s.faults.count < faultsBeforeHold {
		s.Log.Debug("looking again", "cause", cause)
	} else {
		s.Log.Warn("interrupted; looking again", "cause", cause)
	}
	if s.faults.count >= faultsBeforeHold && s.faults.jobID != "" {
		// With Redis away nothing can be recorded, and a hold that a person must see stays.
		if job, err := s.Ledger.Peek(ctx, s.faults.jobID); err == nil && !job.Over() && !job.Status.NeedsPerson() && job.Code != tasks.CodeWorkerError && !job.Limit.Active {
			_ = s.For(job, ledger.Lane{}).Record(ctx, hold.New(tasks.CodeWorkerError, "The job meets an error at each try: %v. cbq keeps trying.", cause).Hold)
		}
	}
	run.Rest(ctx, min(heldRest<<min(s.faults.count-1, 8), longestFaultRest))
}

// longestFullRest is the most that a lane lets pass between two tries of a full Redis.
const longestFullRest = 5 * time.Second

// awaitRoom waits until a full Redis takes writes. Leases are renewed meanwhile, which needs no memory, and the
// tab keeps what it has heard of an answer.
func (l *lane) awaitRoom(ctx context.Context) {
	// A Redis at the brink has room for a try and none for a step, so it is one spell until a while has passed.
	if time.Since(l.fullAt) > 2*longestFullRest {
		l.fullRest = heldRest
		l.Log.Warn(redisconn.Full.Cause, "cure", redisconn.Full.Cure)
	}
	for full := true; full && ctx.Err() == nil; full = l.Ledger.Full(ctx) {
		l.fullRest = min(2*l.fullRest, longestFullRest)
		run.Rest(ctx, l.fullRest)
	}
	l.fullAt = time.Now()
}

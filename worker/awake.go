package worker

import (
	"cmp"
	"context"
	"sync"
	"time"

	"cbq/internal/awake"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/worker/internal/run"
)

const (
	// awakeInterval is how often a worker asks whether jobs are due, besides when a lane changes.
	awakeInterval = 30 * time.Second
	// awakeRest spaces out those questions on a busy lane.
	awakeRest = time.Second
	// awakeRetry is the time between attempts on a system that refuses.
	awakeRetry = time.Minute
	// awakeForPerson is how long a hold that may need a person keeps the machine awake: time to heal, or to
	// be told of.
	awakeForPerson = 10 * time.Minute
)

// stayAwake keeps the machine awake while any of the lanes has a job due, until ctx ends. A standby does so
// too, since it could not take over in its sleep.
func stayAwake(ctx context.Context, cfg Config, lanes []Lane) {
	var names []string
	for _, lane := range lanes {
		names = append(names, lane.Name)
	}
	changed := cfg.Ledger.WatchFor(ctx, "", names...)
	// While Redis is away, nothing changes.
	awaitDue := func(ctx context.Context, want bool) {
		for ; ctx.Err() == nil; run.Rest(ctx, awakeRest) {
			if due, err := anyDue(ctx, cfg.Ledger, lanes); err == nil && due == want {
				return
			}
			select {
			case <-changed:
			case <-time.After(awakeInterval):
			case <-ctx.Done():
			}
		}
	}
	var once sync.Once
	for awaitDue(ctx, true); ctx.Err() == nil; awaitDue(ctx, true) {
		due, over := context.WithCancel(ctx)
		go func() {
			awaitDue(due, false)
			over()
		}()
		err := awake.Hold(due)
		over()
		if err != nil {
			once.Do(func() {
				cfg.Log.Warn("cannot keep the machine awake; jobs wait while it sleeps", "cause", err, "next", "switch off sleep in the system's settings, or pass --allow-sleep")
			})
			run.Rest(ctx, awakeRetry)
		}
	}
}

// anyDue reports whether one of the lanes, or its pool, has a job that can go on without a person.
func anyDue(ctx context.Context, l *ledger.Ledger, lanes []Lane) (bool, error) {
	for _, lane := range lanes {
		state, err := l.Lane(ctx, lane.Name)
		if err != nil {
			return false, err
		}
		head, err := l.Head(ctx, lane.Name)
		if head == nil && err == nil && state.Policy.Pool != "" {
			head, err = l.Head(ctx, ledger.PoolLane(state.Policy.Pool))
		}
		researching, unread := rounds.Researching(ctx, l, lane.Name)
		switch {
		case err != nil || unread != nil || researching:
			return researching, cmp.Or(err, unread)
		case head == nil, state.Paused && head.OpenRound() == nil:
		case !head.MustAct, time.Since(*head.HeldAt) < awakeForPerson:
			return true, nil
		}
	}
	return false, nil
}

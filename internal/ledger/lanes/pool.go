package lanes

import (
	"context"
	"slices"
	"strings"
	"time"

	"cbq/internal/ledger"
)

// Draw gives a lane the next conversation of its pool, with all the jobs that are queued in it, and reports
// whether there was one.
func Draw(ctx context.Context, l *ledger.Ledger, lane, pool string) (drawn bool, err error) {
	err = l.Step(ctx, "draw", func(t *ledger.Tx) error {
		drawn = false
		if state, err := l.Lane(ctx, ledger.PoolLane(pool)); state.Paused || err != nil {
			return err
		}
		own, err := l.Lane(ctx, lane)
		if err != nil {
			return err
		}
		head, err := l.HeadBut(ctx, ledger.PoolLane(pool), own.Allowances) // another lane may have some of that tool left
		if head != nil && err == nil {
			err = assign(t, head.ConversationKey, lane)
		}
		drawn = len(t.Unissued) > 0
		return err
	})
	return drawn, err
}

// assign moves a conversation and its jobs from their pool to a lane.
func assign(t *ledger.Tx, thread, lane string) error {
	c, err := t.Conversation(thread)
	if err != nil {
		return err
	}
	// A follow-up that was added while its conversation was being drawn goes after it.
	if ledger.IsPool(c.Lane) {
		c.Lane = lane
	}
	jobs, err := t.Unfinished(c.Key)
	for _, job := range jobs {
		if pool, pooled := strings.CutPrefix(job.Lane, ledger.PoolPrefix); pooled {
			t.ChangedLanes[job.Lane] = true
			job.Lane, t.Unissued = c.Lane, append(t.Unissued, job)
			t.Journal(job, "job_assigned", "Lane "+c.Lane+" took it from pool "+pool+".")
		}
	}
	return err
}

// AbsenceGrace is how long after a restart of Redis a pool waits for a lane that has no worker or no browser,
// if nothing shows that writes were lost.
const AbsenceGrace = time.Minute

// Compared records that a lane is level with its browser in an epoch or, without read, that its browser could
// not be read.
func Compared(ctx context.Context, l *ledger.Ledger, name, epoch string, read bool) error {
	return l.Step(ctx, "compared", func(t *ledger.Tx) error {
		lane, err := t.Lane(name)
		if err != nil || lane.Policy.Pool == "" {
			return err
		}
		pool, err := t.Lane(ledger.PoolLane(lane.Policy.Pool))
		if err != nil {
			return err
		}
		if pool.Comparison.Epoch != epoch {
			pool.Comparison = ledger.Comparison{Epoch: epoch, Since: t.Now}
		}
		was := lane.Comparison
		if lane.Comparison.Failed = epoch; read {
			lane.Comparison = ledger.Comparison{Epoch: epoch}
		}
		if lane.Comparison != was {
			t.ChangedLanes[ledger.PoolLane(lane.Policy.Pool)] = true
		}
		return nil
	})
}

// SuspectPeers makes a pool wait for every other lane that has not been compared in this epoch. noted are its
// lanes as a browser remembers them, for the ledger may have lost some.
func SuspectPeers(t *ledger.Tx, name, pool string, noted []string, epoch string) error {
	if pool == "" {
		return nil
	}
	names, err := t.Ledger.Lanes(t.Ctx)
	if err != nil {
		return err
	}
	for _, other := range slices.Concat(names, noted) {
		lane, err := t.Lane(other)
		if err != nil {
			return err
		}
		if lane.Policy.Pool == "" && slices.Contains(noted, other) {
			lane.Policy.Pool = pool
		}
		if other != name && lane.Policy.Pool == pool && lane.Comparison.Epoch != epoch {
			lane.Comparison.Owed = true
		}
	}
	return nil
}

// Members returns the lanes of a pool, and those of them whose browsers must be compared with the ledger
// before another may draw.
func Members(ctx context.Context, l *ledger.Ledger, pool, epoch string) (members, awaited []string, err error) {
	members, lanes, err := l.PoolLanes(ctx, pool)
	if err != nil {
		return nil, nil, err
	}
	state, err := l.Lane(ctx, ledger.PoolLane(pool))
	if err != nil {
		return nil, nil, err
	}
	recent := state.Comparison.Epoch != epoch || time.Since(state.Comparison.Since) < AbsenceGrace
	for _, name := range members {
		lane := lanes[name]
		if lane.Comparison.Epoch == epoch {
			continue
		}
		worker, err := l.Worker(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		soon := worker != "" && !lane.BrowserAway && lane.Comparison.Failed != epoch
		if lane.Comparison.Owed || soon || recent && lane.Comparison.Epoch != "" {
			awaited = append(awaited, name)
		}
	}
	return members, awaited, nil
}

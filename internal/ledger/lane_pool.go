package ledger

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// poolPrefix starts the name under which a pool's jobs wait for a lane. No lane's name has a colon.
const poolPrefix = "pool:"

// PoolLane is the lane of a job that waits in a pool.
func PoolLane(pool string) string { return poolPrefix + pool }

// IsPool reports whether a job's lane is still a pool.
func IsPool(lane string) bool { return strings.HasPrefix(lane, poolPrefix) }

// Draw gives a lane the next conversation of its pool, with all the jobs that are queued in it, and reports
// whether there was one.
func (l *Ledger) Draw(ctx context.Context, lane, pool string) (drawn bool, err error) {
	err = l.step(ctx, "draw", func(t *tx) error {
		drawn = false
		if state, err := l.Lane(ctx, PoolLane(pool)); state.Paused || err != nil {
			return err
		}
		own, err := l.Lane(ctx, lane)
		if err != nil {
			return err
		}
		head, err := l.headBut(ctx, PoolLane(pool), own.Allowances) // another lane may have some of that tool left
		if head != nil && err == nil {
			err = t.assign(head.ConversationKey, lane)
		}
		drawn = len(t.unissued) > 0
		return err
	})
	return drawn, err
}

// assign moves a conversation and its jobs from their pool to a lane.
func (t *tx) assign(thread, lane string) error {
	c, err := t.conversation(thread)
	if err != nil {
		return err
	}
	// A follow-up that was added while its conversation was being drawn goes after it.
	if IsPool(c.Lane) {
		c.Lane = lane
	}
	jobs, err := t.unfinished(c.Key)
	for _, job := range jobs {
		if pool, pooled := strings.CutPrefix(job.Lane, poolPrefix); pooled {
			t.changedLanes[job.Lane] = true
			job.Lane, t.unissued = c.Lane, append(t.unissued, job)
			t.journal(job, "job_assigned", "Lane "+c.Lane+" took it from pool "+pool+".")
		}
	}
	return err
}

// poolLanes reads the lanes that draw from a pool.
func (l *Ledger) poolLanes(ctx context.Context, pool string) (names []string, lanes map[string]*Lane, err error) {
	t := l.begin(ctx)
	names, err = l.Lanes(ctx)
	if err = errors.Join(err, t.lanes.load(t, names...)); err != nil {
		return nil, nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return t.lanes.byName[name].Policy.Pool != pool }), t.lanes.byName, nil
}

// poolWorker describes a worker of any lane in the pool, or returns "".
func (l *Ledger) poolWorker(ctx context.Context, poolLane string) (worker string, err error) {
	names, _, err := l.poolLanes(ctx, strings.TrimPrefix(poolLane, poolPrefix))
	for i := 0; i < len(names) && worker == "" && err == nil; i++ {
		worker, err = l.Worker(ctx, names[i])
	}
	return worker, err
}

// AbsenceGrace is how long after a restart of Redis a pool waits for a lane that has no worker or no browser,
// if nothing shows that writes were lost.
const AbsenceGrace = time.Minute

// Comparison says when the browser of a pool's lane was last compared with the ledger. Only its browser
// knows what a lane has sent, so until then the pool may hold jobs that were sent.
type Comparison struct {
	Epoch  string `json:"epoch,omitempty"`
	Failed string `json:"failed,omitempty"` // an epoch in which the browser could not be read
	Owed   bool   `json:"owed,omitempty"`   // another browser has since shown that writes were lost

	Since time.Time `json:"since,omitzero"` // of the pool itself: when a lane first met Epoch
}

// Compared records that a lane is level with its browser in an epoch or, without read, that its browser could
// not be read.
func (l *Ledger) Compared(ctx context.Context, name, epoch string, read bool) error {
	return l.step(ctx, "compared", func(t *tx) error {
		lane, err := t.lane(name)
		if err != nil || lane.Policy.Pool == "" {
			return err
		}
		pool, err := t.lane(PoolLane(lane.Policy.Pool))
		if err != nil {
			return err
		}
		if pool.Comparison.Epoch != epoch {
			pool.Comparison = Comparison{Epoch: epoch, Since: t.now}
		}
		was := lane.Comparison
		if lane.Comparison.Failed = epoch; read {
			lane.Comparison = Comparison{Epoch: epoch}
		}
		if lane.Comparison != was {
			t.changedLanes[PoolLane(lane.Policy.Pool)] = true
		}
		return nil
	})
}

// suspectPeers makes a pool wait for every other lane that has not been compared in this epoch. noted are its
// lanes as a browser remembers them, for the ledger may have lost some.
func (t *tx) suspectPeers(name, pool string, noted []string, epoch string) error {
	if pool == "" {
		return nil
	}
	names, err := t.l.Lanes(t.ctx)
	if err != nil {
		return err
	}
	for _, other := range slices.Concat(names, noted) {
		lane, err := t.lane(other)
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
func (l *Ledger) Members(ctx context.Context, pool, epoch string) (members, awaited []string, err error) {
	members, lanes, err := l.poolLanes(ctx, pool)
	if err != nil {
		return nil, nil, err
	}
	state, err := l.Lane(ctx, PoolLane(pool))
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

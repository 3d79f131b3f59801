package ledger

import (
	"context"
	"slices"
	"time"
)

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
	names, err := l.Lanes(ctx)
	if err != nil {
		return nil, nil, err
	}
	state, err := l.Lane(ctx, PoolLane(pool))
	if err != nil {
		return nil, nil, err
	}
	recent := state.Comparison.Epoch != epoch || time.Since(state.Comparison.Since) < AbsenceGrace
	for _, name := range names {
		lane, err := l.Lane(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		if lane.Policy.Pool != pool {
			continue
		}
		members = append(members, name)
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

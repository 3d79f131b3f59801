package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
)

// drawFromPool takes work from the lane's pool if the lane could send it now, and reports whether it did.
func (s *laneSession) drawFromPool(ctx context.Context, policy ledger.Policy) (bool, error) {
	if policy.Pool == "" || s.lane.only != "" {
		return false, nil
	}
	if head, err := s.Ledger.Head(ctx, ledger.PoolLane(policy.Pool)); head == nil || err != nil {
		return false, err
	}
	s.wakeAt(time.Now().Add(heldInterval)) // what keeps it from drawing may end unannounced
	next, err := s.Ledger.NextSend(ctx, s.Lane, policy)
	if err != nil || time.Now().Before(next) {
		s.wakeAt(next)
		return false, err
	}
	err = s.Connect(ctx)
	if _, away := errors.AsType[*browser.Trouble](err); away {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if may, err := s.mayDraw(ctx, policy.Pool); !may || err != nil {
		return false, err
	}
	return lanes.Draw(ctx, s.Ledger, s.Lane, policy.Pool)
}

// compareForPool makes sure that a pool with jobs need not wait for this lane, which may be idle, paused or held.
func (s *laneSession) compareForPool(ctx context.Context, state ledger.Lane) error {
	if state.Policy.Pool == "" || s.lane.only != "" {
		return nil
	}
	if head, err := s.Ledger.Head(ctx, ledger.PoolLane(state.Policy.Pool)); head == nil || err != nil {
		return err
	}
	epoch, err := s.Ledger.Epoch(ctx)
	if err != nil || state.Comparison.Epoch == epoch {
		return err
	}
	err = s.For(&ledger.Record{Control: true}, state).Tabs.ReadNotes(ctx, s.lane.noteLoads.Due)
	if _, unreadable := errors.AsType[*browser.Trouble](err); unreadable {
		return lanes.Compared(ctx, s.Ledger, s.Lane, epoch, false)
	}
	return err
}

// mayDraw reports whether the pool is known to hold no job that another of its lanes has sent.
func (s *laneSession) mayDraw(ctx context.Context, pool string) (bool, error) {
	epoch, err := s.Ledger.Epoch(ctx)
	if err != nil {
		return false, err
	}
	members, awaited, err := lanes.Members(ctx, s.Ledger, pool, epoch)
	if err != nil {
		return false, err
	}
	state, err := s.Ledger.Lane(ctx, s.Lane)
	if err != nil {
		return false, err
	}
	// Its own browser may be the one to show that the others must be waited for.
	if state.Comparison.Epoch != epoch && state.Comparison.Failed != epoch {
		s.wakeAt(time.Now().Add(heldRest))
		return false, nil
	}
	self := func(name string) bool { return name == s.Lane }
	s.Peers, awaited = slices.DeleteFunc(members, self), slices.DeleteFunc(awaited, self)
	if len(awaited) > 0 && !slices.Equal(awaited, s.awaited) {
		s.Log.Info("the pool waits until these lanes' browsers have been compared with the ledger", "lanes", awaited)
	}
	s.awaited = awaited
	return len(awaited) == 0, nil
}

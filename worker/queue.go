package worker

import (
	"context"
	"errors"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/limit"
	"cbq/worker/internal/rescue"
	"cbq/worker/internal/round"
	"cbq/worker/internal/run"
)

// processReady does all that can be done now, and reports whether the lane is then held. With upkeep it also puts
// asynq right.
func (s *laneSession) processReady(ctx context.Context, upkeep bool) (held bool, err error) {
	if upkeep { // whoever ended a job may have died before it told those that wait
		if err := s.Ledger.TellWaiters(ctx); err != nil {
			return false, err
		}
	}
	for {
		if err := s.serveControlJobs(ctx, nil); err != nil {
			return false, err
		}
		s.lane.wake = time.Time{}
		state, err := s.Ledger.Lane(ctx, s.Lane)
		if err != nil {
			return false, err
		}
		head, err := s.nextJob(ctx, state)
		switch only := s.lane.only; {
		case err != nil:
			return false, err
		case only != "" && (head == nil || head.ID != only):
			return false, errServed
		case state.Paused && (head == nil || head.OpenRound() == nil && !head.Urgent):
			return false, s.delivery.settle(ctx, true, upkeep)
		case head == nil: // the tasks of jobs whose turn has not come stay in the queue
			pending, err := s.Ledger.Count(ctx, s.Lane, tasks.StatusPending)
			if err != nil {
				return false, err
			}
			return false, s.delivery.settle(ctx, pending > 0, upkeep)
		case head.Status == tasks.StatusPending && !head.Urgent && s.delivery.holdsBack():
			if err := s.delivery.settle(ctx, false, upkeep); err != nil {
				return false, err
			}
		}

		s.faults.jobID = head.ID
		after, err := s.work(ctx, head, state)
		if err != nil {
			return false, err
		}
		if s.faults = (faults{}); after == nil {
			continue
		}
		if after.ResumeAt != nil {
			s.wakeAt(*after.ResumeAt)
		}
		if after.Status.Holds() && !after.HoldsConversationOnly && !after.Over() && (after.Status != tasks.StatusFailed || head.Status == tasks.StatusFailed) {
			return true, s.delivery.settle(ctx, true, upkeep)
		}
		if after.Status == tasks.StatusDone {
			s.Log.Info("done", "job", after.ID, "proof", after.Proof)
		}
		if err := s.delivery.topUp(ctx); err != nil {
			return false, err
		}
		s.delivery.recheck()
	}
}

// nextJob returns the lane's head, once its delayed jobs and its pool have had their chance to give it one.
func (s *laneSession) nextJob(ctx context.Context, state ledger.Lane) (*ledger.Record, error) {
	names := []string{s.Lane}
	if state.Policy.Pool != "" {
		names = append(names, ledger.PoolLane(state.Policy.Pool))
	}
	for _, name := range names {
		next, err := s.Ledger.Release(ctx, name)
		if err != nil {
			return nil, err
		}
		s.wakeAt(next)
	}
	if err := s.compareForPool(ctx, state); err != nil {
		return nil, err
	}
	for {
		head, err := s.Ledger.Head(ctx, s.Lane)
		if head != nil || err != nil || state.Paused {
			return head, err
		}
		if drawn, err := s.drawFromPool(ctx, state.Policy); !drawn || err != nil {
			return nil, err
		}
	}
}

// work takes the lane's head as far as it will go, and returns it as it then stands. nil means that the lane
// must be read again.
func (s *laneSession) work(ctx context.Context, head *ledger.Record, state ledger.Lane) (*ledger.Record, error) {
	after := *head
	switch {
	case head.Status == tasks.StatusFailed && s.SkipFailed:
		return &after, rounds.SkipAutomatically(ctx, s.Ledger, &after)
	case head.Status == tasks.StatusFailed, head.Code == tasks.CodeBranched:
		return &after, rounds.HoldConversationOnly(ctx, s.Ledger, &after)
	}
	if changed, err := needs.Fill(ctx, s.Ledger, head); changed || err != nil {
		return nil, err
	}
	if sent, err := rounds.Adopt(ctx, s.Ledger, head); sent || err != nil {
		return nil, err
	}
	if head.DueAt != nil && head.Attempt.Looks > 0 { // a look at research must not undo the back-off of a job that holds the lane
		defer func(tries run.Tries) { s.Tries = tries }(s.Tries)
	}
	s.Tries.Turn(head)
	r, err := s.Begin(ctx, head.ID, state)
	switch {
	case errors.Is(err, ledger.ErrNotFound) && r == nil, err == nil && r.Job.Status != head.Status: // a person got in between
		return nil, nil
	case err != nil:
		return nil, err
	case r.Job.Limit.Active && r.Conversation != nil:
		err = limit.WaitOut(ctx, r, func() error { return proceed(ctx, r) })
	default:
		err = proceed(ctx, r)
	}
	err = r.Conclude(ctx, limit.Timed(ctx, r, err))
	return r.Job, err
}

// proceed does the next thing that the run's job needs.
func proceed(ctx context.Context, r *run.Run) error {
	if err := limit.Admit(r); err != nil {
		return err
	}
	switch {
	case r.Job.OpenRound() != nil:
		return rescue.Settle(ctx, r)
	case r.Job.Ladder != nil:
		return rescue.NextStage(ctx, r)
	case r.Job.Kind == tasks.KindPrompt:
		return round.New(r).Send(ctx)
	}
	return perform(ctx, r)
}

package ledger

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
)

// Head returns the job that a lane must deal with next, without its long texts, or nil. That is the job
// with an unsettled round, or else an urgent one, or else the oldest that is due, is not set aside and has
// no unfinished job before it in its conversation.
func (l *Ledger) Head(ctx context.Context, lane string) (*Record, error) {
	return l.HeadBut(ctx, lane, nil)
}

// HeadBut is Head for a lane that cannot start the jobs whose tools these allowances show to be used up.
func (l *Ledger) HeadBut(ctx context.Context, lane string, allowances map[string]Allowance) (*Record, error) {
	// Both sets are tiny. The weights put every open round before any urgent job.
	ids, err := l.Redis.ZUnion(ctx, redis.ZStore{Keys: []string{keys.LaneOpen(lane), keys.LaneUrgent(lane)}, Weights: []float64{0x1p-60, 1}, Aggregate: "MIN"}).Result()
	if err != nil {
		return nil, fmt.Errorf("read a lane: %w", err)
	}
	if ahead, err := l.Records(ctx, ids); len(ahead) > 0 {
		return ahead[0], nil
	} else if err != nil {
		return nil, err
	}
	for page, err := range l.Pages(ctx, []string{keys.LaneReady(lane)}, 0, false, 1) {
		if err != nil {
			return nil, err
		}
		if head, err := l.firstInTurn(ctx, page, allowances); head != nil || err != nil {
			return head, err
		}
	}
	return nil, nil
}

// firstInTurn returns the first of these jobs that is ready and has nothing before it in its conversation.
func (l *Ledger) firstInTurn(ctx context.Context, ids []string, allowances map[string]Allowance) (*Record, error) {
	records, err := l.Records(ctx, ids)
	if err != nil {
		return nil, err
	}
	firsts, err := step.ReadEach(ctx, l.Redis, records, func(pipe redis.Pipeliner, r *Record) *redis.ZSliceCmd {
		return pipe.ZRangeWithScores(ctx, keys.ConversationJobs(r.ConversationKey), 0, 0)
	})
	if err != nil {
		return nil, err
	}
	for i, r := range records {
		// A job may have ended between the reads. Its successor in the conversation is then the first.
		if first := firsts[i]; r.Ready() && !allowances[r.Tool].UsedUp() && (len(first) == 0 || int64(first[0].Score) >= r.Seq) {
			return r, nil
		}
	}
	return nil, nil
}

// Ready reports whether only other jobs can keep this one from being its lane's head.
func (r *Record) Ready() bool {
	return !r.OneOff() && !r.Over() && !r.Status.SetAside() && !r.HoldsConversationOnly && !r.Delayed && r.WaitsFor == ""
}

// Obstacle returns the held job that a job is stuck behind, in its conversation, among its needs or on its lane, or nil.
func (l *Ledger) Obstacle(ctx context.Context, r *Record) (*Record, error) {
	if r.ConversationKey != "" && !r.Urgent {
		first, err := l.First(ctx, keys.ConversationJobs(r.ConversationKey))
		if err != nil || first != nil && first.HoldsConversationOnly {
			return first, err
		}
		if r.WaitsFor != "" || first != nil && first.WaitsFor != "" {
			return l.obstacleOfNeeds(ctx, r)
		}
	}
	head, err := l.Head(ctx, r.Lane)
	if err != nil || head == nil || !head.Status.Holds() || head.DueAt != nil { // one that is back for a look is no obstacle
		return nil, err
	}
	return head, nil
}

// Release lets a lane's jobs that are delayed or away take their places once they are due.
// It returns when the next will be due, or the zero time if none waits.
func (l *Ledger) Release(ctx context.Context, lane string) (time.Time, error) {
	for size := int64(1); ; size = PageSize {
		delayed, err := l.Redis.ZRangeWithScores(ctx, keys.LaneDelayed(lane), 0, size-1).Result()
		if len(delayed) == 0 {
			return time.Time{}, err
		}
		dueAt := func(z redis.Z) time.Time { return time.UnixMilli(int64(z.Score)) }
		if next := dueAt(delayed[0]); time.Now().Before(next) {
			return next, nil
		}
		err = l.Step(ctx, "release", func(t *Tx) error {
			for _, z := range delayed {
				if t.Now.Before(dueAt(z)) {
					break
				}
				job, err := t.Job(step.Text(z.Member))
				if err != nil {
					return err
				}
				job.Delayed, job.HoldsConversationOnly = false, job.HoldsConversationOnly && !job.Away()
			}
			return nil
		})
		if err != nil {
			return time.Time{}, err
		}
	}
}

// Unsettled returns the lane's job that has an open round, or nil.
func (l *Ledger) Unsettled(ctx context.Context, lane string) (*Record, error) {
	head, err := l.Head(ctx, lane)
	if err != nil || head == nil || head.OpenRound() == nil {
		return nil, err
	}
	return head, nil
}

// NextControl returns a lane's oldest unfinished control job, or nil.
func (l *Ledger) NextControl(ctx context.Context, lane string) (*Record, error) {
	return l.First(ctx, keys.LaneControl(lane))
}

// Wait is what keeps a pending job from starting. It is zero for any other job, and for one that is next.
type Wait struct {
	Behind *Record   // a job that must go first
	Until  time.Time // its own delay
	Paused bool      // its lane is
	Idle   bool      // no worker serves its lane
}

// LaneWait says what keeps any job of a lane from starting.
func (l *Ledger) LaneWait(ctx context.Context, name string) (Wait, error) {
	lane, errLane := l.Lane(ctx, name)
	worker, errWorker := l.Worker(ctx, name)
	head, errHead := l.Head(ctx, name)
	return Wait{Behind: head, Paused: lane.Paused, Idle: worker == ""}, cmp.Or(errLane, errWorker, errHead)
}

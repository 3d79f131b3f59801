package lanes

import (
	"context"
	"errors"
	"slices"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// ShowServedQueues has asynq list the queue of each lane that a worker serves. By itself it knows of a queue
// only from its first task.
func ShowServedQueues(ctx context.Context, l *ledger.Ledger) error {
	lanes, err := l.Lanes(ctx)
	for i := 0; i < len(lanes) && err == nil; i++ {
		var worker string
		if worker, err = l.Worker(ctx, lanes[i]); worker != "" && !ledger.IsPool(lanes[i]) {
			err = l.Queues.Register(ctx, tasks.Queue(lanes[i]))
		}
	}
	return err
}

// Reissue adds tasks for pending jobs, but for those in hand, while the lane's queue is shorter than the front of its
// backlog, and reports whether it added any. The lane has other work, so one call looks at one page of jobs. cursor
// keeps its place.
func Reissue(ctx context.Context, l *ledger.Ledger, lane string, cursor *int64, inHand ...string) (some bool, err error) {
	pending, err := l.Count(ctx, lane, tasks.StatusPending)
	if pending == 0 || err != nil {
		return false, err
	}
	queued, err := l.Queues.Length(ctx, tasks.Queue(lane))
	missing, after := min(pending, ledger.TaskFront)-queued, *cursor
	if *cursor = 0; missing <= 0 || err != nil {
		return false, err
	}
	waiting, err := l.Queues.Waiting(ctx, tasks.Queue(lane))
	if err != nil {
		return false, err
	}
	page, err := l.Redis.ZRangeByScoreWithScores(ctx, keys.LaneStatus(lane, string(tasks.StatusPending)), ledger.Past(after, ledger.PageSize)).Result()
	for _, z := range page {
		if id := step.Text(z.Member); !slices.Contains(waiting, id) && !slices.Contains(inHand, id) {
			added := false
			r, err := l.Peek(ctx, id)
			if err == nil {
				added, err = l.Queues.Issue(ctx, ledger.QueueOf(r), r.Kind, id)
			}
			if added {
				some, missing = true, missing-1
			}
			if missing == 0 || err != nil && !errors.Is(err, ledger.ErrNotFound) {
				return some, err
			}
		}
	}
	if len(page) == ledger.PageSize {
		*cursor = int64(page[ledger.PageSize-1].Score)
	}
	return some, err
}

// Withdraw removes the task of a job that was served without it.
func Withdraw(l *ledger.Ledger, r *ledger.Record) { l.Queues.Withdraw(ledger.QueueOf(r), r.ID) }

// SetQueuePause makes asynq hold back, or deliver, the tasks of a lane's jobs. Control tasks always flow.
func SetQueuePause(l *ledger.Ledger, lane string, paused bool) {
	l.Queues.SetPaused(tasks.ControlQueue(lane), false)
	l.Queues.SetPaused(tasks.Queue(lane), paused)
}

package ledger

import (
	"context"
	"errors"
	"slices"

	"cbq/internal/crashpoint"
	"cbq/internal/keys"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// taskFront is how many of a lane's pending jobs have a task. Each costs Redis a write of its own, so the rest of
// a backlog get theirs from the lane's worker as they move up.
const taskFront = 500

func queueOf(r *Record) string {
	if r.oneOff() {
		return tasks.ControlQueue(r.Lane)
	}
	return tasks.Queue(r.Lane)
}

// issueAll gives pending jobs their tasks. One in a pool gets it when a lane takes it. A failure loses nothing,
// since the lane's worker reissues what is missing.
func (l *Ledger) issueAll(ctx context.Context, records []*Record) {
	for _, r := range records {
		if r.Status != tasks.StatusPending || IsPool(r.Lane) {
			continue
		}
		crashpoint.At("before:issue")
		queued, err := l.queues.Length(ctx, queueOf(r))
		if queued < taskFront && err == nil {
			_, err = l.queues.Issue(ctx, queueOf(r), r.Kind, r.ID)
		}
		if err != nil {
			return
		}
		crashpoint.At("after:issue")
	}
}

// Reissue adds tasks for pending jobs, but for those in hand, while the lane's queue is shorter than the front of its
// backlog, and reports whether it added any. The lane has other work, so one call looks at one page of jobs. cursor
// keeps its place.
func (l *Ledger) Reissue(ctx context.Context, lane string, cursor *int64, inHand ...string) (some bool, err error) {
	pending, err := l.Count(ctx, lane, tasks.StatusPending)
	if pending == 0 || err != nil {
		return false, err
	}
	queued, err := l.queues.Length(ctx, tasks.Queue(lane))
	missing, after := min(pending, taskFront)-queued, *cursor
	if *cursor = 0; missing <= 0 || err != nil {
		return false, err
	}
	waiting, err := l.queues.Waiting(ctx, tasks.Queue(lane))
	if err != nil {
		return false, err
	}
	page, err := l.rdb.ZRangeByScoreWithScores(ctx, keys.LaneStatus(lane, string(tasks.StatusPending)), past(after, pageSize)).Result()
	for _, z := range page {
		if id := step.Text(z.Member); !slices.Contains(waiting, id) && !slices.Contains(inHand, id) {
			added := false
			r, err := l.Peek(ctx, id)
			if err == nil {
				added, err = l.queues.Issue(ctx, queueOf(r), r.Kind, id)
			}
			if added {
				some, missing = true, missing-1
			}
			if missing == 0 || err != nil && !errors.Is(err, ErrNotFound) {
				return some, err
			}
		}
	}
	if len(page) == pageSize {
		*cursor = int64(page[pageSize-1].Score)
	}
	return some, err
}

// Withdraw removes the task of a job that was served without it.
func (l *Ledger) Withdraw(r *Record) { l.queues.Withdraw(queueOf(r), r.ID) }

// SetQueuePause makes asynq hold back, or deliver, the tasks of a lane's jobs. Control tasks always flow.
func (l *Ledger) SetQueuePause(lane string, paused bool) {
	l.queues.SetPaused(tasks.ControlQueue(lane), false)
	l.queues.SetPaused(tasks.Queue(lane), paused)
}

// MendQueues repairs the queues that asynq cannot describe.
func (l *Ledger) MendQueues(ctx context.Context) error { return l.queues.Mend(ctx) }

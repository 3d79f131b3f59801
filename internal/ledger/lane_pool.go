package ledger

import (
	"context"
	"strings"
)

// poolPrefix starts the name under which a pool's jobs wait for a lane. No lane's name has a colon.
const poolPrefix = "pool:"

// PoolLane is the lane of a job that waits in a pool.
func PoolLane(pool string) string { return poolPrefix + pool }

// IsPool reports whether a job's lane is still a pool.
func IsPool(lane string) bool { return strings.HasPrefix(lane, poolPrefix) }

// Draw gives a lane the next conversation of its pool, with all the jobs that are queued in it, and reports
// whether there was one.
func (l *Ledger) Draw(ctx context.Context, lane, pool string) (bool, error) {
	var moved []*Record
	err := l.step(ctx, "draw", func(t *tx) error {
		moved = nil
		if state, err := l.Lane(ctx, PoolLane(pool)); state.Paused || err != nil {
			return err
		}
		head, err := l.Head(ctx, PoolLane(pool))
		if head == nil || err != nil {
			return err
		}
		moved, err = t.assign(head.ConversationKey, lane)
		return err
	})
	if err == nil {
		l.issueAll(ctx, moved)
	}
	return len(moved) > 0, err
}

// assign moves a conversation and its jobs from their pool to a lane, and returns the jobs.
func (t *tx) assign(thread, lane string) (moved []*Record, err error) {
	c, err := t.conversation(thread)
	if err != nil {
		return nil, err
	}
	// A follow-up that was added while its conversation was being drawn goes after it.
	if IsPool(c.Lane) {
		c.Lane = lane
	}
	jobs, err := t.unfinished(c.Key)
	for _, job := range jobs {
		if pool, pooled := strings.CutPrefix(job.Lane, poolPrefix); pooled {
			t.changedLanes[job.Lane] = true
			job.Lane, moved = c.Lane, append(moved, job)
			t.journal(job, "job_assigned", "Lane "+c.Lane+" took it from pool "+pool+".")
		}
	}
	return moved, err
}

// poolWorker describes a worker of any lane in the pool, or returns "".
func (l *Ledger) poolWorker(ctx context.Context, poolLane string) (string, error) {
	names, err := l.Lanes(ctx)
	for _, name := range names {
		lane, err := l.Lane(ctx, name)
		if err != nil {
			return "", err
		}
		if PoolLane(lane.Policy.Pool) != poolLane {
			continue
		}
		if worker, err := l.Worker(ctx, name); worker != "" || err != nil {
			return worker, err
		}
	}
	return "", err
}

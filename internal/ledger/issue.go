package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"cbq/internal/crashpoint"
	"cbq/tasks"
)

// taskTimeout stands for none: asynq gives a task without one 30 minutes.
const taskTimeout = 365 * 24 * time.Hour

// queuePrefix starts the names of the keys of one of asynq's queues.
func queuePrefix(queue string) string { return "asynq:{" + queue + "}:" }

func queueOf(r *Record) string {
	if r.oneOff() {
		return tasks.ControlQueue(r.Lane)
	}
	return tasks.Queue(r.Lane)
}

// issueAll gives each pending job its task. A failure loses nothing, since the lane's worker reissues
// what is missing.
func (l *Ledger) issueAll(ctx context.Context, records []*Record) {
	pipe := l.rdb.Pipeline()
	together := asynq.NewClientFromRedisClient(pipelined{l.rdb, pipe})
	known := map[string]bool{} // the queues whose server has been given asynq's script
	for _, r := range records {
		if !r.needsTask() {
			continue
		}
		var err error
		crashpoint.At("before:issue")
		if known[queueOf(r)] {
			_, err = together.EnqueueContext(ctx, taskFor(r), asynq.TaskID(r.ID))
		} else {
			_, err = l.Issue(ctx, r)
		}
		if known[queueOf(r)] = true; err != nil {
			return
		}
		crashpoint.At("after:issue")
	}
	_, _ = pipe.Exec(ctx)
}

// pipelined gathers asynq's enqueueing into one request, for which Redis syncs its disk once.
type pipelined struct {
	redis.UniversalClient
	pipe redis.Pipeliner
}

func (p pipelined) SAdd(ctx context.Context, key string, members ...any) *redis.IntCmd {
	return p.pipe.SAdd(ctx, key, members...)
}

func (p pipelined) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	p.pipe.EvalSha(ctx, sha, keys, args...)
	return redis.NewCmdResult(int64(1), nil)
}

func taskFor(r *Record) *asynq.Task {
	return asynq.NewTask(r.Kind.TaskType(), []byte(encode(tasks.Payload{JobID: r.ID})), asynq.Queue(queueOf(r)), asynq.Timeout(taskTimeout))
}

// Issue makes sure that a task for the job waits in its queue, and reports whether it had to add one.
func (l *Ledger) Issue(ctx context.Context, r *Record) (bool, error) {
	// A client registers a queue only once, and a person can delete the queue in asynqmon.
	queue, task := asynq.NewClientFromRedisClient(l.rdb), taskFor(r)
	// An id stays taken while its task is archived, or active under a worker that has died.
	for n := 0; ; n++ {
		id := r.ID
		if n > 0 {
			id = fmt.Sprintf("%s.%d", r.ID, n)
		}
		_, err := queue.EnqueueContext(ctx, task, asynq.TaskID(id))
		if !errors.Is(err, asynq.ErrTaskIDConflict) {
			return err == nil, err
		}
		info, err := l.inspector.GetTaskInfo(queueOf(r), id)
		if err != nil && !errors.Is(err, asynq.ErrTaskNotFound) {
			return false, fmt.Errorf("inspect a task: %w", err)
		}
		if err == nil && info.State == asynq.TaskStatePending {
			return false, nil
		}
	}
}

// Reissue adds tasks for pending jobs while the lane's queue is shorter than its backlog, and reports whether
// it added any. The lane has other work, so one call looks at one page of jobs. cursor keeps its place.
func (l *Ledger) Reissue(ctx context.Context, lane string, cursor *int64) (some bool, err error) {
	missing, err := l.Count(ctx, lane, tasks.StatusPending)
	if missing == 0 || err != nil {
		return false, err
	}
	// asynq's own count needs MEMORY USAGE, which some services refuse.
	queued, err := l.rdb.LLen(ctx, queuePrefix(tasks.Queue(lane))+"pending").Result()
	if err != nil {
		return false, fmt.Errorf("count tasks: %w", err)
	}
	missing -= queued
	after, seen := *cursor, 0
	if *cursor = 0; missing <= 0 {
		return false, nil
	}
	for r, err := range l.Jobs(ctx, Filter{Lanes: []string{lane}, Statuses: []tasks.Status{tasks.StatusPending}, After: after}) {
		if err != nil {
			return some, err
		}
		added, err := l.Issue(ctx, r)
		if added {
			some, missing = true, missing-1
		}
		if seen++; seen == pageSize {
			*cursor = r.Seq
		}
		if missing == 0 || seen == pageSize || err != nil {
			return some, err
		}
	}
	return some, nil
}

// Withdraw removes the task of a job that was served without it.
func (l *Ledger) Withdraw(r *Record) {
	_ = l.inspector.DeleteTask(queueOf(r), r.ID) // a task that stays behind does nothing
}

// SetQueuePause makes asynq hold back, or deliver, the tasks of a lane's jobs. Control tasks always flow.
func (l *Ledger) SetQueuePause(lane string, paused bool) {
	// asynq calls it an error when the queue is already so. A real one is put right by the next call.
	_ = l.inspector.UnpauseQueue(tasks.ControlQueue(lane))
	if paused {
		_ = l.inspector.PauseQueue(tasks.Queue(lane))
	} else {
		_ = l.inspector.UnpauseQueue(tasks.Queue(lane))
	}
}

// Package taskqueue keeps the asynq tasks that cue workers. A task holds only a job's id, and may be lost or repeated.
package taskqueue

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// timeout stands for none: asynq gives a task without one 30 minutes.
const timeout = 365 * 24 * time.Hour

// Queues are asynq's queues on one Redis.
type Queues struct {
	rdb       redis.UniversalClient
	inspector *asynq.Inspector
}

// New returns the queues of a Redis.
func New(rdb redis.UniversalClient) Queues {
	return Queues{rdb, asynq.NewInspectorFromRedisClient(rdb)}
}

// queuePrefix starts the names of the keys of a queue.
func queuePrefix(queue string) string { return "asynq:{" + queue + "}:" }

// Issue makes sure that a task for the job waits in a queue, and reports whether it had to add one.
func (q Queues) Issue(ctx context.Context, queue string, kind tasks.Kind, jobID string) (bool, error) {
	// A client registers a queue only once, and a person can delete the queue in asynqmon.
	client := asynq.NewClientFromRedisClient(q.rdb)
	task := asynq.NewTask(kind.TaskType(), []byte(packed.JSON(tasks.Payload{JobID: jobID})), asynq.Queue(queue), asynq.Timeout(timeout))
	// An id stays taken while its task is archived, or active under a worker that has died.
	for n, id := 1, jobID; ; n, id = n+1, fmt.Sprintf("%s.%d", jobID, n) {
		_, err := client.EnqueueContext(ctx, task, asynq.TaskID(id))
		if !errors.Is(err, asynq.ErrTaskIDConflict) {
			return err == nil, err
		}
		info, err := q.inspector.GetTaskInfo(queue, id)
		if err != nil && !errors.Is(err, asynq.ErrTaskNotFound) {
			return false, fmt.Errorf("inspect a task: %w", err)
		}
		if err == nil && info.State == asynq.TaskStatePending {
			return false, nil
		}
	}
}

// Register adds a queue to those that asynq lists.
func (q Queues) Register(ctx context.Context, queue string) error {
	return q.rdb.SAdd(ctx, "asynq:queues", queue).Err()
}

// Length counts the tasks that wait in a queue. asynq's own count needs MEMORY USAGE, which some services refuse.
func (q Queues) Length(ctx context.Context, queue string) (int64, error) {
	return q.rdb.LLen(ctx, queuePrefix(queue)+"pending").Result()
}

// Waiting lists the ids of those tasks.
func (q Queues) Waiting(ctx context.Context, queue string) ([]string, error) {
	return q.rdb.LRange(ctx, queuePrefix(queue)+"pending", 0, -1).Result()
}

// Withdraw removes a job's task.
func (q Queues) Withdraw(queue, jobID string) {
	_ = q.inspector.DeleteTask(queue, jobID) // a task that stays behind does nothing
}

// SetPaused makes asynq hold back, or deliver, a queue's tasks.
func (q Queues) SetPaused(queue string, paused bool) {
	// asynq calls it an error when the queue is already so. A real one is put right by the next call.
	if paused {
		_ = q.inspector.PauseQueue(queue)
	} else {
		_ = q.inspector.UnpauseQueue(queue)
	}
}

//go:embed mend.lua
var mendSource string

var mendScript = redis.NewScript(mendSource)

// Mend repairs each queue that asynq cannot describe because it lists a task whose hash is gone. One
// such id would otherwise blank all of asynq's metrics, and asynqmon. No job is touched.
func (q Queues) Mend(ctx context.Context) error {
	queues, err := q.inspector.Queues()
	if err != nil {
		return fmt.Errorf("list queues: %w", err)
	}
	for _, queue := range queues {
		if _, err := q.inspector.GetQueueInfo(queue); err == nil {
			continue
		}
		prefix := queuePrefix(queue)
		var lists []string
		for _, state := range []string{"pending", "active", "scheduled", "retry", "archived", "completed"} {
			lists = append(lists, prefix+state)
		}
		if err := mendScript.Run(ctx, q.rdb, lists, prefix+"t:").Err(); err != nil {
			return fmt.Errorf("mend queue %s: %w", queue, err)
		}
	}
	return nil
}

package taskqueue

import "context"

// Register adds a queue to those that asynq lists.
func (q Queues) Register(ctx context.Context, queue string) error {
	return q.rdb.SAdd(ctx, "asynq:queues", queue).Err()
}

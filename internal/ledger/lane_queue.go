package ledger

import (
	"context"

	"cbq/tasks"
)

// ShowServedQueues has asynq list the queue of each lane that a worker serves. By itself it knows of a queue
// only from its first task.
func (l *Ledger) ShowServedQueues(ctx context.Context) error {
	lanes, err := l.Lanes(ctx)
	for i := 0; i < len(lanes) && err == nil; i++ {
		var worker string
		if worker, err = l.Worker(ctx, lanes[i]); worker != "" && !IsPool(lanes[i]) {
			err = l.queues.Register(ctx, tasks.Queue(lanes[i]))
		}
	}
	return err
}

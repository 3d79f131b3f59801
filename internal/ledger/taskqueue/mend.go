package taskqueue

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/redis/go-redis/v9"
)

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

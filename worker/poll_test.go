package worker

import (
	"context"
	"testing"
	"time"

	"github.com/hibiken/asynq"

	"cbq/internal/testkit"
)

// The poller knows a poll by asynq's keys, which a new asynq might change.
func TestAsynqsPollWaitsUntilItIsHurried(t *testing.T) {
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	if _, err := asynq.NewClientFromRedisClient(rdb).Enqueue(asynq.NewTask("task", nil), asynq.Queue("lane")); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(ctx)
	p := &poller{UniversalClient: rdb, firstQueue: "lane", done: ctx.Done(), hurried: make(chan struct{}), gap: time.Hour}
	server := asynq.NewServerFromRedisClient(p, asynq.Config{Queues: map[string]int{"lane": 1}, LogLevel: asynq.FatalLevel})
	delivered := make(chan struct{})
	if err := server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { close(delivered); return nil })); err != nil {
		t.Fatal(err)
	}
	defer server.Shutdown()
	defer stop()

	select {
	case p.hurried <- struct{}{}:
	case <-delivered:
		t.Fatal("asynq polled without waiting")
	}
	select {
	case <-delivered:
	case <-ctx.Done():
		t.Fatal("the task was never delivered")
	}
}

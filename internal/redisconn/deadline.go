package redisconn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// patience is how long a command may take in all.
const patience = 3500 * time.Millisecond

// deadlineHook bounds a whole command. The client's own timeouts bound single
// steps, and multiply with its retries and with the number of nodes.
type deadlineHook struct{}

func (deadlineHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (deadlineHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return bounded(ctx, []redis.Cmder{cmd}, func(ctx context.Context) error { return next(ctx, cmd) })
	}
}

func (deadlineHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return bounded(ctx, cmds, func(ctx context.Context) error { return next(ctx, cmds) })
	}
}

func bounded(ctx context.Context, cmds []redis.Cmder, run func(context.Context) error) error {
	limit := patience
	for _, cmd := range cmds {
		block, blocks := blockTime(cmd)
		if blocks && block == 0 {
			return run(ctx) // It asked to wait for ever.
		}
		limit += block
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= limit {
		return run(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := run(limited)
	if errors.Is(err, context.DeadlineExceeded) {
		// The caller must not take our limit for the end of its own context.
		return fmt.Errorf("no answer from Redis: %w", os.ErrDeadlineExceeded)
	}
	return err
}

// blockTime reports whether cmd asks Redis to hold back its reply, and how long. cbq has two commands that do.
func blockTime(cmd redis.Cmder) (time.Duration, bool) {
	args := cmd.Args()
	at := len(args) - 2
	if cmd.Name() == "xread" {
		at = slices.Index(args, any("block"))
	}
	if at < 0 || cmd.Name() != "xread" && cmd.Name() != "wait" {
		return 0, false
	}
	d, err := time.ParseDuration(fmt.Sprint(args[at+1], "ms"))
	return d, err == nil
}

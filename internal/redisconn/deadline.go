package redisconn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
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

// blockTime reports whether cmd asks Redis to hold back its reply, and how long.
func blockTime(cmd redis.Cmder) (time.Duration, bool) {
	args := cmd.Args()
	duration := func(i int, unit string) (time.Duration, bool) {
		if i >= len(args) {
			return 0, false
		}
		d, err := time.ParseDuration(fmt.Sprint(args[i]) + unit)
		return d, err == nil
	}
	switch cmd.Name() {
	case "blpop", "brpop", "brpoplpush", "blmove", "bzpopmin", "bzpopmax":
		return duration(len(args)-1, "s")
	case "blmpop", "bzmpop":
		return duration(1, "s")
	case "wait", "waitaof":
		return duration(len(args)-1, "ms")
	case "xread", "xreadgroup":
		for i, arg := range args {
			if word, ok := arg.(string); ok && strings.EqualFold(word, "block") {
				return duration(i+1, "ms")
			}
		}
	}
	return 0, false
}

package worker

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// longestPollGap is how often an idle lane asks asynq for a task.
const longestPollGap = time.Second

// poller is the Redis client of a lane's asynq server. That server can only poll, at one fixed interval. So
// it is set to poll without pause, and each poll waits here: not at all when the lane expects a task, and
// twice as long after each that finds none.
type poller struct {
	redis.UniversalClient
	firstQueue string // a poll begins with it
	done       <-chan struct{}
	hurried    chan struct{}
	gap        time.Duration // only the server's one polling goroutine uses it
}

// hurry says that a task has just been issued, or is about to be.
func (p *poller) hurry() {
	select {
	case p.hurried <- struct{}{}:
	default:
	}
}

func (p *poller) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	dequeues := len(keys) > 1 && strings.HasSuffix(keys[1], ":paused")
	if dequeues && strings.Contains(keys[1], "{"+p.firstQueue+"}") {
		select {
		case <-time.After(p.gap):
			p.gap = min(2*p.gap+time.Millisecond, longestPollGap)
		case <-p.hurried:
			p.gap = 0
		case <-p.done:
			return redis.NewCmdResult(nil, redis.Nil)
		}
	}
	cmd := p.UniversalClient.EvalSha(ctx, sha, keys, args...)
	if dequeues && cmd.Err() == nil {
		p.gap = 0
	}
	return cmd
}

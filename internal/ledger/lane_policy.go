package ledger

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
)

// Policy is how a lane orders and paces its jobs. It stays with the lane until it is changed.
type Policy struct {
	ByConversation bool          `json:"by_conversation,omitempty"` // a job's own trouble holds only its conversation
	Pool           string        `json:"pool,omitempty"`
	MinGap         time.Duration `json:"min_gap,omitempty"` // between two sends
	Budget         int           `json:"budget,omitempty"`  // sends in any one Period
	Period         time.Duration `json:"period,omitempty"`
}

// String spells the policy as the worker's flags do.
func (p Policy) String() string {
	text := map[bool]string{false: "order strict", true: "order conversation"}[p.ByConversation]
	if p.Pool != "" {
		text += ", pool " + p.Pool
	}
	if p.MinGap > 0 {
		text += fmt.Sprint(", min-gap ", p.MinGap)
	}
	if p.Budget > 0 {
		text += fmt.Sprint(", budget ", p.Budget, "/", p.Period)
	}
	return text
}

// sendsKept is how many send times a lane remembers at least, so that a new budget counts earlier sends.
const sendsKept = 1000

// Configure changes a lane's policy, and returns it.
func (l *Ledger) Configure(ctx context.Context, name string, change func(*Policy)) (policy Policy, err error) {
	err = l.onLane(ctx, "configure", name, func(_ *tx, lane *Lane) {
		change(&lane.Policy)
		policy = lane.Policy
	})
	return policy, err
}

// spend counts a send against the lane's pace.
func (t *tx) spend(name string, lane *Lane) {
	t.Write("LPUSH", keys.LaneSends(name), strconv.FormatInt(t.now.UnixMicro(), 10))
	if lane.Dispatches%100 == 0 {
		t.Write("LTRIM", keys.LaneSends(name), "0", strconv.Itoa(max(lane.Policy.Budget, sendsKept)))
	}
}

// NextSend returns the earliest time at which a lane's policy allows a send.
func (l *Ledger) NextSend(ctx context.Context, name string, policy Policy) (next time.Time, err error) {
	for _, rule := range []struct {
		sends int
		span  time.Duration
	}{{1, policy.MinGap}, {policy.Budget, policy.Period}} {
		if rule.span == 0 {
			continue
		}
		at, err := l.rdb.LIndex(ctx, keys.LaneSends(name), int64(rule.sends-1)).Int64()
		if err != nil && !errors.Is(err, redis.Nil) {
			return next, fmt.Errorf("read a lane's pace: %w", err)
		}
		if free := time.UnixMicro(at).Add(rule.span); free.After(next) {
			next = free
		}
	}
	return next, nil
}

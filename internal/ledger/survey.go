package ledger

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/tasks"
)

// Survey is how a lane stands, in numbers.
type Survey struct {
	Lane
	Name          string
	Worker        string // who serves it, or ""
	Counts        map[tasks.Status]int64
	Uncertain     int64
	Holds         []*Record // oldest job first
	OldestPending *Record
	Tally         Tally
}

// BrowserPresent reports whether a worker serves the lane and finds its browser.
func (s *Survey) BrowserPresent() bool { return s.Worker != "" && !s.BrowserAway }

// Survey reads every lane. Its cost does not grow with the number of jobs that are queued or over.
func (l *Ledger) Survey(ctx context.Context) ([]*Survey, error) {
	names, err := l.Lanes(ctx)
	surveys := make([]*Survey, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		surveys[i], err = l.survey(ctx, names[i])
	}
	return surveys, err
}

func (l *Ledger) survey(ctx context.Context, name string) (s *Survey, err error) {
	pipe := l.rdb.TxPipeline()
	counts := map[tasks.Status]*redis.IntCmd{}
	for _, status := range tasks.Statuses() {
		counts[status] = pipe.ZCard(ctx, keys.LaneStatus(name, string(status)))
	}
	uncertain, tally := pipe.ZCard(ctx, keys.LaneUncertain(name)), pipe.HGetAll(ctx, keys.LaneTally(name))
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("count a lane's jobs: %w", err)
	}
	s = &Survey{Name: name, Counts: map[tasks.Status]int64{}, Uncertain: uncertain.Val(), Tally: Tally{}}
	var holding []tasks.Status
	for status, count := range counts {
		if s.Counts[status] = count.Val(); status.Holds() {
			holding = append(holding, status)
		}
	}
	for field, value := range tally.Val() {
		s.Tally[field], _ = strconv.ParseInt(value, 10, 64) // only HINCRBY writes them
	}
	for r, err := range l.Jobs(ctx, Filter{Lanes: []string{name}, Statuses: holding}) {
		if err != nil {
			return nil, err
		}
		if r.Status.Holds() { // it may have moved on between the two reads
			s.Holds = append(s.Holds, r)
		}
	}
	if s.OldestPending, err = l.first(ctx, keys.LaneStatus(name, string(tasks.StatusPending))); err != nil {
		return nil, err
	}
	if s.Lane, err = l.Lane(ctx, name); err != nil {
		return nil, err
	}
	s.Worker, err = l.Worker(ctx, name)
	return s, err
}

// SetBrowserAway records whether a lane's worker finds its browser.
func (l *Ledger) SetBrowserAway(ctx context.Context, name string, away bool) error {
	return l.step(ctx, "presence", func(t *tx) error {
		lane, err := t.lane(name)
		if err == nil {
			lane.BrowserAway = away
		}
		return err
	})
}

// NewestAliases lists the aliases that the n newest conversations have.
func (l *Ledger) NewestAliases(ctx context.Context, n int64) (aliases []string, err error) {
	names, err := l.rdb.ZRevRange(ctx, keys.Conversations, 0, n-1).Result()
	if err != nil {
		return nil, fmt.Errorf("list conversations: %w", err)
	}
	conversations, err := l.conversations(ctx, names)
	for _, c := range conversations {
		if c.Alias != "" {
			aliases = append(aliases, c.Alias)
		}
	}
	return aliases, err
}

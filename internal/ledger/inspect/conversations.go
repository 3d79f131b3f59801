package inspect

import (
	"context"
	"fmt"

	"cbq/internal/keys"
	"cbq/internal/ledger"
)

// Queued reads a conversation's first unfinished jobs, in order, with their texts.
func (l View) Queued(ctx context.Context, key string, most int64) ([]*ledger.Record, error) {
	ids, err := l.Redis.ZRange(ctx, keys.ConversationJobs(key), 0, most-1).Result()
	if err != nil {
		return nil, fmt.Errorf("read a conversation: %w", err)
	}
	return l.WithConversationIDs(l.WholeRecords)(ctx, ids)
}

// NewestOfLength reads, of so many of the newest conversations, those that have this number of turns.
func (l View) NewestOfLength(ctx context.Context, among int64, turns int) ([]*ledger.Reading, error) {
	newest, _, err := l.NewestConversations(ctx, 0, among)
	var names []string
	for _, c := range newest {
		if c.Turns == turns {
			names = append(names, c.Key)
		}
	}
	if len(names) == 0 {
		return nil, err
	}
	return l.ReadingsWith(ctx, names)
}

// NewestAliases lists the aliases that the n newest conversations have.
func (l View) NewestAliases(ctx context.Context, n int64) (aliases []string, err error) {
	conversations, _, err := l.NewestConversations(ctx, 0, n)
	for _, c := range conversations {
		if c.Alias != "" {
			aliases = append(aliases, c.Alias)
		}
	}
	return aliases, err
}

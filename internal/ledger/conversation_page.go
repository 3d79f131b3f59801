package ledger

import (
	"context"
	"fmt"

	"cbq/internal/keys"
)

// NewestConversations reads a part of the list of conversations, newest first, and says how many there are.
func (l *Ledger) NewestConversations(ctx context.Context, offset, limit int64) ([]*Conversation, int64, error) {
	pipe := l.rdb.Pipeline()
	names, total := pipe.ZRevRange(ctx, keys.Conversations, offset, offset+limit-1), pipe.ZCard(ctx, keys.Conversations)
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, 0, fmt.Errorf("list conversations: %w", err)
	}
	conversations, err := l.conversations(ctx, names.Val())
	return conversations, total.Val(), err
}

// Queued reads a conversation's first unfinished jobs, in order, with their texts.
func (l *Ledger) Queued(ctx context.Context, key string, most int64) ([]*Record, error) {
	ids, err := l.rdb.ZRange(ctx, keys.ConversationJobs(key), 0, most-1).Result()
	if err != nil {
		return nil, fmt.Errorf("read a conversation: %w", err)
	}
	return l.named(l.wholeRecords)(ctx, ids)
}

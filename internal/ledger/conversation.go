package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
)

// Conversation reads the conversation with this key.
func (l *Ledger) Conversation(ctx context.Context, key string) (*Conversation, error) {
	found, err := l.conversations(ctx, []string{key})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, notFound("the ledger has no conversation %q", key)
	}
	return found[0], nil
}

// FindConversation reads the conversation that a target names.
func (l *Ledger) FindConversation(ctx context.Context, target Target) (c *Conversation, err error) {
	err = l.step(ctx, "read", func(t *tx) error {
		key, err := t.lookUp(target)
		if err != nil {
			return err
		}
		if key == "" {
			return noSuchConversation(target.Name)
		}
		c, err = t.conversation(key)
		return err
	})
	return c, err
}

// Conversations lists every conversation, oldest first.
func (l *Ledger) Conversations(ctx context.Context) iter.Seq2[*Conversation, error] {
	return func(yield func(*Conversation, error) bool) {
		for page, err := range l.pages(ctx, []string{keys.Conversations}, 0, false, pageSize) {
			var found []*Conversation
			if err == nil {
				found, err = l.conversations(ctx, page)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, c := range found {
				if !yield(c, nil) {
					return
				}
			}
		}
	}
}

// conversations reads the conversations with these keys, leaving out any that are gone.
func (l *Ledger) conversations(ctx context.Context, names []string) (found []*Conversation, err error) {
	pipe := l.rdb.Pipeline()
	reads := make([]*redis.SliceCmd, len(names))
	for i, key := range names {
		reads[i] = pipe.HMGet(ctx, keys.Conversation(key), "doc")
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("read conversations: %w", err)
	}
	for _, read := range reads {
		if doc := text(read.Val()[0]); doc != "" {
			c := &Conversation{}
			if err := json.Unmarshal([]byte(doc), c); err != nil {
				return nil, fmt.Errorf("decode a conversation: %w", err)
			}
			found = append(found, c)
		}
	}
	return found, nil
}

// Transcript reads a conversation's turns, from the one with this index to the last.
func (l *Ledger) Transcript(ctx context.Context, key string, from int) ([]Entry, error) {
	return readList[Entry](ctx, l, keys.Transcript(key), from)
}

func readList[T any](ctx context.Context, l *Ledger, key string, from int) ([]T, error) {
	docs, err := l.rdb.LRange(ctx, key, int64(from), -1).Result()
	if err != nil {
		return nil, fmt.Errorf("read a list: %w", err)
	}
	items := make([]T, len(docs))
	for i, doc := range docs {
		if err := json.Unmarshal([]byte(doc), &items[i]); err != nil {
			return nil, fmt.Errorf("decode a list: %w", err)
		}
	}
	return items, nil
}

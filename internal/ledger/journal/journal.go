// Package journal is the list of all events.
package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

const pageSize = 256

// Append adds an event in a step.
func Append(s *step.Step, e tasks.Event) {
	s.Write("ENTRIES", keys.Journal, "event", packed.Encode(e))
}

// Reader reads events.
type Reader struct{ rdb redis.UniversalClient }

// NewReader returns the reader of a Redis.
func NewReader(rdb redis.UniversalClient) Reader { return Reader{rdb} }

// JournalEnd returns the cursor of the latest event.
func (r Reader) JournalEnd(ctx context.Context) (string, error) {
	latest, err := r.rdb.XRevRangeN(ctx, keys.Journal, "+", "-", 1).Result()
	if len(latest) == 0 {
		return "0", err
	}
	return latest[0].ID, nil
}

// Journal lists the events past a cursor; "0" is before the first. With follow it waits for more until ctx ends.
func (r Reader) Journal(ctx context.Context, cursor string, follow bool) iter.Seq2[tasks.Event, error] {
	return Stream(ctx, r.rdb, keys.Journal, "event", cursor, follow, func(e *tasks.Event, at string) { e.Cursor = at })
}

// Stream is Journal for any stream whose entries have a record in one field. place gives each its cursor.
func Stream[T any](ctx context.Context, rdb redis.UniversalClient, key, field, cursor string, follow bool, place func(*T, string)) iter.Seq2[T, error] {
	block := time.Duration(-1)
	if follow {
		// A blocked read does not notice that ctx was cancelled, so each is short.
		block = 500 * time.Millisecond
	}
	return func(yield func(T, error) bool) {
		for {
			read, err := rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{key, cursor}, Count: pageSize, Block: block}).Result()
			switch {
			case errors.Is(err, redis.Nil) && follow:
				continue
			case errors.Is(err, redis.Nil):
				return
			case err != nil:
				yield(*new(T), fmt.Errorf("read the journal: %w", err))
				return
			}
			for _, entry := range read[0].Messages {
				var item T
				err := packed.Decode(step.Text(entry.Values[field]), &item)
				cursor = entry.ID
				if place(&item, cursor); !yield(item, err) {
					return
				}
			}
		}
	}
}

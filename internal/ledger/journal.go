package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/tasks"
)

// JobJournal reads one job's events.
func (l *Ledger) JobJournal(ctx context.Context, id string) ([]tasks.Event, error) {
	return readList[tasks.Event](ctx, l, keys.JobJournal(id), 0)
}

// JournalEnd returns the cursor of the latest event.
func (l *Ledger) JournalEnd(ctx context.Context) (string, error) {
	latest, err := l.rdb.XRevRangeN(ctx, keys.Journal, "+", "-", 1).Result()
	if len(latest) == 0 {
		return "0", err
	}
	return latest[0].ID, nil
}

// Journal lists the events past a cursor; "0" is before the first. With follow it waits for more until ctx ends.
func (l *Ledger) Journal(ctx context.Context, cursor string, follow bool) iter.Seq2[tasks.Event, error] {
	block := time.Duration(-1)
	if follow {
		// A blocked read does not notice that ctx was cancelled, so each is short.
		block = 500 * time.Millisecond
	}
	return func(yield func(tasks.Event, error) bool) {
		for {
			read, err := l.rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{keys.Journal, cursor}, Count: pageSize, Block: block}).Result()
			switch {
			case errors.Is(err, redis.Nil) && follow:
				continue
			case errors.Is(err, redis.Nil):
				return
			case err != nil:
				yield(tasks.Event{}, fmt.Errorf("read the journal: %w", err))
				return
			}
			for _, entry := range read[0].Messages {
				var event tasks.Event
				err := json.Unmarshal([]byte(text(entry.Values["event"])), &event)
				event.Cursor, cursor = entry.ID, entry.ID
				if !yield(event, err) {
					return
				}
			}
		}
	}
}

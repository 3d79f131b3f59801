package ledger

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/tasks"
)

//go:embed rewrite.lua
var rewriteSource string

var rewriteScript = redis.NewScript(rewriteSource)

// rewriteJournal drops the events before a time, and takes from those of removed jobs their messages, which may
// quote the page. It makes a new stream with the same cursors, because Redis keeps the bytes of a deleted entry.
func (l *Ledger) rewriteJournal(ctx context.Context, before time.Time) error {
	err := l.rdb.XTrimMinID(ctx, keys.Journal, strconv.FormatInt(max(0, before.UnixMilli()), 10)).Err()
	var name, cursor string
	for outcome := "overtaken"; err == nil && outcome != "done"; {
		if outcome == "overtaken" {
			name, cursor = NewID(), ""
			err = l.step(ctx, "rewrite", func(t *tx) error {
				t.write("DEL", keys.JournalCopy)
				t.write("HSET", keys.Meta, "rewrite", name)
				return nil
			})
		}
		var events []any
		if err == nil {
			events, cursor, err = l.scrubbedEvents(ctx, cursor)
		}
		if err == nil {
			args := append([]any{name, past(cursor)}, events...)
			outcome, err = rewriteScript.Run(ctx, l.rdb, []string{keys.Journal, keys.JournalCopy, keys.Meta}, args...).Text()
		}
	}
	if err != nil {
		return fmt.Errorf("rewrite the journal: %w", err)
	}
	return nil
}

// scrubbedEvents returns the cursor and the new text of each event in the next page, and the last cursor.
func (l *Ledger) scrubbedEvents(ctx context.Context, cursor string) (pairs []any, last string, err error) {
	page, err := l.rdb.XRangeN(ctx, keys.Journal, past(cursor), "+", 4*pageSize).Result()
	if err != nil {
		return nil, "", err
	}
	pipe := l.rdb.Pipeline()
	events, kept := make([]tasks.Event, len(page)), make([]*redis.IntCmd, len(page))
	for i, entry := range page {
		if err := json.Unmarshal([]byte(text(entry.Values["event"])), &events[i]); err != nil {
			return nil, "", err
		}
		if events[i].JobID != "" && events[i].Message != "" {
			kept[i] = pipe.Exists(ctx, keys.Job(events[i].JobID))
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, "", err
	}
	for i, entry := range page {
		if kept[i] != nil && kept[i].Val() == 0 {
			events[i].Message = ""
		}
		pairs, cursor = append(pairs, entry.ID, encode(events[i])), entry.ID
	}
	return pairs, cursor, nil
}

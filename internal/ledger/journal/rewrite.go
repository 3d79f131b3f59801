package journal

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

//go:embed rewrite.lua
var rewriteSource string

var rewriteScript = redis.NewScript(rewriteSource)

// Rewrite drops the events before a time, and takes from those of removed jobs their messages, which may
// quote the page. It makes a new stream with the same cursors, because Redis keeps the bytes of a deleted entry.
func Rewrite(ctx context.Context, rdb redis.UniversalClient, before time.Time) error {
	err := rdb.XTrimMinID(ctx, keys.Journal, strconv.FormatInt(max(0, before.UnixMilli()), 10)).Err()
	for done := false; err == nil && !done; {
		if done, err = rewrite(ctx, rdb); err == nil && !done {
			done, err = awaitRival(ctx, rdb)
		}
	}
	if err != nil {
		return fmt.Errorf("rewrite the journal: %w", err)
	}
	return nil
}

// rewrite makes one pass, unless another overtakes it.
func rewrite(ctx context.Context, rdb redis.UniversalClient) (done bool, err error) {
	name, cursor, outcome := step.NewID(), "", "more"
	s := step.New(ctx, rdb)
	s.Delete(keys.JournalCopy)
	s.Write("HSET", keys.Meta, "rewrite", name)
	for _, err = s.Commit("rewrite", nil); err == nil && outcome == "more"; {
		var events []any
		if events, cursor, err = scrubbedEvents(ctx, rdb, cursor); err == nil {
			args := append([]any{name, past(cursor)}, events...)
			outcome, err = rewriteScript.Run(ctx, rdb, []string{keys.Journal, keys.JournalCopy, keys.Meta}, args...).Text()
		}
	}
	return outcome == "done", err
}

// rivalPatience is how long a rewrite may stand still before it is taken for dead.
const rivalPatience = 3 * time.Second

// awaitRival reports whether a rewrite that has overtaken ours comes to its end. It began later, so it does our work too.
func awaitRival(ctx context.Context, rdb redis.UniversalClient) (done bool, err error) {
	var copied int64
	for moved := time.Now(); time.Since(moved) < rivalPatience; time.Sleep(50 * time.Millisecond) {
		if runs, err := rdb.HExists(ctx, keys.Meta, "rewrite").Result(); !runs {
			return true, err
		}
		if now := rdb.XLen(ctx, keys.JournalCopy).Val(); now != copied {
			copied, moved = now, time.Now()
		}
	}
	return false, nil
}

// scrubbedEvents returns the cursor and the new text of each event in the next page, and the last cursor.
func scrubbedEvents(ctx context.Context, rdb redis.UniversalClient, cursor string) (pairs []any, last string, err error) {
	page, err := rdb.XRangeN(ctx, keys.Journal, past(cursor), "+", 4*pageSize).Result()
	events, quoting := make([]tasks.Event, len(page)), []*tasks.Event{}
	for i := 0; i < len(page) && err == nil; i++ {
		if err = packed.Decode(step.Text(page[i].Values["event"]), &events[i]); events[i].JobID != "" && events[i].Message != "" {
			quoting = append(quoting, &events[i])
		}
	}
	if err != nil {
		return nil, "", err
	}
	kept, err := step.ReadEach(ctx, rdb, quoting, func(pipe redis.Pipeliner, e *tasks.Event) *redis.IntCmd { return pipe.Exists(ctx, keys.Job(e.JobID)) })
	for i, n := range kept {
		if n == 0 {
			quoting[i].Message = ""
		}
	}
	for i, entry := range page {
		pairs, cursor = append(pairs, entry.ID, packed.Encode(events[i])), entry.ID
	}
	return pairs, cursor, err
}

// past is the start of the range of a stream that follows a cursor.
func past(cursor string) string {
	if cursor == "" {
		return "-"
	}
	return "(" + cursor
}

package ledger

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Job reads a job with its prompt and answer.
func (l *Ledger) Job(ctx context.Context, id string) (*Record, error) {
	return one(ctx, l.WithConversationIDs(l.WholeRecords), id)
}

// Peek reads a job without its long texts.
func (l *Ledger) Peek(ctx context.Context, id string) (*Record, error) {
	return one(ctx, l.Records, id)
}

func one(ctx context.Context, read Reader[*Record], id string) (*Record, error) {
	records, err := read(ctx, []string{id})
	if len(records) == 0 || err != nil {
		return nil, cmp.Or(err, NoSuchJob(id))
	}
	return records[0], nil
}

// Records reads jobs without their long texts, leaving out any that are gone.
func (l *Ledger) Records(ctx context.Context, ids []string) ([]*Record, error) {
	stored, err := l.Values(ctx, ids, keys.Job)
	return decodeAll(stored, err, decodeRecord)
}

// WholeRecords is Records with the texts.
func (l *Ledger) WholeRecords(ctx context.Context, ids []string) ([]*Record, error) {
	stored, err := l.Values(ctx, ids, keys.Job, keys.Prompt, keys.JobTexts)
	return decodeAll(slices.Collect(slices.Chunk(stored, 3)), err, func(v []string) (*Record, error) {
		r, err := decodeRecord(v[0])
		if r == nil {
			return nil, err
		}
		var long Texts
		err = packed.Decode(v[2], &long)
		r.Prompt, r.Answer, r.PartialAnswer, r.filled, r.repairText = v[1], long.Answer, long.Partial, long.Filled, long.Repair
		r.Schema, r.Data, r.Sources, r.Amendments = rawJSON(long.Schema), rawJSON(long.Data), long.Sources, long.Amendments
		r.SentPrompt = r.sentText()
		return r, err
	})
}

// rawJSON is nil for none.
func rawJSON(text string) []byte { return append([]byte(nil), text...) }

// WithConversationIDs makes a reader call FillConversations.
func (l *Ledger) WithConversationIDs(read Reader[*Record]) Reader[*Record] {
	return func(ctx context.Context, ids []string) ([]*Record, error) {
		records, err := read(ctx, ids)
		return records, cmp.Or(err, l.FillConversations(ctx, records))
	}
}

// FillConversations gives follow-ups the id that their conversation got after they were queued.
func (l *Ledger) FillConversations(ctx context.Context, records []*Record) error {
	unnamed := map[string][]*Record{}
	for _, r := range records {
		if r.ConversationID == "" && r.FollowsUp() {
			unnamed[r.ConversationKey] = append(unnamed[r.ConversationKey], r)
		}
	}
	conversations, err := l.ConversationsWith(ctx, slices.Collect(maps.Keys(unnamed)))
	for _, c := range conversations {
		for _, r := range unnamed[c.Key] {
			r.ConversationID = c.ID
		}
	}
	return err
}

// Filter selects jobs. An empty field selects all.
type Filter struct {
	Lanes    []string
	Statuses []tasks.Status
	Newest   bool  // newest first
	After    int64 // start past the job with this Seq
}

// Jobs lists jobs in the order in which they were enqueued, without their long texts.
func (l *Ledger) Jobs(ctx context.Context, f Filter) iter.Seq2[*Record, error] {
	sets, err := l.SetsFor(ctx, f)
	if err != nil {
		return failed[*Record](err)
	}
	return each(ctx, l.Pages(ctx, sets, f.After, f.Newest, PageSize), PageSize, l.WithConversationIDs(l.Records))
}

// SetsFor names the sorted sets that list a filter's jobs.
func (l *Ledger) SetsFor(ctx context.Context, f Filter) (sets []string, err error) {
	if len(f.Lanes) == 0 && len(f.Statuses) == 0 {
		return []string{keys.Jobs}, nil
	}
	if len(f.Lanes) == 0 {
		if f.Lanes, err = l.Lanes(ctx); err != nil {
			return nil, err
		}
	}
	if len(f.Statuses) == 0 {
		f.Statuses = tasks.Statuses()
	}
	for _, lane := range f.Lanes {
		for _, status := range f.Statuses {
			sets = append(sets, keys.LaneStatus(lane, string(status)))
		}
	}
	return sets, nil
}

// JobsIn reads the jobs in a range of a sorted set.
func (l *Ledger) JobsIn(ctx context.Context, set string, from, to int64) ([]*Record, error) {
	ids, err := l.Redis.ZRange(ctx, set, from, to).Result()
	if err != nil {
		return nil, fmt.Errorf("read a list: %w", err)
	}
	return l.Records(ctx, ids)
}

// First reads the first job in a sorted set, or nil.
func (l *Ledger) First(ctx context.Context, set string) (*Record, error) {
	records, err := l.JobsIn(ctx, set, 0, 0)
	if len(records) == 0 {
		return nil, err
	}
	return records[0], nil
}

// NoSuchJob is the error for an id that no job has.
func NoSuchJob(id string) error { return NotFound("no job has the id %q; cbq jobs lists them", id) }

// Sizes counts the members of each sorted set.
func (l *Ledger) Sizes(ctx context.Context, sets []string) ([]int64, error) {
	return step.ReadEach(ctx, l.Redis, sets, func(pipe redis.Pipeliner, set string) *redis.IntCmd { return pipe.ZCard(ctx, set) })
}

package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/tasks"
)

// pageSize bounds every read of a long list.
const pageSize = 256

// record reads a job, and these other fields of its hash.
func (l *Ledger) record(ctx context.Context, id string, fields ...string) (*Record, []any, error) {
	values, err := l.rdb.HMGet(ctx, keys.Job(id), slices.Concat(recordFields, fields)...).Result()
	if err != nil {
		return nil, nil, fmt.Errorf("read a job: %w", err)
	}
	r, err := decodeRecord(values)
	if r == nil && err == nil {
		err = noSuchJob(id)
	}
	return r, values[len(recordFields):], err
}

// Job reads a job with its prompt and answer.
func (l *Ledger) Job(ctx context.Context, id string) (*Record, error) {
	r, texts, err := l.record(ctx, id, "prompt", "answer", "partial", "amendments")
	if err != nil {
		return nil, err
	}
	r.Prompt, r.Answer, r.PartialAnswer = text(texts[0]), text(texts[1]), text(texts[2])
	if r.Amendments, err = decodeAmendments(text(texts[3])); err != nil {
		return nil, err
	}
	r.SentPrompt = r.sentText()
	return r, l.fillConversations(ctx, []*Record{r})
}

// Peek reads a job without its long texts.
func (l *Ledger) Peek(ctx context.Context, id string) (*Record, error) {
	records, err := l.records(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, noSuchJob(id)
	}
	return records[0], nil
}

// records reads jobs without their long texts, leaving out any that are gone.
func (l *Ledger) records(ctx context.Context, ids []string) ([]*Record, error) {
	pipe := l.rdb.Pipeline()
	reads := make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		reads[i] = pipe.HMGet(ctx, keys.Job(id), recordFields...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("read jobs: %w", err)
	}
	var records []*Record
	for _, read := range reads {
		r, err := decodeRecord(read.Val())
		if err != nil {
			return nil, err
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records, nil
}

// fillConversations gives follow-ups the id that their conversation got after they were queued.
func (l *Ledger) fillConversations(ctx context.Context, records []*Record) error {
	unnamed := slices.DeleteFunc(slices.Clone(records), func(r *Record) bool { return r.ConversationID != "" || r.ConversationKey == "" })
	threads := make([]string, len(unnamed))
	for i, r := range unnamed {
		threads[i] = r.ConversationKey
	}
	conversations, err := l.conversations(ctx, threads)
	ids := map[string]string{}
	for _, c := range conversations {
		ids[c.Key] = c.ID
	}
	for _, r := range unnamed {
		r.ConversationID = ids[r.ConversationKey]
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
	return func(yield func(*Record, error) bool) {
		sets, err := l.setsFor(ctx, f)
		if err != nil {
			yield(nil, err)
			return
		}
		for page, err := range l.pages(ctx, sets, f.After, f.Newest, pageSize) {
			var records []*Record
			if err == nil {
				records, err = l.records(ctx, page)
			}
			if err == nil {
				err = l.fillConversations(ctx, records)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

func (l *Ledger) setsFor(ctx context.Context, f Filter) (sets []string, err error) {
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

// pages merges sorted sets by score, starting past the score after. Pages double from first to pageSize.
func (l *Ledger) pages(ctx context.Context, sets []string, after int64, descending bool, first int) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for size := first; ; size = min(2*size, pageSize) {
			span := &redis.ZRangeBy{Min: "(" + strconv.FormatInt(after, 10), Max: "+inf", Count: int64(size)}
			pipe := l.rdb.Pipeline()
			read := pipe.ZRangeByScoreWithScores
			if descending {
				read = pipe.ZRevRangeByScoreWithScores
				if after > 0 {
					span.Min, span.Max = "-inf", span.Min
				}
			}
			reads := make([]*redis.ZSliceCmd, len(sets))
			for i, set := range sets {
				reads[i] = read(ctx, set, span)
			}
			if _, err := pipe.Exec(ctx); err != nil {
				yield(nil, fmt.Errorf("read a list: %w", err))
				return
			}
			var members []redis.Z
			for _, read := range reads {
				members = append(members, read.Val()...)
			}
			slices.SortFunc(members, func(a, b redis.Z) int { return cmp.Compare(a.Score, b.Score) })
			if descending {
				slices.Reverse(members)
			}
			last := len(members) < size
			members = slices.Compact(members[:min(len(members), size)])
			page := make([]string, len(members))
			for i, member := range members {
				page[i], after = text(member.Member), int64(member.Score)
			}
			if len(page) == 0 || !yield(page, nil) || last {
				return
			}
		}
	}
}

// NextControl returns a lane's oldest unfinished control job, or nil.
func (l *Ledger) NextControl(ctx context.Context, lane string) (*Record, error) {
	return l.first(ctx, keys.LaneControl(lane))
}

func (l *Ledger) first(ctx context.Context, set string) (*Record, error) {
	ids, err := l.rdb.ZRange(ctx, set, 0, 0).Result()
	if err != nil {
		return nil, fmt.Errorf("read a list: %w", err)
	}
	records, err := l.records(ctx, ids)
	if len(records) == 0 {
		return nil, err
	}
	return records[0], nil
}

// Lanes lists every lane that has had a job or a worker.
func (l *Ledger) Lanes(ctx context.Context) ([]string, error) {
	lanes, err := l.rdb.SMembers(ctx, keys.Lanes).Result()
	if err != nil {
		return nil, fmt.Errorf("list lanes: %w", err)
	}
	slices.Sort(lanes)
	return lanes, nil
}

// Lane reads a lane's own state.
func (l *Ledger) Lane(ctx context.Context, name string) (lane Lane, err error) {
	doc, err := l.rdb.HGet(ctx, keys.Lane(name), "doc").Bytes()
	if errors.Is(err, redis.Nil) {
		return lane, nil
	}
	if err != nil {
		return lane, fmt.Errorf("read a lane: %w", err)
	}
	return lane, json.Unmarshal(doc, &lane)
}

// Count returns how many of a lane's jobs have a status.
func (l *Ledger) Count(ctx context.Context, lane string, status tasks.Status) (int64, error) {
	return l.rdb.ZCard(ctx, keys.LaneStatus(lane, string(status))).Result()
}

// Worker describes whoever serves a lane, or returns "" if nobody does.
func (l *Ledger) Worker(ctx context.Context, lane string) (string, error) {
	if IsPool(lane) {
		return l.poolWorker(ctx, lane)
	}
	value, err := l.rdb.Get(ctx, keys.LaneLease(lane)).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return lease.Describe(value), err
}

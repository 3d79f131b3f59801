package ledger

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/ledger/step"
)

const (
	// PageSize bounds every read of a long list.
	PageSize = 256
	// TextPage is how many jobs' or transcripts' texts are in memory at once.
	TextPage = 32
)

// Reader reads the things with these names, leaving out any that are gone.
type Reader[T any] = func(ctx context.Context, names []string) ([]T, error)

// each lists the things that pages name, reading so many at a time.
func each[T any](ctx context.Context, pages iter.Seq2[[]string, error], size int, read Reader[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, err := range pages {
			for len(page) > 0 && err == nil {
				var items []T
				n := min(len(page), size)
				items, err = read(ctx, page[:n])
				for i := 0; i < len(items) && err == nil; i++ {
					if !yield(items[i], nil) {
						return
					}
				}
				page = page[n:]
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
		}
	}
}

func failed[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { yield(*new(T), err) }
}

// decodeAll decodes what a read gave, leaving out what decodes to nil.
func decodeAll[S, T any](stored []S, err error, decode func(S) (*T, error)) ([]*T, error) {
	var items []*T
	for i := 0; i < len(stored) && err == nil; i++ {
		var item *T
		if item, err = decode(stored[i]); item != nil {
			items = append(items, item)
		}
	}
	return items, err
}

// Past is the range of so many members of a sorted set that follow a score.
func Past(score int64, count int) *redis.ZRangeBy {
	return &redis.ZRangeBy{Min: "(" + strconv.FormatInt(score, 10), Max: "+inf", Count: int64(count)}
}

// members lists a set in order.
func (l *Ledger) members(ctx context.Context, set string) ([]string, error) {
	names, err := l.Redis.SMembers(ctx, set).Result()
	if err != nil {
		return nil, fmt.Errorf("read a list: %w", err)
	}
	slices.Sort(names)
	return names, nil
}

// Pages merges sorted sets by score, starting past the score after. Pages double from first to PageSize.
func (l *Ledger) Pages(ctx context.Context, sets []string, after int64, descending bool, first int) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for size := first; ; size = min(2*size, PageSize) {
			span := Past(after, size)
			if descending && after > 0 {
				span.Min, span.Max = "-inf", span.Min
			}
			read, err := step.ReadEach(ctx, l.Redis, sets, func(pipe redis.Pipeliner, set string) *redis.ZSliceCmd {
				if descending {
					return pipe.ZRevRangeByScoreWithScores(ctx, set, span)
				}
				return pipe.ZRangeByScoreWithScores(ctx, set, span)
			})
			if err != nil {
				yield(nil, err)
				return
			}
			members := slices.Concat(read...)
			slices.SortFunc(members, func(a, b redis.Z) int { return cmp.Compare(a.Score, b.Score) })
			if descending {
				slices.Reverse(members)
			}
			last := len(members) < size
			members = slices.Compact(members[:min(len(members), size)])
			page := make([]string, len(members))
			for i, member := range members {
				page[i], after = step.Text(member.Member), int64(member.Score)
			}
			if len(page) == 0 || !yield(page, nil) || last {
				return
			}
		}
	}
}

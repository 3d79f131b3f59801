package ledger

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// SampleRows reads at most so many of a batch's jobs with one status, evenly spread, and the last among them.
func (l *Ledger) SampleRows(ctx context.Context, batch string, status tasks.Status, most int64) ([]*Record, error) {
	set := keys.BatchStatus(batch, string(status))
	count, err := l.rdb.ZCard(ctx, set).Result()
	if count == 0 {
		return nil, err
	}
	ranks := make([]int64, min(count, most))
	for i := range ranks {
		ranks[i] = int64(i+1)*count/int64(len(ranks)) - 1
	}
	ids, err := step.ReadEach(ctx, l.rdb, ranks, func(pipe redis.Pipeliner, rank int64) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, set, rank, rank)
	})
	if err != nil {
		return nil, err
	}
	return l.records(ctx, slices.Concat(ids...))
}

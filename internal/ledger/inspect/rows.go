package inspect

import (
	"context"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// RowQuery asks for a part of a batch's rows.
type RowQuery struct {
	Batch         string
	Statuses      []tasks.Status // if any, only their rows, one status after the other
	Offset, Limit int64
}

// RowPage reads some of the rows of a batch's latest run, with their texts and their Place, and says how many
// the query has in all.
func (l View) RowPage(ctx context.Context, q RowQuery) (rows []ledger.Row, total int64, err error) {
	batch, err := l.KnownBatch(ctx, q.Batch)
	if err != nil {
		return nil, 0, err
	}
	order, first := keys.BatchOrder(q.Batch), strconv.FormatInt(max(batch.First, 1), 10)
	var rowKeys []string
	if len(q.Statuses) > 0 {
		rowKeys, total, err = l.rowKeysByStatus(ctx, q)
	} else if total, err = l.Redis.ZCount(ctx, order, first, "+inf").Result(); err == nil {
		rowKeys, err = l.Redis.ZRangeByScore(ctx, order, &redis.ZRangeBy{Min: first, Max: "+inf", Offset: q.Offset, Count: q.Limit}).Result()
	}
	if err != nil || len(rowKeys) == 0 {
		return nil, total, err
	}
	if rows, err = l.RowsWithJobs(ctx, q.Batch, rowKeys, l.WholeRecords); err != nil {
		return nil, 0, err
	}
	pipe := l.Redis.Pipeline()
	earlier, ranks := pipe.ZCount(ctx, order, "-inf", "("+first), make([]*redis.IntCmd, len(rows))
	for i, key := range rowKeys {
		ranks[i] = pipe.ZRank(ctx, order, key)
	}
	_, _ = pipe.Exec(ctx) // a row that has just left the batch has no rank
	for i := range rows {
		rows[i].Place = max(ranks[i].Val()-earlier.Val(), 0)
	}
	return rows, total, earlier.Err()
}

func (l View) rowKeysByStatus(ctx context.Context, q RowQuery) (rowKeys []string, total int64, err error) {
	for _, status := range q.Statuses {
		set := keys.BatchStatus(q.Batch, string(status))
		count, err := l.Redis.ZCard(ctx, set).Result()
		var jobs []*ledger.Record
		if last := q.Offset + q.Limit - 1 - total; err == nil && last >= 0 {
			jobs, err = l.JobsIn(ctx, set, max(q.Offset-total, 0), last)
		}
		if err != nil {
			return nil, 0, err
		}
		for _, job := range jobs {
			rowKeys = append(rowKeys, job.Key)
		}
		total += count
	}
	return rowKeys, total, nil
}

// SampleRows reads at most so many of a batch's jobs with one status, evenly spread, and the last among them.
func (l View) SampleRows(ctx context.Context, batch string, status tasks.Status, most int64) ([]*ledger.Record, error) {
	set := keys.BatchStatus(batch, string(status))
	count, err := l.Redis.ZCard(ctx, set).Result()
	if count == 0 {
		return nil, err
	}
	ranks := make([]int64, min(count, most))
	for i := range ranks {
		ranks[i] = int64(i+1)*count/int64(len(ranks)) - 1
	}
	ids, err := step.ReadEach(ctx, l.Redis, ranks, func(pipe redis.Pipeliner, rank int64) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, set, rank, rank)
	})
	if err != nil {
		return nil, err
	}
	return l.Records(ctx, slices.Concat(ids...))
}

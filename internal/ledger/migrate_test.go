package ledger_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/inspect"
	"cbq/internal/ledger/packed"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// storeAsFormat1 makes hashes of a job and of the conversation that it starts.
func storeAsFormat1(t *testing.T, rdb redis.UniversalClient, id string) {
	ctx := t.Context()
	for key, more := range map[string][]any{keys.Job(id): {"prompt", rdb.GetDel(ctx, keys.Prompt(id)).Val()}, keys.Conversation(id): nil} {
		var doc json.RawMessage
		stored := rdb.GetDel(ctx, key).Val()
		start := strings.IndexByte(stored, '{')
		must(t, packed.Decode(stored[start:], &doc))
		must(t, rdb.HSet(ctx, key, append(more, "rev", "r", "seq", stored[:start], "doc", string(doc))...).Err())
	}
}

func TestMigrationWaitsForAnOldWorkerAndBearsRepeats(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t, "--appendonly", "no").Client()
	client, err := enqueue.New(ctx, rdb)
	must(t, err)
	batch := enqueue.Batch{Name: "old"}
	for i := range 600 {
		batch.Rows = append(batch.Rows, enqueue.Row{Request: enqueue.Request{Prompt: fmt.Sprint("row ", i)}})
	}
	receipts, err := client.EnqueueBatch(ctx, batch)
	must(t, err)
	must(t, client.Cancel(ctx, receipts[0].JobID))
	pending := keys.BatchStatus("old", string(tasks.StatusPending))
	must(t, rdb.Del(ctx, keys.Batch("old"), pending, keys.BatchStatus("old", string(tasks.StatusCancelled))).Err())
	must(t, rdb.HSet(ctx, keys.Meta, "format", "1").Err())
	must(t, rdb.Set(ctx, keys.Sequence, rdb.HGet(ctx, keys.Sequence, "last").Val(), 0).Err())

	worker := lease.NewHolder(rdb, 2*time.Second, "an old worker")
	_, err = worker.Take(ctx, keys.LaneLease(tasks.DefaultLane), 0)
	must(t, err)
	go func() { _ = worker.Keep(ctx) }() // it ends with the test
	if _, err := ledger.Open(ctx, rdb); err == nil || rdb.HGet(ctx, keys.Meta, "format").Val() != "1" {
		t.Fatalf("a ledger that an old worker serves was migrated: %v", err)
	}
	worker.ReleaseAll(ctx)

	for _, format := range []string{"1", "1-2"} { // the second is what a crash leaves
		must(t, rdb.HSet(ctx, keys.Meta, "format", format).Err())
		must(t, rdb.ZRemRangeByRank(ctx, pending, 300, -1).Err())
		for _, receipt := range receipts[:map[string]int{"1": 600, "1-2": 250}[format]] {
			storeAsFormat1(t, rdb, receipt.JobID)
		}
		var openers sync.WaitGroup
		for range 3 {
			openers.Go(func() {
				l, err := ledger.Open(ctx, rdb)
				if err != nil {
					t.Error(err)
				} else if all, err := inspect.Of(l).Batches(ctx); err != nil || fmt.Sprint(all) != "[0 of 600 done, 599 pending, 1 cancelled]" {
					t.Errorf("from format %s: %v, %v", format, all, err)
				}
			})
		}
		openers.Wait()
	}

	if err := rdb.Incr(ctx, keys.Sequence).Err(); err == nil {
		t.Error("a producer of the earlier release could add a job that no worker would find")
	}
	last, err := client.Job(ctx, receipts[599].JobID)
	must(t, err)
	if _, err := client.Enqueue(ctx, enqueue.Request{Prompt: "new"}); err != nil || last.Prompt != "row 599" || rdb.ZRange(ctx, keys.Jobs, 599, 599).Val()[0] != last.ID {
		t.Errorf("the last old job has the prompt %q, or a new one has gone before it: %v", last.Prompt, err)
	}

	batch.File = "/nowhere/old.csv"
	part := batch
	part.Rows = part.Rows[:1]
	if _, err := client.RunBatch(ctx, part); err == nil {
		t.Error("a batch that remembers no file was given to one that lacks its rows")
	}
	again, err := client.EnqueueBatch(ctx, batch)
	must(t, err)
	for i, receipt := range again {
		if receipt.New || receipt.JobID != receipts[i].JobID {
			t.Fatalf("row %d has become %+v", i, receipt)
		}
	}
}

// afterPipeline is a hook of go-redis that is called with the first command of each pipeline that has been answered.
type afterPipeline func(redis.Cmder)

func (afterPipeline) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (afterPipeline) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
func (call afterPipeline) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		defer call(cmds[0])
		return next(ctx, cmds)
	}
}

func TestMigrationKeepsWhatAnOldProgramWritesMeanwhile(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t, "--appendonly", "no").Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	ids, err := admit.Jobs(ctx, l, newChat("one"))
	must(t, err)
	storeAsFormat1(t, rdb, ids[0])
	must(t, rdb.HSet(ctx, keys.Meta, "format", "1").Err())

	key := keys.Job(ids[0])
	cancelled := strings.Replace(rdb.HGet(ctx, key, "doc").Val(), `"pending"`, `"cancelled"`, 1)
	cancel := sync.OnceFunc(func() { must(t, rdb.HSet(ctx, key, "rev", "later", "doc", cancelled).Err()) })
	rdb.AddHook(afterPipeline(func(first redis.Cmder) {
		if first.Name() == "hgetall" {
			cancel()
		}
	}))
	l, err = ledger.Open(ctx, rdb)
	must(t, err)
	job, err := l.Job(ctx, ids[0])
	if must(t, err); job.Status != tasks.StatusCancelled {
		t.Errorf("a job that was cancelled during the migration is %s", job.Status)
	}
}

func TestAnOldProducerCannotAddTheFirstJob(t *testing.T) {
	t.Parallel()
	ctx, rdb := testkit.Context(t), testkit.Redis(t, "--appendonly", "no").Client()
	for _, migrated := range []bool{true, false} {
		if must(t, rdb.FlushDB(ctx).Err()); migrated {
			must(t, rdb.HSet(ctx, keys.Meta, "format", "1").Err())
		}
		l, err := ledger.Open(ctx, rdb)
		if must(t, err); !migrated {
			_, err = l.ID(ctx)
			must(t, err)
		}
		if rdb.Incr(ctx, keys.Sequence).Err() == nil {
			t.Errorf("migrated %t: it could add a job that no worker would find", migrated)
		}
		_, err = admit.Jobs(ctx, l, newChat("new"))
		must(t, err)
	}
}

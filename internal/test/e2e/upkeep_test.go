package e2e

import (
	"fmt"
	"testing"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestErrorThatLastsHoldsItsJobUntilItEnds(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Worker()
	r.OK("pause")
	id, rdb := start(r, "", "prompt"), r.Redis.Client()
	whole := rdb.Get(r.Ctx, keys.Conversation(id)).Val()
	r.Must(rdb.Set(r.Ctx, keys.Conversation(id), "{", 0).Err())
	r.OK("resume")
	wantContains(t, r.Held(id, tasks.CodeWorkerError).Message, "decode a record")
	r.WantSends()

	r.Must(rdb.Set(r.Ctx, keys.Conversation(id), whole, 0).Err())
	r.Done(id)
	r.WantSends("prompt")
}

func TestJobsGetTheirTasksAsTheyMoveUpABacklog(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	batch := enqueue.Batch{Name: "backlog"}
	for i := range 510 {
		batch.Rows = append(batch.Rows, enqueue.Row{Request: enqueue.Request{Prompt: fmt.Sprint("prompt ", i)}})
	}
	receipts, err := r.Client.EnqueueBatch(r.Ctx, batch)
	r.Must(err)
	hasTask := func(row int) bool {
		return r.Redis.Client().Exists(r.Ctx, "asynq:{"+tasks.Queue(tasks.DefaultLane)+"}:t:"+receipts[row].JobID).Val() == 1
	}
	if !hasTask(499) || hasTask(500) {
		t.Fatal("the first 500 jobs should have a task, and no others")
	}
	for _, receipt := range receipts[:20] {
		r.Must(r.Client.Park(r.Ctx, receipt.JobID))
	}
	r.Worker() // it has no browser, so the backlog stays
	testkit.Eventually(t, "a task for a job that has moved up", func() bool { return hasTask(505) })
}

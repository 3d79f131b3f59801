package enqueue

import (
	"encoding/json"
	"errors"
	"testing"

	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func TestResolveNotSentAsksTheJobsLaneToLook(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx := testkit.Context(t)
	c, err := New(ctx, testkit.Redis(t).Client())
	must(err)
	job, err := c.Enqueue(ctx, Request{Prompt: "in doubt", Lane: "b"})
	must(err)
	if _, err := c.ResolveNotSent(ctx, job.ID); !errors.Is(err, ErrRefused) {
		t.Fatal("a verdict was taken on a job with no round:", err)
	}

	record, err := c.ledger.Peek(ctx, job.ID)
	must(err)
	must(rounds.Prepare(ctx, c.ledger, record, ledger.Attempt{NewChat: true}))
	_, err = rounds.Dispatch(ctx, c.ledger, record)
	must(err)
	must(rounds.Hold(ctx, c.ledger, record, ledger.Hold{Code: tasks.CodeSendUncertain, Uncertain: true}))

	task, err := c.ResolveNotSent(ctx, job.ID)
	must(err)
	queued, err := c.ledger.Job(ctx, task.ID)
	must(err)
	var args tasks.JobArgs
	must(json.Unmarshal(queued.Args, &args))
	if queued.Action != tasks.ResolveNotSent.Name || queued.Lane != "b" || !queued.Control || args.Job != job.ID {
		t.Fatalf("the task is %+v", queued)
	}
	record, err = c.ledger.Peek(ctx, job.ID)
	must(err)
	if !record.Uncertain() {
		t.Fatal("the doubt ended before a worker had looked:", record.Status)
	}
}

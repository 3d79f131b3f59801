package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/batches"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/recovery"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/verbs"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func TestLostSendOfAPoolGoesToTheLaneThatSentIt(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t).Client())
	must(t, err)
	spec := newChat("pooled")
	spec.Pool, spec.Lane = "p", ledger.PoolLane("p")
	_, err = admit.Jobs(ctx, l, spec)
	must(t, err)
	_, _, err = rounds.CatchUp(ctx, l, "a", []ledger.Commit{{Count: 1, Job: spec.ID, Round: "r", NewChat: true, ConversationID: "chat"}})
	must(t, err)
	_, err = lanes.Draw(ctx, l, "b", "p")
	must(t, err)
	for _, lane := range []string{"b", "a"} {
		head, err := l.Head(ctx, lane)
		must(t, err)
		if err := rounds.Prepare(ctx, l, head, ledger.Attempt{NewChat: true}); !errors.Is(err, ledger.ErrRefused) {
			t.Fatal("lane", lane, "may send it:", err)
		}
		_, err = rounds.Adopt(ctx, l, head)
		must(t, err)
	}
	if job, err := l.Peek(ctx, spec.ID); err != nil || job.Lane != "a" || job.OpenRound() == nil || job.Attempt.Candidate != "chat" {
		t.Fatal("it is not to be settled on the lane that sent it:", job, err)
	}
}

func TestTheNoteOfARoundThatWasOpenInTheCopyCompletesItAndNoOther(t *testing.T) {
	d := newDesk(t)
	job, err := d.ledger.Job(d.ctx, d.runFile(row("a", "Q"))[0])
	must(t, err)
	must(t, rounds.Prepare(d.ctx, d.ledger, job, ledger.Attempt{NewChat: true, Document: "d"}))
	note := ledger.Commit{Count: 1, Job: job.ID, Request: job.RequestHash(), Round: job.OpenRound().ID, NewChat: true, ConversationID: "chat"}
	_, _, err = rounds.CatchUp(d.ctx, d.ledger, job.Lane, []ledger.Commit{note})
	must(t, err)
	job, err = d.ledger.Job(d.ctx, job.ID)
	must(t, err)
	d.want([]string{string(job.OpenRound().State), job.Attempt.Candidate, job.Attempt.Document}, "dispatching", "chat", "")
	must(t, rounds.Accept(d.ctx, d.ledger, job, rounds.Sighting{ConversationID: "chat"}))
	must(t, rounds.Finish(d.ctx, d.ledger, job, rounds.Answer{Text: "old"}))
	_, err = batches.Again(d.ctx, d.ledger, job.ID)
	must(t, err)
	d.want(d.drain("default"), "Q")
}

func TestALostSendIsNotThatOfARowWithAnotherTool(t *testing.T) {
	var plain ledger.Record
	plain.Key = "k"
	searched := plain
	if searched.Tool = tasks.ToolSearch; searched.RequestHash() == plain.RequestHash() {
		t.Error("they are one request")
	}
}

func TestALostClickOfTheLadderKeepsItsStage(t *testing.T) {
	d := newDesk(t)
	ctx, l := d.ctx, d.ledger
	job, err := l.Job(ctx, d.add(enqueue.Request{Prompt: "Q", Conversation: "https://a.example/c/0123456789abcdef0123"}))
	must(t, err)
	for i := range 3 {
		if i == 1 {
			must(t, recovery.Freeze(ctx, l, job, recovery.Source{Anchor: ledger.Turn{MessageID: "a"}}))
		}
		must(t, rounds.Prepare(ctx, l, job, ledger.Attempt{}))
		_, err = rounds.Dispatch(ctx, l, job)
		must(t, err)
		must(t, rounds.Accept(ctx, l, job, rounds.Sighting{Turn: ledger.Turn{MessageID: fmt.Sprint(i)}}))
		must(t, rounds.Hold(ctx, l, job, ledger.Hold{Code: tasks.CodeAppError, AutoRecover: true}))
	}
	_, _, err = rounds.CatchUp(ctx, l, job.Lane, []ledger.Commit{{Count: 4, Job: job.ID, Round: "r", ConversationID: job.ConversationID}})
	must(t, err)
	_, err = rounds.Adopt(ctx, l, job)
	must(t, err)
	job, err = l.Job(ctx, job.ID)
	must(t, err)
	must(t, recovery.BindChild(ctx, l, job, "child", "", ledger.Turn{}))
	d.wantCode(job.ID, tasks.CodeBranched)
}

func TestPoolWaitsForAnAbsentLaneOnlyBrieflyUnlessWritesWereLost(t *testing.T) {
	t.Parallel()
	ctx, server := testkit.Context(t), testkit.Redis(t)
	l, err := ledger.Open(ctx, server.Client())
	must(t, err)
	epoch := func() string {
		epoch, err := l.Epoch(ctx)
		must(t, err)
		return epoch
	}
	wantAwaited := func(when, want string) {
		t.Helper()
		if _, awaited, err := lanes.Members(ctx, l, "p", epoch()); err != nil || fmt.Sprint(awaited) != want {
			t.Fatal(when, awaited, err)
		}
	}
	for _, lane := range []string{"a", "b"} {
		_, err := lanes.Configure(ctx, l, lane, func(p *ledger.Policy) { p.Pool = "p" })
		must(t, err)
		must(t, lanes.Compared(ctx, l, lane, epoch(), true))
	}
	wantAwaited("at first", "[]")
	server.Restart()
	must(t, lanes.Compared(ctx, l, "a", epoch(), true))
	wantAwaited("after a restart", "[b]")
	aged := fmt.Sprintf(`{"comparison": {"epoch": %q, "since": %q}}`, epoch(), time.Now().Add(-lanes.AbsenceGrace).Format(time.RFC3339))
	must(t, server.Client().Set(ctx, keys.Lane(ledger.PoolLane("p")), aged, 0).Err())
	wantAwaited("after the grace", "[]")
	_, _, err = rounds.CatchUp(ctx, l, "a", []ledger.Commit{{Count: 1, Job: "gone", Round: "r", Peers: []string{"b", "forgotten"}}})
	must(t, err)
	wantAwaited("after a loss", "[b forgotten]")
	must(t, lanes.Compared(ctx, l, "b", epoch(), true))
	must(t, lanes.Compared(ctx, l, "forgotten", epoch(), false))
	wantAwaited("with one browser unread", "[forgotten]")
}

func TestConditionIsCheckedInTheVerbsOwnStep(t *testing.T) {
	t.Parallel()
	ctx, server := testkit.Context(t), testkit.Redis(t)
	rdb := server.Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	other, err := ledger.Open(ctx, server.Client())
	must(t, err)
	spec := newChat("as it was read")
	spec.Status, spec.NeedsApproval = tasks.StatusAwaitingApproval, true
	_, err = admit.Jobs(ctx, l, spec)
	must(t, err)
	seen, err := l.Peek(ctx, spec.ID)
	must(t, err)
	rdb.AddHook(beforeScript(sync.OnceFunc(func() { must(t, verbs.Amend(ctx, other, spec.ID, "slipped in")) })))
	if err := verbs.Approve(ledger.IfUnchanged(ctx, spec.ID, seen.UpdatedAt), l, spec.ID); !errors.Is(err, ledger.ErrRefused) {
		t.Fatal("a text that nobody saw was approved:", err)
	}
}

// beforeScript runs between a step's reads and its write.
type beforeScript func()

func (beforeScript) DialHook(next redis.DialHook) redis.DialHook { return next }

func (beforeScript) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (do beforeScript) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" {
			do()
		}
		return next(ctx, cmd)
	}
}

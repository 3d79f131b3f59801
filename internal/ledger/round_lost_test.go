package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/lanes"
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

package ledger_test

import (
	"testing"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/lanes"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func TestPoolLeavesAUsedUpToolToOtherLanes(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t, "--appendonly", "no").Client())
	must(t, err)
	picture, plain := newChat("draw"), newChat("say")
	picture.Tool, picture.Pool, plain.Pool = tasks.ToolImage, "p", "p"
	ids, err := admit.Jobs(ctx, l, picture, plain)
	must(t, err)
	must(t, lanes.NoteAllowances(ctx, l, "spent", map[string]ledger.Allowance{tasks.ToolImage: {ResetAt: time.Now().Add(time.Hour)}}))
	for _, lane := range []string{"spent", "spent", "fresh"} {
		_, err := lanes.Draw(ctx, l, lane, "p")
		must(t, err)
	}
	for i, want := range []string{"fresh", "spent"} {
		if job, err := l.Peek(ctx, ids[i]); err != nil || job.Lane != want {
			t.Errorf("job %d is not on lane %s: %+v, %v", i, want, job, err)
		}
	}
}

package recovery_test

import (
	"testing"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/internal/ledger/recovery"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func TestStagesAreCounted(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := ledger.Open(ctx, testkit.Redis(t).Client())
	if err == nil {
		err = l.Step(ctx, "test", func(t *ledger.Tx) error {
			t.ChangedLanes["a"] = true
			for _, what := range []string{"started", "failed", "started"} {
				recovery.JournalStage(t, &ledger.Record{Job: tasks.Job{ID: "job", Lane: "a", Incident: &tasks.Incident{}}, Ladder: &ledger.Ladder{Stage: tasks.StageEdit}}, what)
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	lanes, err := inspect.Of(l).Survey(ctx)
	if err != nil || len(lanes) != 1 || lanes[0].Tally.Count(ledger.CountStages, "1_started") != 2 || lanes[0].Tally.Count(ledger.CountStages, "1_failed") != 1 {
		t.Errorf("%+v, %v", lanes, err)
	}
}

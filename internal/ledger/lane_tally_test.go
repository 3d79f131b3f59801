package ledger

import (
	"testing"
	"time"

	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func TestStagesAreCountedAndDurationsFindTheirBuckets(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := Open(ctx, testkit.Redis(t).Client())
	if err == nil {
		err = l.step(ctx, "test", func(t *tx) error {
			for _, what := range []string{"started", "failed", "started"} {
				t.journalStage(&Record{Job: tasks.Job{ID: "job", Lane: "a", Incident: &tasks.Incident{}}, Ladder: &Ladder{Stage: tasks.StageEdit}}, what)
			}
			for _, took := range []time.Duration{-time.Second, time.Second, 1500 * time.Millisecond, 2 * time.Hour} {
				t.timeSince("a", TimeAnswer, t.now.Add(-took))
			}
			return nil
		})
	}
	lane, errSurvey := l.survey(ctx, "a")
	if err != nil || errSurvey != nil {
		t.Fatal(err, errSurvey)
	}
	if lane.Tally.Count(CountStages, "1_started") != 2 || lane.Tally.Count(CountStages, "1_failed") != 1 {
		t.Errorf("stages: %v", lane.Tally)
	}
	if count, sum, buckets := lane.Tally.Histogram(TimeAnswer); count != 4 || sum != 7202.5 || buckets[1] != 2 || buckets[2.5] != 3 || buckets[3600] != 3 {
		t.Errorf("count %d, sum %g, buckets %v", count, sum, buckets)
	}
}

package ledger

import (
	"testing"
	"time"

	"cbq/internal/test/testkit"
)

func TestDurationsFindTheirBuckets(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	l, err := Open(ctx, testkit.Redis(t).Client())
	if err == nil {
		err = l.Step(ctx, "test", func(t *Tx) error {
			for _, took := range []time.Duration{-time.Second, time.Second, 1500 * time.Millisecond, 2 * time.Hour} {
				t.timeSince("a", TimeAnswer, t.Now.Add(-took))
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	tally := l.Begin(ctx).Tallies.Edit(l.Begin(ctx), "a")
	if count, sum, buckets := tally.Histogram(TimeAnswer); count != 4 || sum != 7202.5 || buckets[1] != 2 || buckets[2.5] != 3 || buckets[3600] != 3 {
		t.Errorf("count %d, sum %g, buckets %v", count, sum, buckets)
	}
}

package limit

import (
	"testing"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
	"cbq/worker/internal/tab"
)

func TestOnlyAFreshPagesTimeOfDayIsBelieved(t *testing.T) {
	r := (&run.Session{Access: &tab.Access{Connection: &tab.Connection{}}}).For(&ledger.Record{}, ledger.Lane{})
	r.Tabs.Snapshot = &browser.Snapshot{Document: "shown"}
	for loaded, believed := range map[string]bool{"": false, "shown": true} {
		r.Tabs.Loaded = loaded
		if at := statedReset(r, hold.New(tasks.CodeUsageLimit, "It resets after 6:41 PM."), time.Now()); at.IsZero() == believed {
			t.Errorf("with %q loaded: %v", loaded, at)
		}
	}
}

func TestGuessesAtAToolsResetGrowFromJobToJob(t *testing.T) {
	var last ledger.Allowance
	now := time.Now()
	for i, want := range []time.Duration{5, 10, 20, 40, 60, 60, 5} {
		if i == 6 {
			now = now.Add(24 * time.Hour)
		}
		wait := nextGuess(last, 5*time.Minute, now)
		if wait.Minutes() != float64(want) {
			t.Errorf("guess %d is %v", i, wait)
		}
		last, now = ledger.Allowance{Guessed: true, ReportedAt: now, ResetAt: now.Add(wait)}, now.Add(wait)
	}
}

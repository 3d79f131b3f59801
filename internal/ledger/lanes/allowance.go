package lanes

import (
	"context"
	"maps"
	"slices"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// NoteAllowances records what the app has said of some tools. Jobs that wait for one that is back come due.
func NoteAllowances(ctx context.Context, l *ledger.Ledger, name string, reported map[string]ledger.Allowance) error {
	var back []string
	err := onLane(ctx, l, "allowances", name, func(_ *ledger.Tx, lane *ledger.Lane) {
		back = nil
		for tool, was := range lane.Allowances {
			if was.Remaining <= 0 && reported[tool].Remaining > 0 {
				back = append(back, tool)
			}
		}
		if lane.Allowances == nil {
			lane.Allowances = map[string]ledger.Allowance{}
		}
		maps.Copy(lane.Allowances, reported)
	})
	if len(back) == 0 || err != nil {
		return err
	}
	for r, err := range l.Jobs(ctx, ledger.Filter{Lanes: []string{name}, Statuses: []tasks.Status{tasks.StatusWaiting}}) {
		if err == nil && r.Code == tasks.CodeToolLimited && slices.Contains(back, r.Tool) {
			err = l.OnJob(ctx, "due", r, func(t *ledger.Tx, job *ledger.Record) error {
				if job.Away() {
					job.DueAt = &t.Now
				}
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DoubtAllowance lets a job that a person retries ask the app again, though its tool was said to be used up.
func DoubtAllowance(t *ledger.Tx, job *ledger.Record) error {
	if job.Code != tasks.CodeToolLimited {
		return nil
	}
	lane, err := t.Lane(job.Lane)
	if err == nil && lane.Allowances[job.Tool].UsedUp() {
		lane.Allowances[job.Tool] = ledger.Allowance{ResetAt: t.Now, Guessed: true, ReportedAt: lane.Allowances[job.Tool].ReportedAt}
	}
	return err
}

package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"cbq/tasks"
)

// Allowance is what remains of a tool's ration, as the app last told a lane.
type Allowance struct {
	Remaining  int       `json:"remaining"`
	ResetAt    time.Time `json:"reset_at,omitzero"`
	Guessed    bool      `json:"guessed,omitempty"` // the app named no time, and ResetAt is when cbq tries again
	ReportedAt time.Time `json:"reported_at"`
}

// UsedUp reports whether the tool's jobs must wait.
func (a Allowance) UsedUp() bool { return a.Remaining <= 0 && time.Now().Before(a.ResetAt) }

// NoteAllowances records what the app has said of some tools. Jobs that wait for one that is back come due.
func (l *Ledger) NoteAllowances(ctx context.Context, name string, reported map[string]Allowance) error {
	var back []string
	err := l.onLane(ctx, "allowances", name, func(_ *tx, lane *Lane) {
		back = nil
		for tool, was := range lane.Allowances {
			if was.Remaining <= 0 && reported[tool].Remaining > 0 {
				back = append(back, tool)
			}
		}
		if lane.Allowances == nil {
			lane.Allowances = map[string]Allowance{}
		}
		maps.Copy(lane.Allowances, reported)
	})
	if len(back) == 0 || err != nil {
		return err
	}
	for r, err := range l.Jobs(ctx, Filter{Lanes: []string{name}, Statuses: []tasks.Status{tasks.StatusWaiting}}) {
		if err == nil && r.Code == tasks.CodeToolLimited && slices.Contains(back, r.Tool) {
			err = l.onJob(ctx, "due", r, func(t *tx, job *Record) error {
				if job.Away() {
					job.DueAt = &t.now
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

// doubtAllowance lets a job that a person retries ask the app again, though its tool was said to be used up.
func (t *tx) doubtAllowance(job *Record) error {
	if job.Code != tasks.CodeToolLimited {
		return nil
	}
	lane, err := t.lane(job.Lane)
	if err == nil && lane.Allowances[job.Tool].UsedUp() {
		lane.Allowances[job.Tool] = Allowance{ResetAt: t.now, Guessed: true, ReportedAt: lane.Allowances[job.Tool].ReportedAt}
	}
	return err
}

// RoundTool is the tool that the job's next or open round switches on, or "". A repair spends no ration.
func (r *Record) RoundTool() string {
	if r.Repairing() {
		return ""
	}
	return r.Tool
}

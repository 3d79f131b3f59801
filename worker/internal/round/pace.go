package round

import (
	"context"
	"time"

	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// keepPace holds a job until the lane's least gap and its budget allow another send.
func (r *Round) keepPace(ctx context.Context) error {
	next, err := r.Ledger.NextSend(ctx, r.Lane, r.Tabs.State.Policy)
	if err != nil || !time.Now().Before(next) {
		return err
	}
	h := hold.New(tasks.CodePaced, "The lane's --min-gap or --budget allows the next send at %s.", next.Format("2006-01-02 15:04:05 -07:00"))
	h.ResumeAt = next.UTC()
	return h
}

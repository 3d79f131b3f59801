package ledger

import (
	"context"

	"cbq/tasks"
)

// Park sets a job aside. It refuses one whose return to the queue would send a kept prompt again, which
// only Retry may bring about.
func (l *Ledger) Park(ctx context.Context, id string) error {
	var parked *Record
	err := l.onVerb(ctx, tasks.VerbPark, id, func(t *tx, job *Record) error {
		if !job.parkable() {
			return refuse("cannot park job %s: its prompt has reached the page. Skip it instead; retry brings it back", job.ID)
		}
		parked = job
		return t.move(job, tasks.StatusParked, "", "", "job_parked")
	})
	if err == nil {
		l.Withdraw(parked)
	}
	return err
}

func (r *Record) parkable() bool {
	return r.OpenRound() == nil && (r.Status != tasks.StatusFailed || !r.Sent())
}

// Unpark puts a parked job back in its place.
func (l *Ledger) Unpark(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbUnpark, id, func(t *tx, job *Record) error {
		return t.move(job, tasks.StatusPending, "", "", "job_unparked")
	})
}

// Approve lets a job that awaits approval take its place.
func (l *Ledger) Approve(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbApprove, id, func(t *tx, job *Record) error {
		job.NeedsApproval = false
		return t.move(job, tasks.StatusPending, "", "", "job_approved")
	})
}

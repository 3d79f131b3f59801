package ledger

import (
	"context"
	"slices"
	"time"

	"cbq/internal/keys"
	"cbq/tasks"
)

// Away reports whether the job has left its lane to other conversations until DueAt, when Release brings it back.
func (r *Record) Away() bool { return r.HoldsConversationOnly && r.DueAt != nil }

// dueAt is when Release is to give the job its place, or nil if it waits for no time.
func (r *Record) dueAt() *time.Time {
	switch {
	case r.Away():
		return r.DueAt
	case r.Delayed:
		return r.NotBefore
	}
	return nil
}

// giveWay applies what a hold says of the lane's other conversations, once the job has the hold.
func (t *tx) giveWay(job *Record, h Hold) error {
	job.Message += h.Detail
	job.Attempt.Looks = max(job.Attempt.Looks, h.Looks)
	if job.Uncertain() || !h.ConversationOnly && h.DueAt.IsZero() {
		return t.holdConversationOnly(job)
	}
	if job.HoldsConversationOnly = true; !h.DueAt.IsZero() {
		job.DueAt = &h.DueAt
	}
	return nil
}

// Researching reports whether one of the jobs that are next due on a lane waits for a report.
func (l *Ledger) Researching(ctx context.Context, lane string) (bool, error) {
	const next = 16 // they come round every few minutes, so they are near the front
	due, err := l.listed(ctx, keys.LaneDelayed(lane), 0, next-1)
	return slices.ContainsFunc(due, func(r *Record) bool { return r.Code == tasks.CodeResearching }), err
}

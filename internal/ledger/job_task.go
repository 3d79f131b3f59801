package ledger

import (
	"context"

	"cbq/internal/crashpoint"
	"cbq/tasks"
)

// TaskFront is how many of a lane's pending jobs have a task. Each costs Redis a write of its own, so the rest of
// a backlog get theirs from the lane's worker as they move up.
const TaskFront = 500

// QueueOf names the asynq queue for a job's task.
func QueueOf(r *Record) string {
	if r.OneOff() {
		return tasks.ControlQueue(r.Lane)
	}
	return tasks.Queue(r.Lane)
}

// IssueAll gives pending jobs their tasks. One in a pool gets it when a lane takes it. A failure loses nothing,
// since the lane's worker reissues what is missing.
func (l *Ledger) IssueAll(ctx context.Context, records []*Record) {
	for _, r := range records {
		if r.Status != tasks.StatusPending || IsPool(r.Lane) {
			continue
		}
		crashpoint.At("before:issue")
		queued, err := l.Queues.Length(ctx, QueueOf(r))
		if queued < TaskFront && err == nil {
			_, err = l.Queues.Issue(ctx, QueueOf(r), r.Kind, r.ID)
		}
		if err != nil {
			return
		}
		crashpoint.At("after:issue")
	}
}

package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"cbq/internal/crashpoint"
	"cbq/tasks"
)

// taskTimeout stands for none: asynq gives a task without one 30 minutes.
const taskTimeout = 365 * 24 * time.Hour

func queueOf(r *Record) string {
	if r.oneOff() {
		return tasks.ControlQueue(r.Lane)
	}
	return tasks.Queue(r.Lane)
}

// issueAll gives each pending job its task. A failure loses nothing, since the lane's worker reissues
// what is missing.
func (l *Ledger) issueAll(ctx context.Context, records []*Record) {
	for _, r := range records {
		if !r.needsTask() {
			continue
		}
		crashpoint.At("before:issue")
		if _, err := l.Issue(ctx, r); err != nil {
			return
		}
		crashpoint.At("after:issue")
	}
}

// Issue makes sure that a task for the job waits in its queue, and reports whether it had to add one.
func (l *Ledger) Issue(ctx context.Context, r *Record) (bool, error) {
	task := asynq.NewTask(r.Kind.TaskType(), []byte(encode(tasks.Payload{JobID: r.ID})), asynq.Queue(queueOf(r)), asynq.Timeout(taskTimeout))
	// An id stays taken while its task is archived, or active under a worker that has died.
	for n := 0; ; n++ {
		id := r.ID
		if n > 0 {
			id = fmt.Sprintf("%s.%d", r.ID, n)
		}
		_, err := l.queue.EnqueueContext(ctx, task, asynq.TaskID(id))
		if !errors.Is(err, asynq.ErrTaskIDConflict) {
			return err == nil, err
		}
		info, err := l.inspector.GetTaskInfo(queueOf(r), id)
		if err != nil && !errors.Is(err, asynq.ErrTaskNotFound) {
			return false, fmt.Errorf("inspect a task: %w", err)
		}
		if err == nil && info.State == asynq.TaskStatePending {
			return false, nil
		}
	}
}

// Reissue adds tasks for pending jobs until the lane's queue is as long as its backlog.
func (l *Ledger) Reissue(ctx context.Context, lane string) error {
	missing, err := l.Count(ctx, lane, tasks.StatusPending)
	if missing == 0 || err != nil {
		return err
	}
	// A queue that asynq has never heard of gives an error, and is empty.
	if queue, err := l.inspector.GetQueueInfo(tasks.Queue(lane)); err == nil {
		missing -= int64(queue.Pending)
	}
	if missing <= 0 {
		return nil
	}
	budget := min(missing, 4*pageSize) // the lane has other work; the next pass goes on
	for r, err := range l.Jobs(ctx, Filter{Lanes: []string{lane}, Statuses: []tasks.Status{tasks.StatusPending}}) {
		if err != nil {
			return err
		}
		added, err := l.Issue(ctx, r)
		if added {
			budget--
		}
		if budget == 0 || err != nil {
			return err
		}
	}
	return nil
}

// Withdraw removes the task of a job that was served without it.
func (l *Ledger) Withdraw(r *Record) {
	_ = l.inspector.DeleteTask(queueOf(r), r.ID) // a task that stays behind does nothing
}

// SetQueuePause makes asynq hold back, or deliver, the tasks of a lane's jobs. Control tasks always flow.
func (l *Ledger) SetQueuePause(lane string, paused bool) {
	// asynq calls it an error when the queue is already so. A real one is put right by the next call.
	_ = l.inspector.UnpauseQueue(tasks.ControlQueue(lane))
	if paused {
		_ = l.inspector.PauseQueue(tasks.Queue(lane))
	} else {
		_ = l.inspector.UnpauseQueue(tasks.Queue(lane))
	}
}

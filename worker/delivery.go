package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
)

// pollInterval is how often an idle asynq server asks for a task. It cannot be woken, so a job does not wait for
// its task: the ledger's announcement starts it, and the task joins it.
const pollInterval = 5 * time.Second

// spentKept is more jobs than a lane can finish between two polls.
const spentKept = 1000

// delivery is a lane's asynq server. Its handler keeps a task active for as long as the task's job is to be run
// and does nothing else, so no deadline or cancellation in asynq can reach the page. A nil delivery does nothing.
type delivery struct {
	ledger *ledger.Ledger
	lane   string
	server *asynq.Server
	cursor int64 // how far the search for missing tasks has come
	ended  int   // counts the runs that have ended

	mu      sync.Mutex
	paused  bool             // as asynq was last told
	inHand  string           // the job whose task the handler has
	spent   []*ledger.Record // jobs that were over before their tasks came
	changed chan struct{}    // has the handler read that job again
}

func startDelivery(ctx context.Context, l *ledger.Ledger, lane string) (*delivery, error) {
	d := &delivery{ledger: l, lane: lane, paused: true, changed: make(chan struct{}, 1)} // a predecessor may have left it paused
	d.server = asynq.NewServerFromRedisClient(l.Redis, asynq.Config{
		Concurrency:       1,
		Queues:            map[string]int{tasks.ControlQueue(lane): 2, tasks.Queue(lane): 1},
		StrictPriority:    true,
		TaskCheckInterval: pollInterval,
		// cbq's tasks are never scheduled, retried or retained.
		DelayedTaskCheckInterval: time.Minute,
		JanitorInterval:          time.Hour,
		ShutdownTimeout:          time.Second,
		LogLevel:                 asynq.FatalLevel,
	})
	err := d.server.Start(asynq.HandlerFunc(func(taskCtx context.Context, task *asynq.Task) error {
		payload, err := tasks.ParsePayload(task.Payload())
		if err != nil {
			return fmt.Errorf("%w: %w", err, asynq.SkipRetry)
		}
		taskCtx, cancel := context.WithCancel(taskCtx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		d.keep(taskCtx, payload.JobID)
		return nil // however that ended, a job that still needs a task gets another
	}))
	if err != nil {
		return nil, fmt.Errorf("start asynq: %w", err)
	}
	return d, nil
}

// keep returns once the job is over or set aside, or the lane holds its queue back.
func (d *delivery) keep(ctx context.Context, jobID string) {
	d.hold(jobID)
	defer d.hold("")
	for ctx.Err() == nil {
		job, err := d.ledger.Peek(ctx, jobID)
		if errors.Is(err, ledger.ErrNotFound) || err == nil && (job.Over() || job.Status.SetAside() || job.HoldsConversationOnly || job.Lane != d.lane || d.holdsBack() && !job.Control && !job.Urgent) {
			return
		}
		select {
		case <-d.changed:
		case <-ctx.Done():
		}
	}
}

func (d *delivery) hold(jobID string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inHand, d.spent = jobID, slices.DeleteFunc(d.spent, func(job *ledger.Record) bool { return job.ID == jobID })
}

func (d *delivery) state() (paused bool, inHand string) {
	if d == nil {
		return false, ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.paused, d.inHand
}

// holdsBack reports whether asynq has been told to keep the lane's tasks in their queue.
func (d *delivery) holdsBack() bool {
	paused, _ := d.state()
	return paused
}

// recheck says that the job whose task is in hand may have moved on.
func (d *delivery) recheck() {
	if _, inHand := d.state(); inHand != "" {
		select {
		case d.changed <- struct{}{}:
		default:
		}
	}
}

// takeTask sees to the task of a job that is over. Usually the handler has it, or soon will.
func (s *laneSession) takeTask(job *ledger.Record) {
	d := s.delivery
	if d == nil {
		lanes.Withdraw(s.Ledger, job)
		return
	}
	defer d.recheck()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inHand != job.ID {
		d.spent = append(d.spent[max(0, len(d.spent)-spentKept):], &ledger.Record{Job: tasks.Job{ID: job.ID, Lane: job.Lane}, Control: job.Control, Urgent: job.Urgent})
	}
}

// withdrawSpent removes the tasks that would otherwise show as pending until the queue runs again.
func (d *delivery) withdrawSpent() {
	d.mu.Lock()
	spent := d.spent
	d.spent = nil
	d.mu.Unlock()
	for _, job := range spent {
		lanes.Withdraw(d.ledger, job)
	}
}

// topUpInterval is after how many jobs a lane that never comes to rest issues more tasks.
const topUpInterval = 16

// topUp gives tasks to the jobs that have moved up in a backlog, only the front of which has them.
func (d *delivery) topUp(ctx context.Context) error {
	if d == nil {
		return nil
	}
	if d.ended++; d.ended%topUpInterval != 0 {
		return nil
	}
	_, inHand := d.state()
	_, err := lanes.Reissue(ctx, d.ledger, d.lane, &d.cursor, inHand)
	return err
}

// settle leaves asynq as the lane needs it: paused if it is held, so that the backlog stays in view, and with a
// task for each job at its front.
func (d *delivery) settle(ctx context.Context, pause, upkeep bool) error {
	if d == nil {
		return nil
	}
	defer d.recheck()
	if !upkeep && pause == d.holdsBack() {
		return nil
	}
	lanes.SetQueuePause(d.ledger, d.lane, pause)
	d.mu.Lock()
	d.paused = pause
	d.mu.Unlock()
	if pause {
		d.withdrawSpent()
	}
	_, err := lanes.Reissue(ctx, d.ledger, d.lane, &d.cursor)
	return err
}

// stop does not sit out the server's sleep between two polls, nor its timeouts with Redis away.
func (d *delivery) stop() {
	stopped := make(chan struct{})
	go func() {
		d.withdrawSpent()
		d.server.Shutdown()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(100 * time.Millisecond):
	}
}

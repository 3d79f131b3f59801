package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// cue is a delivered task. It allows the lane to start work; the ledger says which work.
type cue struct {
	jobID string
	spent chan struct{}
}

// receiveCues starts the lane's asynq server. Its handler does nothing but pass the task to the term and
// wait, so no deadline or cancellation in asynq can reach the page.
func (t *term) receiveCues(ctx context.Context) (stop func(), err error) {
	cues := make(chan *cue)
	t.cues = cues
	t.poller = &poller{UniversalClient: t.Ledger.Redis(), firstQueue: tasks.ControlQueue(t.spec.Name), done: ctx.Done(), hurried: make(chan struct{}, 1)}
	server := asynq.NewServerFromRedisClient(t.poller, asynq.Config{
		Concurrency:       1,
		Queues:            map[string]int{tasks.ControlQueue(t.spec.Name): 2, tasks.Queue(t.spec.Name): 1},
		StrictPriority:    true,
		TaskCheckInterval: time.Millisecond,
		ShutdownTimeout:   time.Second,
		LogLevel:          asynq.FatalLevel,
	})
	err = server.Start(asynq.HandlerFunc(func(task context.Context, delivered *asynq.Task) error {
		payload, err := tasks.ParsePayload(delivered.Payload())
		if err != nil {
			return fmt.Errorf("%w: %w", err, asynq.SkipRetry)
		}
		c := &cue{payload.JobID, make(chan struct{})}
		// However this ends, the task has done its part: a job that still needs one gets another.
		for offer := cues; ; offer = nil {
			select {
			case offer <- c:
				continue
			case <-c.spent:
			case <-task.Done():
			case <-ctx.Done():
			}
			return nil
		}
	}))
	if err != nil {
		return nil, fmt.Errorf("start asynq: %w", err)
	}
	return func() {
		stopped := make(chan struct{})
		go func() {
			server.Shutdown()
			close(stopped)
		}()
		// With Redis away a shutdown takes many timeouts, and the lane must be free to start afresh.
		select {
		case <-stopped:
		case <-time.After(time.Second):
		}
	}, nil
}

func (t *term) dropCue() {
	if t.cue != nil {
		close(t.cue.spent)
		t.cue = nil
	}
}

// dropSpentCue lets go of a task whose job no longer waits its turn. A lane that was taken for one job is
// served unless that job is next.
func (t *term) dropSpentCue(ctx context.Context, head *ledger.Record) error {
	if t.only != "" && (head == nil || head.ID != t.only) {
		return errServed
	}
	if t.cue == nil || head != nil && head.ID == t.cue.jobID {
		return nil
	}
	job, err := t.ledger.Peek(ctx, t.cue.jobID)
	if err != nil && !errors.Is(err, ledger.ErrNotFound) {
		return err
	}
	if err != nil || job.Over() || job.Status.SetAside() || job.Lane != t.spec.Name {
		t.dropCue()
	}
	return nil
}

// settleQueue leaves asynq as an idle or held lane needs it: paused if held, so that the backlog stays
// in view, and with a task for every pending job.
func (t *term) settleQueue(ctx context.Context, pause, upkeep bool) error {
	if t.only != "" {
		return nil
	}
	if !upkeep || pause != t.paused {
		defer t.poller.hurry()
	}
	if upkeep || pause != t.paused {
		t.ledger.SetQueuePause(t.spec.Name, pause)
		upkeep, t.paused = true, pause
	}
	t.dropCue()
	if !upkeep {
		return nil
	}
	added, err := t.ledger.Reissue(ctx, t.spec.Name, &t.reissued)
	if added {
		t.poller.hurry()
	}
	return err
}

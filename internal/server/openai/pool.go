package openai

import (
	"context"
	"fmt"
	"time"

	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// obstacle is the held job that keeps a pending one from its turn, or nil. A job in a pool has one only if no lane can
// take it. It is then the limit that ends first, or else what needs a person.
func (s *server) obstacle(ctx context.Context, job *inspect.Record) (cause *inspect.Record, err error) {
	if cause, err = s.view.Obstacle(ctx, job); cause != nil || err != nil || job.Lane != inspect.PoolLane(job.Pool) {
		return cause, err
	}
	lanes, err := s.view.Lanes(ctx)
	for i := 0; i < len(lanes) && err == nil; i++ {
		var hold *inspect.Record
		var draws bool
		switch hold, draws, err = s.holdOn(ctx, lanes[i], job); {
		case !draws:
		case hold == nil || !limited(hold) && !hold.MustAct:
			return nil, err
		case cause == nil, limited(hold) && (!limited(cause) || hold.ResumeAt.Before(*cause.ResumeAt)):
			cause = hold
		}
	}
	return cause, err
}

// holdOn is what keeps a lane from taking a job out of its pool. One that is not at work there draws nothing.
func (s *server) holdOn(ctx context.Context, name string, job *inspect.Record) (hold *inspect.Record, draws bool, err error) {
	lane, err := s.view.Lane(ctx, name)
	if err != nil || lane.Policy.Pool != job.Pool || lane.Paused {
		return nil, false, err
	}
	if worker, err := s.view.Worker(ctx, name); worker == "" || err != nil {
		return nil, false, err
	}
	hold, err = s.view.Obstacle(ctx, &inspect.Record{Job: tasks.Job{Lane: name}})
	if tool := lane.Allowances[job.Tool]; tool.UsedUp() && (hold == nil || !limited(hold) || hold.ResumeAt.Before(tool.ResetAt)) {
		hold = new(*job)
		hold.Code, hold.ResumeAt = tasks.CodeToolLimited, &tool.ResetAt
		hold.Message = fmt.Sprintf("Lane %s has used up the tool %s until %s.", name, job.Tool, tool.ResetAt.Format(time.RFC3339))
	}
	return hold, hold != nil || !lane.BrowserAway, err
}

// limited reports whether a job waits for a limit to end.
func limited(job *inspect.Record) bool {
	return (job.Limit.Active || job.Code == tasks.CodeToolLimited) && job.ResumeAt != nil && time.Until(*job.ResumeAt) > 0
}

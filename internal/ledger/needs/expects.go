package needs

import (
	"context"
	"errors"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// Expects reports whether one of a lane's jobs waits for a job that will go on without a person, on a lane that is served.
func Expects(ctx context.Context, l *ledger.Ledger, lane string, served func(lane string) bool) (bool, error) {
	known, judged := map[string]*ledger.Record{}, map[string]bool{}
	for job, err := range l.Jobs(ctx, ledger.Filter{Lanes: []string{lane}, Statuses: []tasks.Status{tasks.StatusPending}}) {
		if err == nil && job.WaitsFor == "" {
			continue
		} else if err == nil {
			job, err = l.Awaited(ctx, job, known)
		}
		if job == nil || err != nil {
			return true, err
		}
		if judged[job.ID] || job.Status.SetAside() || job.Status.NeedsPerson() || job.Lane == lane {
			continue
		}
		judged[job.ID] = true
		wait, errLane := l.LaneWait(ctx, job.Lane)
		first, errFirst := l.First(ctx, keys.ConversationJobs(job.ConversationKey))
		stuck := wait.Paused || wait.Idle && !served(job.Lane) || wait.Behind != nil && wait.Behind.Status.NeedsPerson() || first != nil && first.Status.SetAside()
		if err := errors.Join(errLane, errFirst); err != nil || !stuck {
			return true, err
		}
	}
	return false, nil
}

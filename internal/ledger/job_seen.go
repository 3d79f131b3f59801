package ledger

import (
	"context"
	"time"
)

// seen is a job as a person saw it.
type seen struct {
	id        string
	updatedAt time.Time
	spent     bool
}

type seenKey struct{}

// IfUnchanged returns a context for one verb. The first step that is taken under it is refused unless, in that
// same step, the job is still as it was at updatedAt.
func IfUnchanged(ctx context.Context, id string, updatedAt time.Time) context.Context {
	return context.WithValue(ctx, seenKey{}, &seen{id: id, updatedAt: updatedAt})
}

func (t *tx) checkSeen() error {
	s, _ := t.ctx.Value(seenKey{}).(*seen)
	if s == nil || s.spent {
		return nil
	}
	job, err := t.job(s.id)
	if err == nil && !job.UpdatedAt.Equal(s.updatedAt) {
		return refuse("job %s has changed since you saw it, and is now %s; nothing was done", job.ID, job.Status)
	}
	return err
}

func (t *tx) spendSeen() {
	if s, _ := t.ctx.Value(seenKey{}).(*seen); s != nil {
		s.spent = true
	}
}

package ledger

import (
	"context"
	"errors"
	"time"

	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Parkable reports whether the job can be set aside and later sent as if for the first time.
func (r *Record) Parkable() bool {
	return r.OpenRound() == nil && (r.Status != tasks.StatusFailed || !r.Sent())
}

// Amendable reports whether the job has a prompt that has not left yet.
func (r *Record) Amendable() bool {
	return r.Kind == tasks.KindPrompt && r.OpenRound() == nil && !r.Sent()
}

// ErrSettling means that a verb met a round in the moment between its record and its proof. It comes with
// ErrRefused, and the verb may succeed once the round is settled.
var ErrSettling = errors.New("the round is not settled")

// Permit refuses a verb that the table of verbs, or the job's round, does not allow.
func Permit(verb tasks.Verb, job *Record) error {
	round := job.OpenRound()
	switch {
	case job.OneOff() && verb != tasks.VerbCancel && (round == nil || verb != tasks.VerbResolve && verb != tasks.VerbSkip):
		return Refuse("job %s is a one-off task; run its command again", job.ID)
	case verb != tasks.VerbResolve && job.Uncertain():
		return Refuse("cannot %s job %s: nobody knows whether its prompt was sent. Look at the conversation, then run: cbq resolve %[2]s --sent | --not-sent | --abandon", verb, job.ID)
	case !verb.Allows(job.Status):
		return Refuse("cannot %s job %s: it is %s", verb, job.ID, job.Status)
	case verb == tasks.VerbResolve && round == nil:
		return Refuse("job %s has no round in doubt: its prompt has not been sent", job.ID)
	case verb != tasks.VerbResolve && round != nil && round.State == tasks.RoundDispatching:
		return step.Errorf(errors.Join(ErrRefused, ErrSettling),
			"cannot %s job %s: its prompt may have been sent, and no worker has settled that yet. Start a worker, or run: cbq recover queue", verb, job.ID)
	}
	return nil
}

// Verbs lists what a person may do to the job as it stands.
func (r *Record) Verbs() []tasks.Verb {
	round := r.OpenRound()
	verbs := []tasks.Verb{}
	offer := func(verb tasks.Verb, fits bool) {
		if fits && Permit(verb, r) == nil {
			verbs = append(verbs, verb)
		}
	}
	offer(tasks.VerbResolve, true)
	offer(tasks.VerbApprove, true)
	offer(tasks.VerbUnpark, true)
	offer(tasks.VerbRetry, round == nil || round.State == tasks.RoundAccepted && r.Status != tasks.StatusWaiting)
	offer(tasks.VerbAmend, r.Amendable())
	offer(tasks.VerbPark, r.Parkable())
	offer(tasks.VerbSkip, true)
	offer(tasks.VerbCancel, true)
	return verbs
}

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

func (t *Tx) checkSeen() error {
	s, _ := t.Ctx.Value(seenKey{}).(*seen)
	if s == nil || s.spent {
		return nil
	}
	job, err := t.Job(s.id)
	if err == nil && !job.UpdatedAt.Equal(s.updatedAt) {
		return Refuse("job %s has changed since you saw it, and is now %s; nothing was done", job.ID, job.Status)
	}
	return err
}

func (t *Tx) spendSeen() {
	if s, _ := t.Ctx.Value(seenKey{}).(*seen); s != nil {
		s.spent = true
	}
}

package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// ErrSettling means that a verb met a round in the moment between its record and its proof. It comes with
// ErrRefused, and the verb may succeed once the round is settled.
var ErrSettling = errors.New("the round is not settled")

// onVerb takes a person's step on a job if the table of verbs and the job's round allow it.
func (l *Ledger) onVerb(ctx context.Context, verb tasks.Verb, id string, decide func(*tx, *Record) error) error {
	return l.onJob(ctx, string(verb), &Record{Job: tasks.Job{ID: id}}, func(t *tx, job *Record) error {
		t.unissued = []*Record{job}
		return t.verb(verb, job, decide)
	})
}

func (t *tx) verb(verb tasks.Verb, job *Record, decide func(*tx, *Record) error) error {
	err := permit(verb, job)
	if err == nil && job.Status == tasks.StatusFailed {
		err = t.clearFailures(job.Lane)
	}
	if err != nil {
		return err
	}
	return decide(t, job)
}

func permit(verb tasks.Verb, job *Record) error {
	round := job.OpenRound()
	switch {
	case job.oneOff() && verb != tasks.VerbCancel && (round == nil || verb != tasks.VerbResolve && verb != tasks.VerbSkip):
		return refuse("job %s is a one-off task; run its command again", job.ID)
	case verb != tasks.VerbResolve && job.Uncertain():
		return refuse("cannot %s job %s: nobody knows whether its prompt was sent. Look at the conversation, then run: cbq resolve %[2]s --sent | --not-sent | --abandon", verb, job.ID)
	case !verb.Allows(job.Status):
		return refuse("cannot %s job %s: it is %s", verb, job.ID, job.Status)
	case verb == tasks.VerbResolve && round == nil:
		return refuse("job %s has no round in doubt: its prompt has not been sent", job.ID)
	case verb != tasks.VerbResolve && round != nil && round.State == tasks.RoundDispatching:
		return step.Errorf(errors.Join(ErrRefused, ErrSettling),
			"cannot %s job %s: its prompt may have been sent, and no worker has settled that yet. Start a worker, or run: cbq recover queue", verb, job.ID)
	}
	return nil
}

// Skip passes over a job.
func (l *Ledger) Skip(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbSkip, id, func(t *tx, job *Record) error {
		message := "Skipped by a person."
		if job.Code != "" {
			message = fmt.Sprintf("Skipped by a person after %s: %s", job.Code, job.Message)
		}
		return t.withdraw(job, tasks.CodeSkipped, message, "job_skipped")
	})
}

func (t *tx) withdraw(job *Record, code tasks.Code, message, event string) error {
	// A prepared round can no longer reach dispatching, so it will never be clicked.
	if round := job.OpenRound(); round != nil && round.State == tasks.RoundPrepared {
		if err := t.moveRound(round, tasks.RoundAborted, message); err != nil {
			return err
		}
	}
	return t.end(job, code, message, event)
}

// SkipFailed skips a job if it has failed, as "cbq skip-failed" does.
func (l *Ledger) SkipFailed(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbSkip, id, func(t *tx, job *Record) error {
		if job.Status != tasks.StatusFailed {
			return refuse("job %s is %s, not failed", job.ID, job.Status)
		}
		return t.skipFailed(job)
	})
}

// Retry puts a job back in its place in the queue. It is the only way by which a prompt that the app has
// kept is sent again, and the journal says when that is so.
func (l *Ledger) Retry(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbRetry, id, (*tx).retry)
}

func (t *tx) retry(job *Record) (err error) {
	if job.Removed {
		return refuse("cannot retry job %s: its row has left batch %q. Put the row back, and run the file again", job.ID, job.Batch)
	}
	if round := job.OpenRound(); round != nil {
		if round.State != tasks.RoundAccepted || job.Status == tasks.StatusWaiting {
			return refuse("cannot retry job %s: its round is still under way. Wait for it, or cancel it first", job.ID)
		}
		round.EndedAt = &t.now
	}
	if job.ConversationKey != "" {
		c, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if c.Abandoned && c.FirstJob != job.ID {
			return refuse("cannot retry job %s: its conversation does not exist. Retry job %s first, which starts it", job.ID, c.FirstJob)
		}
		c.Abandoned, job.Lane = false, c.Lane // it may have left its pool meanwhile
	}
	if job.Kind == tasks.KindPrompt {
		job.Ladder = nil
	} else if job.Ladder != nil && job.StageRan() {
		return refuse("cannot retry job %s: a stage runs once for each incident. Skip it, or start another recovery", job.ID)
	}
	if err := t.doubtAllowance(job); err != nil {
		return err
	}
	if err := t.awaitAgain(job); err != nil {
		return err
	}
	if job.Over() { // the conversation may have gone on since the answer that a repair was about
		job.Repair = 0
	}
	job.Attempt = Attempt{}
	t.textsOf(job.ID).Partial = ""
	if job.Sent() {
		t.journal(job, "resend_authorised", "A person asked for a prompt that was sent to be sent again.")
	}
	message := ""
	if job.StopsChain = false; job.Batch != "" {
		if job.OutOfOrder, err = t.overtaken(job); err != nil {
			return err
		} else if job.OutOfOrder {
			message = OutOfOrderNote
		}
	}
	if job.NeedsApproval { // a retry is no approval
		return t.move(job, tasks.StatusAwaitingApproval, "", message, "job_retried")
	}
	return t.move(job, tasks.StatusPending, "", message, "job_retried")
}

// Verbs lists what a person may do to the job as it stands.
func (r *Record) Verbs() []tasks.Verb {
	round := r.OpenRound()
	verbs := []tasks.Verb{}
	offer := func(verb tasks.Verb, fits bool) {
		if fits && permit(verb, r) == nil {
			verbs = append(verbs, verb)
		}
	}
	offer(tasks.VerbResolve, true)
	offer(tasks.VerbApprove, true)
	offer(tasks.VerbUnpark, true)
	offer(tasks.VerbRetry, round == nil || round.State == tasks.RoundAccepted && r.Status != tasks.StatusWaiting)
	offer(tasks.VerbAmend, r.amendable())
	offer(tasks.VerbPark, r.parkable())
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

package ledger

import (
	"context"

	"cbq/tasks"
)

// ResolveSent records a person's word that the prompt was sent, for a new chat perhaps with the
// conversation's id. The worker still has to find the turn there before it takes any answer.
func (l *Ledger) ResolveSent(ctx context.Context, id, conversationID string) error {
	return l.onVerb(ctx, tasks.VerbResolve, id, func(t *tx, job *Record) error {
		round := job.OpenRound()
		switch {
		case round.Stage == tasks.StageBranch && conversationID != "":
			job.Attempt.Candidate = conversationID
		case round.ConversationID != "" && conversationID != "" && conversationID != round.ConversationID:
			return refuse("job %s is bound to conversation %s for good", job.ID, round.ConversationID)
		case round.ConversationID == "" && conversationID != "":
			taken, err := t.started(conversationID)
			if err != nil {
				return err
			}
			if taken {
				return refuse("conversation %s belongs to another job", conversationID)
			}
			job.Attempt.Candidate = conversationID
		}
		job.Attempt.UserConfirmed = true
		// The word covers the doubt that the person was shown, and none that comes to light later.
		if job.Code != tasks.CodeUsageLimit && !job.Attempt.Waives(job.Code) {
			job.Attempt.Waived = append(job.Attempt.Waived, job.Code)
		}
		if job.Attempt.Kept || job.Attempt.LimitExpired { // what looks like a notice is the answer
			job.Attempt.Waived = append(job.Attempt.Waived, tasks.CodeUsageLimit)
		}
		job.HeldAt, job.HoldsConversationOnly = &t.now, false
		t.journal(job, "resolved_sent", "A person says that the prompt was sent.")
		return nil
	})
}

// ResolveNotSent records a person's word that the prompt was not sent, so that the job runs again. The
// caller has looked at the page and found no turn.
func (l *Ledger) ResolveNotSent(ctx context.Context, r *Record) error {
	const reason = "A person says that the prompt was not sent, and the page shows no turn."
	return l.onRound(ctx, "resolve", r, func(t *tx, job *Record, round *tasks.Round) error {
		t.journal(job, "resolved_not_sent", reason)
		if round.State == tasks.RoundAccepted {
			return t.requeue(job, round, tasks.RoundRejected, reason)
		}
		return t.requeue(job, round, tasks.RoundAborted, reason)
	})
}

// Abandon gives up a job whose round is in doubt, leaving the question open.
func (l *Ledger) Abandon(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbResolve, id, func(t *tx, job *Record) error {
		return t.end(job, tasks.CodeAbandoned, "Abandoned by a person. Its prompt may have been sent.", "resolved_abandoned")
	})
}

// Resolvable reads a job if a verdict may be given on it.
func (l *Ledger) Resolvable(ctx context.Context, id string) (*Record, error) {
	job, err := l.Peek(ctx, id)
	if err != nil {
		return nil, err
	}
	return job, permit(tasks.VerbResolve, job)
}

package verbs

import (
	"context"

	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
)

// ResolveSent records a person's word that the prompt was sent, for a new chat perhaps with the
// conversation's id. The worker still has to find the turn there before it takes any answer.
func ResolveSent(ctx context.Context, l *ledger.Ledger, id, conversationID string) error {
	return onVerb(ctx, l, tasks.VerbResolve, id, func(t *ledger.Tx, job *ledger.Record) error {
		round := job.OpenRound()
		switch {
		case round.Stage == tasks.StageBranch && conversationID != "":
			job.Attempt.Candidate = conversationID
		case round.ConversationID != "" && conversationID != "" && conversationID != round.ConversationID:
			return ledger.Refuse("job %s is bound to conversation %s for good", job.ID, round.ConversationID)
		case round.ConversationID == "" && conversationID != "":
			taken, err := t.Started(conversationID)
			if err != nil {
				return err
			}
			if taken {
				return ledger.Refuse("conversation %s belongs to another job", conversationID)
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
		job.HeldAt, job.HoldsConversationOnly = &t.Now, false
		t.Journal(job, "resolved_sent", "A person says that the prompt was sent.")
		return nil
	})
}

// ResolveNotSent records a person's word that the prompt was not sent, so that the job runs again. The
// caller has looked at the page and found no turn.
func ResolveNotSent(ctx context.Context, l *ledger.Ledger, r *ledger.Record) error {
	const reason = "A person says that the prompt was not sent, and the page shows no turn."
	return l.OnRound(ctx, "resolve", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		t.Journal(job, "resolved_not_sent", reason)
		if round.State == tasks.RoundAccepted {
			return rounds.Requeue(t, job, round, tasks.RoundRejected, reason)
		}
		return rounds.Requeue(t, job, round, tasks.RoundAborted, reason)
	})
}

// Abandon gives up a job whose round is in doubt, leaving the question open.
func Abandon(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbResolve, id, func(t *ledger.Tx, job *ledger.Record) error {
		return t.End(job, tasks.CodeAbandoned, "Abandoned by a person. Its prompt may have been sent.", "resolved_abandoned")
	})
}

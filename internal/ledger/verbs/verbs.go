// Package verbs has what a person does to a job: retry, skip, cancel, park, approve, amend and resolve.
package verbs

import (
	"cmp"
	"context"
	"fmt"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
)

// onVerb takes a person's step on a job if the table of verbs and the job's round allow it.
func onVerb(ctx context.Context, l *ledger.Ledger, verb tasks.Verb, id string, decide func(*ledger.Tx, *ledger.Record) error) error {
	return l.OnJob(ctx, string(verb), &ledger.Record{Job: tasks.Job{ID: id}}, func(t *ledger.Tx, job *ledger.Record) error {
		t.Unissued = []*ledger.Record{job}
		return applyVerb(t, verb, job, decide)
	})
}

func applyVerb(t *ledger.Tx, verb tasks.Verb, job *ledger.Record, decide func(*ledger.Tx, *ledger.Record) error) error {
	err := ledger.Permit(verb, job)
	if err == nil && job.Status == tasks.StatusFailed {
		err = t.ClearFailures(job.Lane)
	}
	if err != nil {
		return err
	}
	return decide(t, job)
}

// Skip passes over a job.
func Skip(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbSkip, id, func(t *ledger.Tx, job *ledger.Record) error {
		message := "Skipped by a person."
		if job.Code != "" {
			message = fmt.Sprintf("Skipped by a person after %s: %s", job.Code, job.Message)
		}
		return t.Withdraw(job, tasks.CodeSkipped, message, "job_skipped")
	})
}

// SkipFailed skips a job if it has failed, as "cbq skip-failed" does.
func SkipFailed(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbSkip, id, func(t *ledger.Tx, job *ledger.Record) error {
		if job.Status != tasks.StatusFailed {
			return ledger.Refuse("job %s is %s, not failed", job.ID, job.Status)
		}
		return t.SkipFailed(job)
	})
}

// Retry puts a job back in its place in the queue. It is the only way by which a prompt that the app has
// kept is sent again, and the journal says when that is so.
func Retry(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbRetry, id, retry)
}

func retry(t *ledger.Tx, job *ledger.Record) (err error) {
	if job.Removed {
		return ledger.Refuse("cannot retry job %s: its row has left batch %q. Put the row back, and run the file again", job.ID, job.Batch)
	}
	if round := job.OpenRound(); round != nil {
		if round.State != tasks.RoundAccepted || job.Status == tasks.StatusWaiting {
			return ledger.Refuse("cannot retry job %s: its round is still under way. Wait for it, or cancel it first", job.ID)
		}
		round.EndedAt = &t.Now
	}
	if job.ConversationKey != "" {
		c, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		if c.Abandoned && c.FirstJob != job.ID {
			return ledger.Refuse("cannot retry job %s: its conversation does not exist. Retry job %s first, which starts it", job.ID, c.FirstJob)
		}
		c.Abandoned, job.Lane = false, c.Lane // it may have left its pool meanwhile
	}
	if job.Kind == tasks.KindPrompt {
		job.Ladder = nil
	} else if job.Ladder != nil && job.StageRan() {
		return ledger.Refuse("cannot retry job %s: a stage runs once for each incident. Skip it, or start another recovery", job.ID)
	}
	if err := lanes.DoubtAllowance(t, job); err != nil {
		return err
	}
	if err := t.AwaitAgain(job); err != nil {
		return err
	}
	if job.Over() { // the conversation may have gone on since the answer that a repair was about
		job.Repair = 0
	}
	job.Attempt = ledger.Attempt{}
	t.TextsOf(job.ID).Partial = ""
	if job.Sent() {
		t.Journal(job, "resend_authorised", "A person asked for a prompt that was sent to be sent again.")
	}
	message := ""
	if job.StopsChain = false; job.Batch != "" {
		if job.OutOfOrder, err = t.Overtaken(job); err != nil {
			return err
		} else if job.OutOfOrder {
			message = ledger.OutOfOrderNote
		}
	}
	if job.NeedsApproval { // a retry is no approval
		return t.Move(job, tasks.StatusAwaitingApproval, "", message, "job_retried")
	}
	return t.Move(job, tasks.StatusPending, "", message, "job_retried")
}

// RetryInBranch sends a job's prompt in the branch that its incident made. The alias moves to the branch, and
// with it the follow-ups that were queued under that alias.
func RetryInBranch(ctx context.Context, l *ledger.Ledger, id string) error {
	return onVerb(ctx, l, tasks.VerbRetry, id, func(t *ledger.Tx, job *ledger.Record) error {
		if job.Ladder == nil || job.Incident.Branch == nil || job.Incident.Branch.State != ledger.BranchBound {
			return ledger.Refuse("job %s has no branch; stage 3 of cbq recover auto makes one", id)
		}
		parent, err := t.Conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		child, err := t.Indexed(keys.ConversationIDs, job.Incident.Branch.ChildID)
		if child == nil {
			return cmp.Or(err, ledger.NoSuchConversation(job.Incident.Branch.ChildID))
		}
		followers, err := t.Unfinished(parent.Key)
		if err != nil {
			return err
		}
		if parent.Alias != "" {
			child.Alias, parent.Alias = parent.Alias, ""
			t.SetField(keys.Aliases, child.Alias, child.Key)
		}
		for _, other := range append(followers, job) {
			if other.ConversationKey != child.Key && (other == job || other.ByAlias && !other.Sent() && other.OpenRound() == nil) {
				other.ConversationKey, other.ConversationID = child.Key, child.ID
				t.Journal(other, "job_moved_to_branch", child.ID)
			}
		}
		return retry(t, job)
	})
}

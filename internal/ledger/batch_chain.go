package ledger

import (
	"context"
	"errors"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/shellword"
	"cbq/tasks"
)

// OutOfOrderNote is what is said of a step that a person retried, or asked anew, after later steps of its conversation.
const OutOfOrderNote = "Asked again after later steps of its conversation had been sent or queued, so those do not follow from this answer."

// StopChain skips what was to follow a batch's step that is skipped for its failure.
func (t *Tx) StopChain(job *Record) error {
	if job.Batch == "" {
		return nil
	}
	job.StopsChain = true
	later, err := t.Unfinished(job.ConversationKey)
	for i := 0; i < len(later) && err == nil; i++ {
		if next := later[i]; next.Kind == tasks.KindPrompt && next.Seq > job.Seq && next.OpenRound() == nil {
			err = t.StopStep(next, job.ID)
		}
	}
	return err
}

// StopStep skips one step of a conversation whose earlier step has failed.
func (t *Tx) StopStep(job *Record, failed string) error {
	message := "Not sent, since job " + failed + ", an earlier step of its conversation, failed. Retry that one first."
	err := t.Move(job, tasks.StatusSkipped, tasks.CodeEarlierStepFailed, message, "job_skipped")
	job.Next = "cbq retry " + failed + " " + job.ID
	if job.Batch != "" {
		job.Next = "cbq retry --batch " + shellword.Quote(job.Batch)
	}
	return err
}

// noteReached records in its conversation that a follow-up has been sent.
func (t *Tx) noteReached(job *Record) error {
	if !job.FollowsUp() || !job.Sent() {
		return nil
	}
	c, err := t.Conversation(job.ConversationKey)
	if err == nil {
		c.Reached = max(c.Reached, job.Seq)
	}
	return err
}

// Overtaken reports whether a later step of a job's conversation has been sent, or is being sent.
func (l *Ledger) Overtaken(ctx context.Context, job *Record) (bool, error) {
	return l.Begin(ctx).Overtaken(job)
}

// Overtaken is Ledger.Overtaken in a step.
func (t *Tx) Overtaken(job *Record) (bool, error) {
	c, err := t.Conversation(job.ConversationKey)
	if err != nil || c.Reached > job.Seq {
		return err == nil, err
	}
	// Only the first can have a round.
	next, err := t.Ledger.First(t.Ctx, keys.ConversationJobs(job.ConversationKey))
	return next != nil && next.Seq > job.Seq && next.OpenRound() != nil, err
}

// followBatches applies the rules that hold whichever step has changed a job.
func (t *Tx) followBatches() (err error) {
	for i := 0; i < len(t.jobs) && err == nil; i++ { // ending a job may load others
		job := t.jobs[i].Record
		if n := len(job.Rounds); n > 0 && job.Rounds[n-1].AcceptedAt != nil && job.Rounds[n-1].AcceptedAt.Equal(t.Now) {
			err = t.noteReached(job)
		}
		if job.Removed && err == nil {
			err = t.endRemoved(job)
		}
	}
	return err
}

// PrepareRemoval does the reading for many calls of endRemoved at once.
func (t *Tx) PrepareRemoval(jobs []*Record) error {
	var rowKeys []string
	for _, job := range jobs {
		if !job.Sent() {
			rowKeys = append(rowKeys, job.Key)
		}
	}
	return errors.Join(t.ReadFields(keys.JobKeys, rowKeys), t.PrepareEnding(jobs))
}

// endRemoved withdraws the job of a row that has left its file, unless an answer is under way or its round is in doubt.
func (t *Tx) endRemoved(job *Record) error {
	round, byFile := job.OpenRound(), job.Code == tasks.CodeEarlierStepFailed || job.Code == tasks.CodeConversationNeverCreated
	if !job.Over() && (round == nil || round.State == tasks.RoundPrepared || round.State == tasks.RoundAccepted && ownTrouble(job, &Lane{})) {
		message := "Withdrawn unsent, since its row was edited or removed."
		if job.Sent() {
			message = "Given up, since its row was edited or removed."
		}
		if job.Status == tasks.StatusFailed {
			if err := t.ClearFailures(job.Lane); err != nil {
				return err
			}
		}
		if err := t.Withdraw(job, tasks.CodeWithdrawn, message, "job_cancelled"); err != nil {
			return err
		}
		byFile = true
	}
	if !byFile || job.Sent() {
		return nil
	}
	// The row gets a new job if it comes back, even after this one has been pruned.
	use, err := t.KeyUse(job.Key)
	if use == nil || use.Withdrawn {
		return err
	}
	use.Withdrawn = true
	t.SetField(keys.JobKeys, job.Key, packed.Encode(use))
	return nil
}

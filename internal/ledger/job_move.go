package ledger

import (
	"errors"
	"fmt"
	"strings"

	"cbq/tasks"
)

// Move gives a job a status, with the code and sentence that explain it, and journals the event.
func (t *Tx) Move(r *Record, to tasks.Status, code tasks.Code, message, event string) error {
	if r.Status != to && !r.Status.CanBecome(to) {
		return Refuse("job %s is %s and cannot become %s", r.ID, r.Status, to)
	}
	switch {
	case !to.Holds():
		r.HeldAt = nil
	case r.Status != to || r.Code != code:
		r.HeldAt = &t.Now
		if !r.Control { // counted here, since the same step may skip the job
			t.Count(r.Lane, CountHolds, string(code), 1)
		}
	}
	r.ResumeAt, r.DueAt, r.HoldsConversationOnly = nil, nil, false
	r.Limit.Active = r.Limit.Active && to.Holds() && to != tasks.StatusFailed
	r.Status, r.Code, r.Message, r.Next = to, code, message, code.Next(r.ID, r.Lane)
	r.noteFailure()
	r.noteWait()
	if r.Uncertain() && !strings.Contains(r.Next, "resolve") && code != tasks.CodeLedgerBehind {
		r.Next = tasks.CodeSendUncertain.Next(r.ID, r.Lane)
	}
	switch {
	case r.Urgent && to == tasks.StatusFailed:
		r.Next = ""
	case code == tasks.CodeAppError && (r.Ladder != nil || !r.ModelFailed()):
		r.Next = tasks.CodeSendDisabled.Next(r.ID, r.Lane) // the ladder has nothing more for it
	}
	if to == tasks.StatusRunning && r.StartedAt == nil {
		r.StartedAt = &t.Now
	}
	r.FinishedAt = nil
	if r.Over() {
		r.FinishedAt = &t.Now
	}
	r.noteMustAct()
	t.Journal(r, event, message)
	return nil
}

// End skips or cancels a job. If the job was to start a conversation, the jobs that wait for that
// conversation end with it.
func (t *Tx) End(r *Record, code tasks.Code, message, event string) error {
	if round := r.OpenRound(); round != nil {
		round.EndedAt = &t.Now
	}
	if err := t.Move(r, code.Status(), code, message, event); err != nil || r.ConversationKey == "" {
		return err
	}
	c, err := t.Conversation(r.ConversationKey)
	if err != nil || c.ID != "" || c.FirstJob != r.ID {
		return err
	}
	c.Abandoned = true
	followers, err := t.Unfinished(c.Key)
	for i := 0; i < len(followers) && err == nil; i++ {
		err = t.Orphan(followers[i], c)
	}
	return err
}

// Orphan skips a job whose conversation will never exist.
func (t *Tx) Orphan(r *Record, c *Conversation) error {
	message := "Its conversation never came to exist: job " + c.FirstJob + ", which was to start it, ended first. Nothing was sent."
	return t.Move(r, tasks.StatusSkipped, tasks.CodeConversationNeverCreated, message, "job_skipped")
}

// noteFailure keeps a job's Failure in step with its status.
func (r *Record) noteFailure() {
	switch {
	case r.Status.NeedsPerson() && !r.Control:
		r.Failure = r.Code
	case r.Status != tasks.StatusSkipped:
		r.Failure = ""
	}
}

// noteMustAct keeps a job's MustAct in step with its hold.
func (r *Record) noteMustAct() {
	r.MustAct = r.Status.Holds() && !r.Over() && (r.Status.NeedsPerson() || !r.Code.Passes())
}

// PrepareEnding does the reading for many calls of End at once.
func (t *Tx) PrepareEnding(jobs []*Record) error {
	var own, all []string
	for _, job := range jobs {
		if all = append(all, job.ConversationKey); !job.FollowsUp() {
			own = append(own, job.ConversationKey)
		}
	}
	return errors.Join(t.Conversations.Load(t, all...), t.LoadQueues(own))
}

// SkipFailed skips a failed job, and the later steps of its batch's conversation.
func (t *Tx) SkipFailed(job *Record) error {
	if err := t.End(job, tasks.CodeSkipped, fmt.Sprintf("Skipped after it failed with %s: %s", job.Code, job.Message), "job_skipped_auto"); err != nil {
		return err
	}
	return t.StopChain(job)
}

// Withdraw is End for a job that may have a round prepared.
func (t *Tx) Withdraw(job *Record, code tasks.Code, message, event string) error {
	// A prepared round can no longer reach dispatching, so it will never be clicked.
	if round := job.OpenRound(); round != nil && round.State == tasks.RoundPrepared {
		if err := t.MoveRound(round, tasks.RoundAborted, message); err != nil {
			return err
		}
	}
	return t.End(job, code, message, event)
}

// MoveRound gives a round a state, if the table of moves allows it.
func (t *Tx) MoveRound(round *tasks.Round, to tasks.RoundState, reason string) error {
	if round.State != to && !round.State.CanBecome(to) {
		return Refuse("round %s is %s and cannot become %s", round.ID, round.State, to)
	}
	round.State, round.Reason = to, reason
	if to == tasks.RoundAborted || to == tasks.RoundRejected {
		round.EndedAt = &t.Now
	}
	return nil
}

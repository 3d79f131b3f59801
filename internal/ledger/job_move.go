package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"cbq/tasks"
)

// move gives a job a status, with the code and sentence that explain it, and journals the event.
func (t *tx) move(r *Record, to tasks.Status, code tasks.Code, message, event string) error {
	if r.Status != to && !r.Status.CanBecome(to) {
		return refuse("job %s is %s and cannot become %s", r.ID, r.Status, to)
	}
	switch {
	case !to.Holds():
		r.HeldAt = nil
	case r.Status != to || r.Code != code:
		r.HeldAt = &t.now
		if !r.Control { // counted here, since the same step may skip the job
			t.count(r.Lane, CountHolds, string(code), 1)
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
	case code == tasks.CodeAppError && (r.Ladder != nil || !r.modelFailed()):
		r.Next = tasks.CodeSendDisabled.Next(r.ID, r.Lane) // the ladder has nothing more for it
	}
	if to == tasks.StatusRunning && r.StartedAt == nil {
		r.StartedAt = &t.now
	}
	r.FinishedAt = nil
	if r.Over() {
		r.FinishedAt = &t.now
	}
	r.noteMustAct()
	t.journal(r, event, message)
	return nil
}

// end skips or cancels a job. If the job was to start a conversation, the jobs that wait for that
// conversation end with it.
func (t *tx) end(r *Record, code tasks.Code, message, event string) error {
	if round := r.OpenRound(); round != nil {
		round.EndedAt = &t.now
	}
	if err := t.move(r, code.Status(), code, message, event); err != nil || r.ConversationKey == "" {
		return err
	}
	c, err := t.conversation(r.ConversationKey)
	if err != nil || c.ID != "" || c.FirstJob != r.ID {
		return err
	}
	c.Abandoned = true
	followers, err := t.unfinished(c.Key)
	for i := 0; i < len(followers) && err == nil; i++ {
		err = t.orphan(followers[i], c)
	}
	return err
}

func (t *tx) orphan(r *Record, c *Conversation) error {
	message := "Its conversation never came to exist: job " + c.FirstJob + ", which was to start it, ended first. Nothing was sent."
	return t.move(r, tasks.StatusSkipped, tasks.CodeConversationNeverCreated, message, "job_skipped")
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

// prepareEnding does the reading for many calls of end at once.
func (t *tx) prepareEnding(jobs []*Record) error {
	var own, all []string
	for _, job := range jobs {
		if all = append(all, job.ConversationKey); !job.followsUp() {
			own = append(own, job.ConversationKey)
		}
	}
	return errors.Join(t.conversations.load(t, all...), t.loadQueues(own))
}

// Start marks as running a job that carries out an action instead of sending a prompt.
func (l *Ledger) Start(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "start", r, func(t *tx, job *Record) error {
		if job.Status == tasks.StatusRunning {
			return nil
		}
		return t.move(job, tasks.StatusRunning, "", "", "job_started")
	})
}

// Complete ends such a job with its result.
func (l *Ledger) Complete(ctx context.Context, r *Record, result json.RawMessage) error {
	return l.onJob(ctx, "complete", r, func(t *tx, job *Record) error {
		job.Result, job.Evidence = result, drafts(job.Evidence)
		return t.move(job, tasks.StatusDone, "", "", "job_done")
	})
}

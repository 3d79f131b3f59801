package recovery

import (
	"context"
	"fmt"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// OpenBranch gives the job's incident the branch that a round is to make.
func OpenBranch(t *ledger.Tx, job *ledger.Record, round *tasks.Round) {
	job.Incident.Branch = &tasks.Branch{ID: round.ID, ParentID: round.ConversationID}
	t.SetField(keys.Incident(round.ID), "job", job.ID)
}

// NoteChild records the conversation that a branch seems to have made, before it is attested.
func NoteChild(ctx context.Context, l *ledger.Ledger, r *ledger.Record, id string) error {
	return l.OnRound(ctx, "candidate", r, func(t *ledger.Tx, job *ledger.Record, _ *tasks.Round) error {
		if job.Attempt.Candidate != id {
			job.Attempt.Candidate = id
			t.Journal(job, "branch_candidate", id)
		}
		return nil
	})
}

// BindChild enters the attested child of the job's branch, with an empty transcript that starts after base,
// the last turn that it took from its parent. A prompt's job is then held, and any other is done.
func BindChild(ctx context.Context, l *ledger.Ledger, r *ledger.Record, id, url string, base ledger.Turn) error {
	return l.OnRound(ctx, "bind-child", r, func(t *ledger.Tx, job *ledger.Record, round *tasks.Round) error {
		child, err := enterChild(t, round, id)
		if err != nil {
			return err
		}
		child.URL, child.Lane, child.FirstJob, child.ParentID = url, job.Lane, job.ID, round.ConversationID
		if child.Turns == 0 {
			child.Base, child.Last = base, base
		}
		if err := t.MoveRound(round, tasks.RoundAccepted, ""); err != nil {
			return err
		}
		round.AcceptedAt, round.EndedAt = &t.Now, &t.Now
		job.Incident.Branch.State, job.Incident.Branch.ChildID, job.Evidence = ledger.BranchBound, id, ledger.Drafts(job.Evidence)
		JournalStage(t, job, "succeeded")
		if job.Kind != tasks.KindPrompt {
			return t.Move(job, tasks.StatusDone, "", "", "job_done")
		}
		message := fmt.Sprintf("The model failed the prompt, its edit and its resend. Conversation %s is a new branch from the last good answer; nothing was sent there.", id)
		if err := t.Move(job, tasks.StatusNeedsRecovery, tasks.CodeBranched, message, "job_held"); err != nil {
			return err
		}
		return t.HoldConversationOnly(job)
	})
}

func enterChild(t *ledger.Tx, round *tasks.Round, id string) (*ledger.Conversation, error) {
	child, err := t.Indexed(keys.ConversationIDs, id)
	if child != nil && child.FirstJob != "" {
		return nil, ledger.Refuse("conversation %s belongs to another job", id)
	}
	if child != nil || err != nil { // a person has named it already
		return child, err
	}
	child = &ledger.Conversation{Key: round.ID}
	child.ID, child.CreatedAt = id, t.Now
	t.Conversations.Add(child.Key, child)
	t.SetField(keys.ConversationIDs, id, child.Key)
	return child, nil
}

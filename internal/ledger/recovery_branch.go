package ledger

import (
	"cmp"
	"context"
	"fmt"

	"cbq/internal/keys"
	"cbq/tasks"
)

const branchBound = "bound"

func (t *tx) openBranch(job *Record, round *tasks.Round) {
	job.Incident.Branch = &tasks.Branch{ID: round.ID, ParentID: round.ConversationID}
	t.SetField(keys.Incident(round.ID), "job", job.ID)
}

func (r *Record) describeBranch() {
	branch, round := r.Incident.Branch, r.Rounds[len(r.Rounds)-1]
	switch branch.ChildID = r.Attempt.Candidate; {
	case branch.ChildID != "":
		branch.State = "stable_candidate"
	case round.State == tasks.RoundUncertain:
		branch.State = "destination_unverified"
	default:
		branch.State = string(round.State)
	}
}

// IncidentJob reads the job that a job's, an incident's or a branch's id stands for.
func (l *Ledger) IncidentJob(ctx context.Context, id string) (*Record, error) {
	if job := l.rdb.HGet(ctx, keys.Incident(id), "job").Val(); job != "" {
		id = job
	}
	return l.Peek(ctx, id)
}

// NoteChild records the conversation that a branch seems to have made, before it is attested.
func (l *Ledger) NoteChild(ctx context.Context, r *Record, id string) error {
	return l.onRound(ctx, "candidate", r, func(t *tx, job *Record, _ *tasks.Round) error {
		if job.Attempt.Candidate != id {
			job.Attempt.Candidate = id
			t.journal(job, "branch_candidate", id)
		}
		return nil
	})
}

// BindChild enters the attested child of the job's branch, with an empty transcript that starts after base,
// the last turn that it took from its parent. A prompt's job is then held, and any other is done.
func (l *Ledger) BindChild(ctx context.Context, r *Record, id, url string, base Turn) error {
	return l.onRound(ctx, "bind-child", r, func(t *tx, job *Record, round *tasks.Round) error {
		child, err := t.enterChild(round, id)
		if err != nil {
			return err
		}
		child.URL, child.Lane, child.FirstJob, child.ParentID = url, job.Lane, job.ID, round.ConversationID
		if child.Turns == 0 {
			child.Base, child.Last = base, base
		}
		if err := t.moveRound(round, tasks.RoundAccepted, ""); err != nil {
			return err
		}
		round.AcceptedAt, round.EndedAt = &t.now, &t.now
		job.Incident.Branch.State, job.Incident.Branch.ChildID, job.Evidence = branchBound, id, drafts(job.Evidence)
		t.journalStage(job, "succeeded")
		if job.Kind != tasks.KindPrompt {
			return t.move(job, tasks.StatusDone, "", "", "job_done")
		}
		message := fmt.Sprintf("The model failed the prompt, its edit and its resend. Conversation %s is a new branch from the last good answer; nothing was sent there.", id)
		if err := t.move(job, tasks.StatusNeedsRecovery, tasks.CodeBranched, message, "job_held"); err != nil {
			return err
		}
		return t.holdConversationOnly(job)
	})
}

func (t *tx) enterChild(round *tasks.Round, id string) (*Conversation, error) {
	child, err := t.indexed(keys.ConversationIDs, id)
	if child != nil && child.FirstJob != "" {
		return nil, refuse("conversation %s belongs to another job", id)
	}
	if child != nil || err != nil { // a person has named it already
		return child, err
	}
	child = &Conversation{Key: round.ID}
	child.ID, child.CreatedAt = id, t.now
	t.conversations.add(child.Key, child)
	t.SetField(keys.ConversationIDs, id, child.Key)
	return child, nil
}

// RetryInBranch sends a job's prompt in the branch that its incident made. The alias moves to the branch, and
// with it the follow-ups that were queued under that alias.
func (l *Ledger) RetryInBranch(ctx context.Context, id string) error {
	return l.onVerb(ctx, tasks.VerbRetry, id, func(t *tx, job *Record) error {
		if job.Ladder == nil || job.Incident.Branch == nil || job.Incident.Branch.State != branchBound {
			return refuse("job %s has no branch; stage 3 of cbq recover auto makes one", id)
		}
		parent, err := t.conversation(job.ConversationKey)
		if err != nil {
			return err
		}
		child, err := t.indexed(keys.ConversationIDs, job.Incident.Branch.ChildID)
		if child == nil {
			return cmp.Or(err, noSuchConversation(job.Incident.Branch.ChildID))
		}
		followers, err := t.unfinished(parent.Key)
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
				t.journal(other, "job_moved_to_branch", child.ID)
			}
		}
		return t.retry(job)
	})
}

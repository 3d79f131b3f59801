package ledger

import (
	"fmt"
	"slices"

	"cbq/tasks"
)

// BranchBound is the state of a branch whose child is attested.
const BranchBound = "bound"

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

// DefaultSuffix is what stage 1 adds to a prompt unless it is told otherwise.
const DefaultSuffix = "."

// Ladder is how far a job has come through its incident. Each stage is one round of the job.
type Ladder struct {
	Stage  tasks.Stage `json:"stage"` // the one under way, or next
	Last   tasks.Stage `json:"last"`
	Suffix string      `json:"suffix,omitempty"`
	From   string      `json:"from,omitempty"` // for stage 3 alone: latest, prior-assistant or a turn's id
	Start  int         `json:"start"`          // how many rounds the job had before the incident

	Failed Turn `json:"failed,omitzero"` // the turn that must be the last one, and failed, for the stage to run
	Anchor Turn `json:"anchor,omitzero"` // the turn whose answer stage 3 branches from
	Frozen bool `json:"frozen,omitempty"`
}

// Climbs reports whether the ladder goes from stage to stage, which it does only on a proved failure.
func (l *Ladder) Climbs() bool { return l.From == "" && l.Last == tasks.StageBranch }

// Stage is the stage of the job's next or open round; 0 for a plain prompt.
func (r *Record) Stage() tasks.Stage {
	if r.Ladder == nil {
		return 0
	}
	return r.Ladder.Stage
}

// ModelFailed reports whether the job's own attested turn ended in the app's error, in a conversation that can be loaded.
func (r *Record) ModelFailed() bool {
	n := len(r.Rounds)
	return n > 0 && r.Rounds[n-1].Code == tasks.CodeAppError && r.Rounds[n-1].ConversationID != "" && !tasks.IsTabChat(r.ConversationID) && r.Attempt.Turn != Turn{}
}

// StageRan reports whether the present stage has had its one go.
func (r *Record) StageRan() bool {
	return slices.ContainsFunc(r.Rounds[r.Ladder.Start:], func(round tasks.Round) bool {
		return round.Stage == r.Ladder.Stage && round.State != tasks.RoundAborted && round.State != tasks.RoundRejected
	})
}

// describeIncident derives the states of an incident and its branch from the job, so that no move can forget them.
func (r *Record) describeIncident() {
	if r.Ladder == nil {
		return
	}
	round, state := r.OpenRound(), "pending"
	switch {
	case round != nil && r.Status == tasks.StatusNeedsRecovery:
		state = "needs_reconciliation"
	case round != nil:
		state = "running"
	case r.Status == tasks.StatusFailed && !r.StageRan():
		state = "refused"
	case r.StageRan() && r.Rounds[len(r.Rounds)-1].Code != "":
		state = "failed"
	case r.Over():
		state = "stopped"
	}
	r.Incident.State = fmt.Sprintf("stage%d_%s", r.Ladder.Stage, state)

	branch := r.Incident.Branch
	switch {
	case branch != nil && branch.State == BranchBound:
		r.Incident.State = "completed_stage3_bound"
	case branch != nil:
		r.describeBranch()
	case r.Status == tasks.StatusDone && r.StageRan():
		r.Incident.State = fmt.Sprint("completed_stage", r.Ladder.Stage)
	case r.Status == tasks.StatusDone:
		r.Incident.State = "not_needed"
	case state == "pending" && len(r.Rounds) == r.Ladder.Start:
		r.Incident.State = "initialized"
	}
}

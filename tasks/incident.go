package tasks

// Stage is one rung of the recovery ladder. The round of an ordinary prompt has none.
type Stage int

// The stages, in the order in which they are tried.
const (
	StageEdit   Stage = 1 // edit the failed prompt in place
	StageResend Stage = 2 // send it again in the same conversation
	StageBranch Stage = 3 // branch from the last good answer
)

// Incident is one attempt to rescue a conversation in which the model failed a turn.
type Incident struct {
	ID string `json:"id"`
	// State is initialized, not_needed, completed_stage1, completed_stage2, completed_stage3_bound, or stageN_
	// with pending, running, failed, needs_reconciliation, refused or stopped.
	State        string  `json:"state"`
	SourceSHA256 string  `json:"source_sha256"`    // of the failed prompt, as it was frozen
	Anchor       string  `json:"anchor"`           // the last good answer before it, if there is one
	Branch       *Branch `json:"branch,omitempty"` // once stage 3 has begun
}

// Branch is the lineage record of stage 3.
type Branch struct {
	ID string `json:"id"` // that of its round
	// State is prepared, dispatching, aborted_precommit, destination_unverified, stable_candidate or bound.
	State    string `json:"state"`
	ParentID string `json:"parent_id"`
	ChildID  string `json:"child_id"` // only a candidate until the state is bound
}

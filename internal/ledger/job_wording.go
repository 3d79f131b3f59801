package ledger

import (
	"cmp"
	"slices"

	"cbq/internal/ledger/schema"
	"cbq/tasks"
)

// MaxPromptBytes bounds what a round puts into the page.
const MaxPromptBytes = 2 << 20

// question is the prompt as it is sent: filled in, and with what its schema asks. r must have its long texts.
func (r *Record) question() string {
	return cmp.Or(r.filled, r.Prompt) + schema.Instruction(r.Schema)
}

// wording is what the job's next or open round says, unless a stage of recovery adds to it.
func (r *Record) wording() string {
	if r.Repairing() {
		return r.repairText
	}
	return r.question()
}

// Repairing reports whether the job's next or open round follows up an answer that did not fit its schema.
func (r *Record) Repairing() bool { return r.Repair > 0 }

// Files are what the job's next or open round attaches. The conversation of a repair has them already.
func (r *Record) Files() []tasks.File {
	if r.Repairing() {
		return nil
	}
	return r.Attachments
}

// Claim is the same for two jobs whose first turns might be taken for each other's.
func (r *Record) Claim() string { return cmp.Or(r.FilledSHA256, r.PromptSHA256) }

// RoundTool is the tool that the job's next or open round switches on, or "". A repair spends no ration.
func (r *Record) RoundTool() string {
	if r.Repairing() {
		return ""
	}
	return r.Tool
}

// Unfilled reports whether the job cannot be sent before Fill.
func (r *Record) Unfilled() bool { return len(r.Needs) > 0 && r.FilledSHA256 == "" }

// Text is what the job puts into the page at a stage. r must have its prompt.
func (r *Record) Text(stage tasks.Stage) string {
	switch {
	case stage == tasks.StageEdit && r.Ladder != nil:
		return r.wording() + r.Ladder.Suffix
	case stage == tasks.StageResend:
		return "[Recovery Stage 2: " + r.Incident.ID + "] " + r.wording()
	}
	return r.wording()
}

// sentText is the text that a stage of the present incident last sent in the prompt's place, or else the prompt as
// it was sent if that is not as it was written, or "".
func (r *Record) sentText() string {
	if r.Ladder != nil {
		for _, round := range slices.Backward(r.Rounds[r.Ladder.Start:]) {
			if round.AcceptedAt != nil && round.Stage != tasks.StageBranch {
				return r.Text(round.Stage)
			}
		}
	}
	if (r.filled != "" || r.Schema != nil) && r.Sent() {
		return r.question()
	}
	return ""
}

package ledger

import (
	"cmp"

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

// claim is the same for two jobs whose first turns might be taken for each other's.
func (r *Record) claim() string { return cmp.Or(r.FilledSHA256, r.PromptSHA256) }

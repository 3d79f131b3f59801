package ledger

import "cbq/tasks"

// Repairing reports whether the job's next or open round follows up an answer that did not fit its schema.
func (r *Record) Repairing() bool { return r.Repair > 0 }

// Files are what the job's next or open round attaches. The conversation of a repair has them already.
func (r *Record) Files() []tasks.File {
	if r.Repairing() {
		return nil
	}
	return r.Attachments
}

package ledger

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"cbq/tasks"
)

// draftPrefix starts the names of a person's drafts among a job's evidence. They outlive its holds.
const draftPrefix = "draft-"

// KeepDraft adds to a job's evidence the text that a person had in the composer. It is refused if the job
// has moved on since r was read.
func (l *Ledger) KeepDraft(ctx context.Context, r *Record, draft string) error {
	file, err := l.Put(ctx, "", strings.NewReader(draft))
	if err != nil {
		return err
	}
	return l.onUnmovedJob(ctx, "draft", r, func(t *tx, job *Record) error {
		kept := drafts(job.Evidence)
		if !slices.ContainsFunc(kept, func(f tasks.File) bool { return f.SHA256 == file.SHA256 }) {
			file.Name = draftPrefix + strconv.Itoa(len(kept)+1) + ".txt"
			job.Evidence = append(job.Evidence, file)
			t.journal(job, "draft_kept", file.Name)
		}
		return nil
	})
}

// HasDraft reports whether the job's evidence holds a person's draft.
func (r *Record) HasDraft() bool { return len(drafts(r.Evidence)) > 0 }

func drafts(evidence []tasks.File) []tasks.File {
	return slices.DeleteFunc(slices.Clone(evidence), func(f tasks.File) bool { return !strings.HasPrefix(f.Name, draftPrefix) })
}

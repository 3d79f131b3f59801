package pagetask

import (
	"context"
	"slices"

	"cbq/browser"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// Archive archives the task's conversation, and reports false if a job has been queued in it meanwhile. The task
// comes again when that job is done.
func Archive(ctx context.Context, r *run.Run, _ struct{}) (archived bool, err error) {
	if r.Conversation == nil {
		return false, hold.New(tasks.CodeTaskUnsupported, "There is no conversation to archive.")
	}
	if waits, err := r.Ledger.HasUnfinished(ctx, r.Conversation.Key); waits || err != nil {
		return false, err
	}
	if err := onPage(ctx, r, "", func() error { return archiveInView(ctx, r) }); err != nil {
		return false, err
	}
	r.Tabs.Chats = slices.DeleteFunc(r.Tabs.Chats, func(id string) bool { return id == r.Conversation.ID })
	return true, rounds.NoteArchived(ctx, r.Ledger, r.Job)
}

func archiveInView(ctx context.Context, r *run.Run) error {
	id, q := r.Conversation.ID, browser.Query{Tail: 1}
	view, err := r.Tabs.Clear(ctx, q, r.Tabs.Snapshot)
	switch {
	case err != nil:
		return err
	case !view.Shows(id):
		return browser.ErrChanged
	case view.Archived:
		return nil
	}
	if err := r.Tabs.Active.Archive(ctx, view); err != nil {
		return err
	}
	gone := func(v *browser.Snapshot) bool { return v.Archived || v.Route.ID != id }
	if view, err = r.Tabs.Await(ctx, q, r.Timing.Ready, gone); err == nil && !gone(view) {
		return hold.New(tasks.CodeOptionUnavailable, "The app did not archive conversation %s.", id)
	}
	return err
}

package pagetask

import (
	"context"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// Witnesses reads the latest answer from the page and from the record. Only a fresh load is sure to bring a record.
func Witnesses(ctx context.Context, r *run.Run, args tasks.TabArgs) (*tasks.Witnesses, error) {
	var seen tasks.Witnesses
	read := func() error { return readWitnesses(ctx, r, &seen) }
	if r.Conversation == nil || !r.Site.HasRecord() {
		return &seen, onPage(ctx, r, args.Tab, read)
	}
	if _, err := choiceFor(ctx, r, ""); err != nil {
		return nil, err
	}
	return &seen, inScratchTab(ctx, r, read)
}

func readWitnesses(ctx context.Context, r *run.Run, seen *tasks.Witnesses) error {
	var record browser.Recorded
	view, err := r.Tabs.Await(ctx, browser.Query{Tail: 1, Text: true, HTML: true}, r.Timing.Ready, func(v *browser.Snapshot) bool {
		if v.Last() == nil {
			return false
		}
		record = r.Tabs.Active.Recorded(ctx, v.Route.ID, v.Last().Turn.MessageID)
		return v.Last().Finished && !record.Open
	})
	if err != nil {
		return err
	}
	if view.Last() == nil {
		return hold.New(tasks.CodePageNotRecognised, "The conversation shows no turn that the site profile knows (page.thread).")
	}
	seen.Finished, seen.Recorded, seen.Record = view.Last().Finished, record.Finished, record.Text
	seen.Page, err = r.Tabs.Active.WholeMarkdown(ctx, view.Last())
	if h := hold.Of(err); h != nil && h.Code == tasks.CodeAnswerUnreadable {
		seen.Unreadable = h.Message
	} else if err != nil {
		return err
	}
	survey, err := r.Tabs.Active.Survey(ctx, "")
	seen.CodeBlocks, seen.Tables, seen.Unmatched = survey.CodeBlocks, survey.Tables, survey.Unmatched
	return err
}

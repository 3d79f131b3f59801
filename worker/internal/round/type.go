package round

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// draftLimit is how long an editor may take to show the text that it was given.
const draftLimit = 500 * time.Millisecond

// draftQuery reads the composer.
var draftQuery = browser.Query{Tail: 1, Draft: true}

// typePrompt tries the page's ways of inserting text until the composer holds exactly the prompt.
func (r *Round) typePrompt(ctx context.Context, round, draft string) error {
	files := len(r.Job.Files())
	for tried := 0; ; tried++ {
		last, err := r.Tabs.Active.Type(ctx, round, r.Text(), draft, tried)
		if err != nil {
			return err
		}
		view, err := r.Tabs.Await(ctx, draftQuery, draftLimit, func(v *browser.Snapshot) bool { return v.DraftIsOurs || len(v.Chips) > files })
		switch {
		case err != nil:
			return err
		case view.DraftIsOurs:
			return nil
		case view.Blocker != nil:
			return view.Blocker.Trouble()
		case view.Mismatch == "":
			return fmt.Errorf("%w: the draft was sent or withdrawn", browser.ErrChanged)
		}
		// The app has made an attachment of a paste, and would give the model only the start of it.
		if view, err = r.trimChips(ctx, view, files, false); err != nil {
			return err
		}
		draft = view.Draft
		ours := r.Prompt.StartsWith(draft)
		if !ours {
			if err := r.KeepDraft(ctx, view); err != nil {
				return err
			}
		}
		if last {
			mismatch := draftMismatch(view)
			if ours && draft != "" { // an editor that took nothing may only have been starting up
				return cmp.Or(r.Tabs.Active.ClearDraft(ctx, draft), error(r.giveUp(mismatch)))
			}
			return mismatch
		}
	}
}

func draftMismatch(view *browser.Snapshot) *hold.Error {
	return hold.New(tasks.CodeDraftMismatch, "Nothing was sent: the composer would not hold the exact prompt: %s.", cmp.Or(view.Mismatch, "the draft was taken out of it"))
}

// awaitSend waits until Send is ready, with the prompt and the job's files still in the composer.
func (r *Round) awaitSend(ctx context.Context) (err error) {
	view := r.Tabs.Snapshot
	if !view.SendEnabled {
		view, err = r.Tabs.Await(ctx, draftQuery, r.Timing.Ready, func(v *browser.Snapshot) bool { return v.SendEnabled || !v.DraftIsOurs || v.Blocker != nil })
	}
	switch {
	case err != nil:
		return err
	case view.Blocker != nil:
		return view.Blocker.Trouble()
	case !view.DraftIsOurs:
		return draftMismatch(view)
	case uploading(view) != "" || !chipsAre(view.Chips, r.Job.Files()) || len(view.Chips) > len(r.Job.Files()):
		return fmt.Errorf("%w: the attachments are not the job's", browser.ErrChanged)
	case view.SendEnabled:
		return nil
	case view.Sends == 0:
		return r.giveUp(hold.New(tasks.CodeControlMissing, "Nothing was sent: the page has no Send control that the site profile knows (page.controls.send)."))
	}
	return r.giveUp(hold.New(tasks.CodeSendDisabled, "Nothing was sent: the Send control stayed disabled."))
}

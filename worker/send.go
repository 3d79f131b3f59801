package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cbq/browser"
	"cbq/internal/crashpoint"
	"cbq/internal/ledger"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

const (
	// strikeLimit is how many rounds in a row may be withdrawn unsent before the job is held.
	strikeLimit = 3
	// draftLimit is how long an editor may take to show the text that it was given.
	draftLimit = 500 * time.Millisecond
)

// draftQuery reads the composer.
var draftQuery = browser.Query{Tail: 1, Draft: true}

// send takes a job that has no open round through a new one.
func (r *run) send(ctx context.Context) error {
	view, err := r.enter(ctx)
	if view == nil {
		return err
	}
	return r.compose(ctx, view)
}

// enter takes the leases and opens the job's conversation. Without a view, the job cannot start.
func (r *run) enter(ctx context.Context) (*browser.View, error) {
	c := r.conversation
	if c.ID == "" && c.FirstJob != r.job.ID {
		return nil, r.ledger.SkipOrphan(ctx, r.job)
	}
	if r.strikes >= strikeLimit && !r.mayLoad() {
		return nil, errUnchanged
	}
	if err := r.keepPace(ctx); err != nil {
		return nil, err
	}
	r.allowed = r.allowed || r.job.Code == tasks.CodePaced
	if err := r.useJobTab(ctx); err != nil {
		return nil, err
	}
	if err := r.leaseThread(ctx, c.ID); err != nil {
		return nil, err
	}
	return r.open(ctx)
}

// compose sends the run's text through the composer of the open conversation.
func (r *run) compose(ctx context.Context, view *browser.View) error {
	view, choice, err := r.chooseModel(ctx, view)
	if err == nil {
		view, err = r.clearChips(ctx, view, true)
	}
	if err == nil {
		err = r.keepDraft(ctx, view)
	}
	if err != nil {
		return err
	}
	// Each wait since the conversation was opened gave a person time to leave it.
	if !r.inPlace(view) {
		return r.strike(fmt.Errorf("%w: the tab was not on the job's conversation", browser.ErrChanged))
	}
	attempt := ledger.Attempt{
		Tab: r.page.ID(), Document: view.Document, NewChat: r.conversation.ID == "",
		Model: strings.TrimSpace(choice.Model + " " + choice.Effort), FellBack: choice.FellBack,
	}
	switch last := view.Last(); {
	case attempt.NewChat:
		attempt.Chats = r.chats
	case last == nil || r.job.Ladder != nil && r.job.Ladder.Climbs() && !last.Turn.Is(browser.Turn(r.job.Ladder.Failed)):
		return browser.ErrChanged
	default:
		attempt.Baseline = ledger.Turn(last.Turn)
	}
	return r.play(ctx, attempt, func(round string) error { return r.dispatch(ctx, round, view, choice.Label) })
}

// play opens a round, has dispatch take it as far as the click, and settles it.
func (r *run) play(ctx context.Context, attempt ledger.Attempt, dispatch func(round string) error) error {
	if err := r.ledger.Prepare(ctx, r.job, attempt); err != nil {
		return err
	}
	r.outwaited = false

	// From here on, only settling may say what became of the round, whatever went wrong.
	refusal := dispatch(r.job.OpenRound().ID)
	if errors.Is(refusal, ledger.ErrRefused) {
		return r.refresh(ctx)
	}
	if redisconn.IsFull(refusal) {
		return refusal
	}
	// A fault of the connections is met by starting afresh, unless it keeps coming back.
	if refusal != nil && asHold(refusal) == nil && !errors.Is(refusal, browser.ErrChanged) && r.strikes+1 < strikeLimit {
		r.strikes++
		return refusal
	}
	if err := r.settle(ctx); err != nil || r.job.Status != tasks.StatusPending || refusal == nil {
		return err
	}
	r.Log.Info("withdrew a round unsent", "job", r.job.ID, "cause", refusal)
	return r.strike(refusal)
}

// strike counts a try that sent nothing, and returns a hold once there have been enough.
func (r *run) strike(cause error) error {
	if r.strikes++; r.strikes < strikeLimit {
		return nil
	}
	if h := asHold(cause); h != nil {
		return h
	}
	return holdf(tasks.CodeUIBlocked, "Nothing was sent: each time cbq was about to, %s.", cause)
}

// giveUp marks a refusal that has been waited out already, so that it is not tried again.
func (r *run) giveUp(h *hold) *hold {
	r.strikes = strikeLimit
	return h
}

// dispatch attaches the files, types the prompt, reads both back, writes ahead and commits.
func (r *run) dispatch(ctx context.Context, round string, opened *browser.View, picker string) error {
	if err := r.attach(ctx, opened); err != nil {
		return err
	}
	if err := r.typePrompt(ctx, round, opened.Draft); err != nil {
		return err
	}
	if err := r.awaitSend(ctx); err != nil {
		return err
	}
	ready := r.view
	note, err := r.writeAhead(ctx)
	if err != nil {
		return err
	}
	return r.page.Commit(ctx, opened, ready, picker, note)
}

// writeAhead records that the open round may click at any moment, and returns the browser's note of that.
func (r *run) writeAhead(ctx context.Context) (note browser.Commit, err error) {
	note = browser.Commit{
		Job: r.job.ID, Request: r.job.RequestHash(), Peers: r.peers, Round: r.job.OpenRound().ID,
		ConversationID: r.conversation.ID, NewChat: r.job.Attempt.NewChat, Baseline: browser.Turn(r.job.Attempt.Baseline),
	}
	if !crashpoint.Off("write-ahead") {
		if note.Count, err = r.ledger.Dispatch(ctx, r.job); err != nil {
			return note, err
		}
		r.state.Dispatches, r.state.LastDispatch = note.Count, note.Round
	}
	if err = r.ledger.Replicate(ctx); errors.Is(err, ledger.ErrUnreplicated) {
		err = holdf(tasks.CodeReplicaBehind, "Nothing was sent. %v", err)
	}
	return note, err
}

// typePrompt tries the page's ways of inserting text until the composer holds exactly the prompt.
func (r *run) typePrompt(ctx context.Context, round, draft string) error {
	files := len(r.job.Attachments)
	for tried := 0; ; tried++ {
		last, err := r.page.Type(ctx, round, r.text(), draft, tried)
		if err != nil {
			return err
		}
		view, err := r.await(ctx, draftQuery, draftLimit, func(v *browser.View) bool { return v.DraftIsOurs || len(v.Chips) > files })
		switch {
		case err != nil && !errors.Is(err, errOverdue):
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
		ours := r.prompt.StartsWith(draft)
		if !ours {
			err = r.keepDraft(ctx, view)
		}
		if err != nil {
			return err
		}
		if last {
			mismatch := draftMismatch(view)
			if ours && draft != "" { // an editor that took nothing may only have been starting up
				return cmp.Or(r.page.ClearDraft(ctx, draft), error(r.giveUp(mismatch)))
			}
			return mismatch
		}
	}
}

func draftMismatch(view *browser.View) *hold {
	return holdf(tasks.CodeDraftMismatch, "Nothing was sent: the composer would not hold the exact prompt: %s.", cmp.Or(view.Mismatch, "the draft was taken out of it"))
}

// awaitSend waits until Send is ready, with the prompt and the job's files still in the composer.
func (r *run) awaitSend(ctx context.Context) (err error) {
	view := r.view
	if !view.SendEnabled {
		view, err = r.await(ctx, draftQuery, r.timing.Ready, func(v *browser.View) bool { return v.SendEnabled || !v.DraftIsOurs || v.Blocker != nil })
	}
	switch {
	case err != nil && !errors.Is(err, errOverdue):
		return err
	case view.Blocker != nil:
		return view.Blocker.Trouble()
	case !view.DraftIsOurs:
		return draftMismatch(view)
	case uploading(view) != "" || !chipsAre(view.Chips, r.job.Attachments) || len(view.Chips) > len(r.job.Attachments):
		return fmt.Errorf("%w: the attachments are not the job's", browser.ErrChanged)
	case view.SendEnabled:
		return nil
	case view.Sends == 0:
		return r.giveUp(holdf(tasks.CodeControlMissing, "Nothing was sent: the page has no Send control that the site profile knows (page.controls.send)."))
	}
	return r.giveUp(holdf(tasks.CodeSendDisabled, "Nothing was sent: the Send control stayed disabled."))
}

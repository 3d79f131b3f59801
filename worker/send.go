package worker

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/crashpoint"
	"cbq/internal/ledger"
	"cbq/tasks"
)

const (
	// strikeLimit is how many rounds in a row may be withdrawn unsent before the job is held.
	strikeLimit = 3
	// draftLimit is how long an editor may take to show the text that it was given.
	draftLimit = 500 * time.Millisecond
)

// send takes a job that has no open round through a new one.
func (r *run) send(ctx context.Context) error {
	c := r.conversation
	if c.ID == "" && c.FirstJob != r.job.ID {
		return r.ledger.SkipOrphan(ctx, r.job)
	}
	if r.strikes >= strikeLimit && !r.mayLoad() {
		return errUnchanged
	}
	if err := r.useTab(ctx, "", c.ID); err != nil {
		return err
	}
	if err := r.leaseThread(ctx, c.ID); err != nil {
		return err
	}
	view, err := r.open(ctx)
	if err != nil {
		return err
	}
	if err := r.keepDraft(ctx, view); err != nil {
		return err
	}

	attempt := ledger.Attempt{Tab: r.page.ID(), Document: view.Document, NewChat: c.ID == ""}
	if attempt.NewChat {
		attempt.Chats = r.chats
	} else {
		attempt.Baseline = ledger.Turn(view.Last().Turn)
	}
	if err := r.ledger.Prepare(ctx, r.job, attempt); err != nil {
		return err
	}

	// From here on, only settling may say what became of the round, whatever went wrong.
	refusal := r.dispatch(ctx, view)
	if errors.Is(refusal, ledger.ErrRefused) {
		return r.refresh(ctx)
	}
	if refusal != nil && asHold(refusal) == nil && !errors.Is(refusal, browser.ErrChanged) {
		return refusal
	}
	if err := r.settle(ctx); err != nil || r.job.Status != tasks.StatusPending || refusal == nil {
		return err
	}
	r.Log.Info("withdrew a round unsent", "job", r.job.ID, "cause", refusal)
	if r.strikes++; r.strikes < strikeLimit {
		return nil
	}
	if h := asHold(refusal); h != nil {
		return h
	}
	return holdf(tasks.CodeUIBlocked, "Nothing was sent: each time cbq was about to, %s.", refusal)
}

// dispatch types the prompt, reads it back, writes ahead and commits.
func (r *run) dispatch(ctx context.Context, opened *browser.View) error {
	round := r.job.OpenRound().ID
	if err := r.page.Type(ctx, round, r.job.Prompt, opened.Draft); err != nil {
		return err
	}
	if err := r.readBack(ctx); err != nil {
		return err
	}

	note := browser.Commit{
		Job: r.job.ID, Round: round,
		ConversationID: r.conversation.ID, NewChat: r.job.Attempt.NewChat, Baseline: browser.Turn(r.job.Attempt.Baseline),
	}
	if !crashpoint.Off("write-ahead") {
		var err error
		if note.Count, err = r.ledger.Dispatch(ctx, r.job); err != nil {
			return err
		}
		r.state.Dispatches, r.state.LastDispatch = note.Count, round
	}
	err := r.ledger.Replicate(ctx)
	if errors.Is(err, ledger.ErrUnreplicated) {
		return holdf(tasks.CodeReplicaBehind, "No replica of Redis confirmed the record of the send, so nothing was sent.")
	}
	if err != nil {
		return err
	}
	return r.page.Commit(ctx, opened, note)
}

// readBack waits until the composer holds exactly the prompt and Send is ready.
func (r *run) readBack(ctx context.Context) error {
	q := browser.Query{Tail: 1, Draft: true}
	view, err := r.await(ctx, q, draftLimit, func(v *browser.View) bool { return v.DraftIsOurs })
	if err == nil && !view.SendEnabled {
		view, err = r.await(ctx, q, r.timing.Ready, func(v *browser.View) bool { return v.SendEnabled || !v.DraftIsOurs || v.Blocker != nil })
	}
	switch {
	case err != nil && !errors.Is(err, errOverdue):
		return err
	case view.Blocker != nil:
		return view.Blocker.Trouble()
	case !view.DraftIsOurs:
		return holdf(tasks.CodeDraftMismatch, "Nothing was sent: the composer held %d bytes that were not the prompt's %d.", len(view.Draft), len(r.job.Prompt))
	case view.SendEnabled:
		return nil
	}
	r.strikes = strikeLimit // it has been waited for already
	if view.Sends == 0 {
		return holdf(tasks.CodeControlMissing, "Nothing was sent: the page has no Send control that the site profile knows (page.controls.send).")
	}
	return holdf(tasks.CodeSendDisabled, "Nothing was sent: the Send control stayed disabled.")
}

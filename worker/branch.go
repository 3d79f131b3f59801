package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// tabsInterval is how often the tabs are listed while a branch may be opening in a new one.
const tabsInterval = 100 * time.Millisecond

// branch is stage 3: one click that copies the conversation, as far as the anchor, into a new one.
func (r *run) branch(ctx context.Context, view *browser.View) error {
	anchor := browser.Turn(r.job.Ladder.Anchor)
	if view.Index(anchor) < 0 {
		return notApplicable("the page no longer shows the answer to branch from")
	}
	tabs, err := r.browser.Tabs(ctx)
	if err != nil {
		return err
	}
	attempt := ledger.Attempt{Tab: r.page.ID(), Document: view.Document, Baseline: r.job.Ladder.Anchor, Chats: view.Chats}
	for _, tab := range tabs {
		attempt.Tabs = append(attempt.Tabs, tab.ID)
	}
	if err := r.page.OpenBranchMenu(ctx, anchor); err != nil {
		_ = r.page.CloseMenus(ctx) // the first fault is the one to report
		return err
	}
	return r.play(ctx, attempt, func(round string) error {
		if err := r.page.ArmBranch(ctx, round); err != nil {
			return err
		}
		note, err := r.writeAhead(ctx)
		if err != nil {
			return err
		}
		return r.page.CommitBranch(ctx, view, note, anchor)
	})
}

// settleBranch finds the conversation that the open round made, by reading alone.
func (r *run) settleBranch(ctx context.Context) error {
	view, err := r.look(ctx, browser.Query{Tail: 1, Disarm: true})
	if err != nil {
		return err
	}
	round, attempt := r.job.OpenRound(), r.job.Attempt
	if view.Document == attempt.Document && view.Witness != round.ID && !view.Touched && attempt.Candidate == "" {
		if err := r.page.CloseMenus(ctx); err != nil {
			return err
		}
		return r.ledger.Abort(ctx, r.job, "The item that branches was never clicked.")
	}
	if !r.mayLoad() {
		return errUnchanged
	}
	shown, err := r.awaitDestination(ctx)
	if err != nil {
		return err
	}
	if len(shown) == 1 && attempt.Candidate == "" {
		if err := r.ledger.NoteChild(ctx, r.job, shown[0]); err != nil {
			return err
		}
	}
	if err := r.useOwnTab(ctx); err != nil {
		return err
	}
	var children []*browser.View
	if id := r.job.Attempt.Candidate; id != "" {
		children, err = r.attestChildren(ctx, []string{id})
	}
	if len(children) == 0 && err == nil {
		var listed []string
		if listed, err = r.listChats(ctx); err == nil {
			children, err = r.attestChildren(ctx, append(shown, newSince(listed, attempt.Chats)...))
		}
	}
	switch {
	case err != nil:
		return err
	case len(children) == 0 && round.State == tasks.RoundPrepared:
		return r.ledger.Abort(ctx, r.job, "The item that branches was never clicked, and there is no new branch.")
	case len(children) != 1:
		h := r.uncertain(holdf(tasks.CodeBranchUnverified, "The branch may have been made, but %d new conversations say that they were branched from this one at that answer, not one. It is not clicked again.", len(children)))
		h.unseen = len(children) == 0
		return h
	}
	child := children[0]
	if _, err := r.take(ctx, keys.ConversationLease(child.Route.ID), tasks.CodeConversationBusy, "The branch is in use by another lane"); err != nil {
		return err
	}
	return r.ledger.BindChild(ctx, r.job, child.Route.ID, child.URL, ledger.Turn(r.anchorOf(child).Turn))
}

// awaitDestination waits until the round's tab, or one that opened after the click, shows a conversation that
// is new since then. A route may stay provisional until the first send, so that gets only a moment.
func (r *run) awaitDestination(ctx context.Context) (ids []string, err error) {
	attempt, parent := r.job.Attempt, r.job.OpenRound().ConversationID
	deadline := time.Now().Add(r.patience(r.timing.Accept))
	for provisional := false; r.job.OpenRound().State != tasks.RoundPrepared; {
		tabs, err := r.browser.Tabs(ctx)
		if err != nil {
			return nil, err
		}
		for _, tab := range tabs {
			switch id := tab.Route.ID; {
			case tab.ID != attempt.Tab && slices.Contains(attempt.Tabs, tab.ID) || tab.ID == r.state.OwnTab:
			case id != "" && id != parent && !slices.Contains(attempt.Chats, id):
				ids = append(ids, id)
			case tab.Route.Place == browser.Provisional && !provisional:
				provisional, deadline = true, time.Now().Add(r.patience(r.timing.Steady))
			}
		}
		if len(ids) > 0 || time.Now().After(deadline) {
			break
		}
		if err := r.pause(ctx, tabsInterval, nil); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// attestChildren loads conversations, and returns those that hold the anchor and say that they were branched
// from the round's conversation.
func (r *run) attestChildren(ctx context.Context, ids []string) (children []*browser.View, err error) {
	parent := r.job.OpenRound().ConversationID
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		view, err := r.openCandidate(ctx, id)
		if err == nil && view != nil {
			view, err = r.await(ctx, browser.Query{Lineage: true}, r.timing.Steady, func(v *browser.View) bool { return v.BranchedFrom != "" })
		}
		if err != nil && !errors.Is(err, errOverdue) {
			return nil, err
		}
		if view != nil && view.Shows(id) && r.Site.Route(view.BranchedFrom).ID == parent && r.anchorOf(view) != nil {
			children = append(children, view)
		}
	}
	return children, nil
}

// anchorOf finds a child's copy of the turn that it was branched from. The app may give a copy new ids.
func (r *run) anchorOf(child *browser.View) *browser.Exchange {
	anchor := browser.Turn(r.job.Attempt.Baseline)
	at := child.Index(anchor)
	if n := len(child.Exchanges); at < 0 && n > 0 && child.Exchanges[n-1].Turn.Digest == anchor.Digest {
		at = n - 1
	}
	if at < 0 {
		return nil
	}
	return &child.Exchanges[at]
}

// finishBranch looks once more for the child of a stranded branch.
func (r *run) finishBranch(ctx context.Context) (any, error) {
	args, err := arguments[struct{ Job string }](r)
	if err != nil {
		return nil, err
	}
	job, _, err := r.lookAgain(ctx, args.Job)
	if err != nil {
		return nil, err
	}
	return job.Incident, nil
}

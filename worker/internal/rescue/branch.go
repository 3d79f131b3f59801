package rescue

import (
	"context"
	"slices"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/recovery"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/round"
)

// tabsInterval is how often the tabs are listed while a branch may be opening in a new one.
const tabsInterval = 100 * time.Millisecond

// branch is stage 3: one click that copies the conversation, as far as the anchor, into a new one.
func (r rescuer) branch(ctx context.Context, view *browser.Snapshot) error {
	anchor := browser.Turn(r.Job.Ladder.Anchor)
	if view.Index(anchor) < 0 {
		return notApplicable("the page no longer shows the answer to branch from")
	}
	tabs, err := r.Tabs.Browser.Tabs(ctx)
	if err != nil {
		return err
	}
	attempt := ledger.Attempt{Tab: r.Tabs.Active.ID(), Document: view.Document, Baseline: r.Job.Ladder.Anchor, Chats: view.Chats}
	for _, tab := range tabs {
		attempt.Tabs = append(attempt.Tabs, tab.ID)
	}
	if err := r.Tabs.Active.OpenBranchMenu(ctx, anchor); err != nil {
		_ = r.Tabs.Active.CloseMenus(ctx) // the first fault is the one to report
		return err
	}
	return r.Start(ctx, attempt, func(id string) error {
		if err := r.Tabs.Active.ArmBranch(ctx, id); err != nil {
			return err
		}
		note, err := r.WriteAhead(ctx)
		if err != nil {
			return err
		}
		return r.Tabs.Active.CommitBranch(ctx, view, note, anchor)
	})
}

// settleBranch finds the conversation that the open round made, by reading alone.
func (r rescuer) settleBranch(ctx context.Context) error {
	view, err := r.Tabs.Look(ctx, browser.Query{Tail: 1, Disarm: true})
	if err != nil {
		return err
	}
	open, attempt := r.Job.OpenRound(), r.Job.Attempt
	if view.Document == attempt.Document && view.ClickedRound != open.ID && !view.Touched && attempt.Candidate == "" {
		if err := r.Tabs.Active.CloseMenus(ctx); err != nil {
			return err
		}
		return rounds.Abort(ctx, r.Ledger, r.Job, "The item that branches was never clicked.")
	}
	if !r.MayLoad() {
		return hold.ErrUnchanged
	}
	shown, err := r.awaitDestination(ctx)
	if err != nil {
		return err
	}
	if len(shown) == 1 && attempt.Candidate == "" {
		if err := recovery.NoteChild(ctx, r.Ledger, r.Job, shown[0]); err != nil {
			return err
		}
	}
	if err := r.Tabs.UseScratch(ctx); err != nil {
		return err
	}
	var children []*browser.Snapshot
	if id := r.Job.Attempt.Candidate; id != "" {
		children, err = r.attestChildren(ctx, []string{id})
	}
	if len(children) == 0 && err == nil {
		var listed []string
		if listed, err = r.ListChats(ctx); err == nil {
			children, err = r.attestChildren(ctx, append(shown, round.NewSince(listed, attempt.Chats)...))
		}
	}
	switch {
	case err != nil:
		return err
	case len(children) == 0 && open.State == tasks.RoundPrepared:
		return rounds.Abort(ctx, r.Ledger, r.Job, "The item that branches was never clicked, and there is no new branch.")
	case len(children) != 1:
		h := r.Uncertain(hold.New(tasks.CodeBranchUnverified, "The branch may have been made, but %d new conversations say that they were branched from this one at that answer, not one. It is not clicked again.", len(children)))
		h.Unseen = len(children) == 0
		return h
	}
	child := children[0]
	if _, err := r.Tabs.Take(ctx, keys.ConversationLease(child.Route.ID), tasks.CodeConversationBusy, "The branch is in use by another lane"); err != nil {
		return err
	}
	return recovery.BindChild(ctx, r.Ledger, r.Job, child.Route.ID, child.URL, ledger.Turn(r.anchorOf(child).Turn))
}

// awaitDestination waits until the round's tab, or one that opened after the click, shows a conversation that
// is new since then. A route may stay provisional until the first send, so that gets only a moment.
func (r rescuer) awaitDestination(ctx context.Context) (ids []string, err error) {
	attempt, parent := r.Job.Attempt, r.Job.OpenRound().ConversationID
	deadline := time.Now().Add(r.Patience(r.Timing.Accept))
	for provisional := false; r.Job.OpenRound().State != tasks.RoundPrepared; {
		tabs, err := r.Tabs.Browser.Tabs(ctx)
		if err != nil {
			return nil, err
		}
		for _, tab := range tabs {
			switch id := tab.Route.ID; {
			case tab.ID != attempt.Tab && slices.Contains(attempt.Tabs, tab.ID) || tab.ID == r.Tabs.State.ScratchTab:
			case id != "" && id != parent && !slices.Contains(attempt.Chats, id):
				ids = append(ids, id)
			case tab.Route.Place == site.Provisional && !provisional:
				provisional, deadline = true, time.Now().Add(r.Patience(r.Timing.Steady))
			}
		}
		if len(ids) > 0 || time.Now().After(deadline) {
			break
		}
		if err := r.Pause(ctx, tabsInterval, nil); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// attestChildren loads conversations, and returns those that hold the anchor and say that they were branched
// from the round's conversation.
func (r rescuer) attestChildren(ctx context.Context, ids []string) (children []*browser.Snapshot, err error) {
	parent := r.Job.OpenRound().ConversationID
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		view, err := r.OpenCandidate(ctx, id)
		if err == nil && view != nil {
			view, err = r.Tabs.Await(ctx, browser.Query{Lineage: true}, r.Timing.Steady, func(v *browser.Snapshot) bool { return v.BranchedFrom != "" })
		}
		if err != nil {
			return nil, err
		}
		if view != nil && view.Shows(id) && r.Site.Route(view.BranchedFrom).ID == parent && r.anchorOf(view) != nil {
			children = append(children, view)
		}
	}
	return children, nil
}

// anchorOf finds a child's copy of the turn that it was branched from. The app may give a copy new ids.
func (r rescuer) anchorOf(child *browser.Snapshot) *browser.Exchange {
	anchor := browser.Turn(r.Job.Attempt.Baseline)
	at := child.Index(anchor)
	if n := len(child.Exchanges); at < 0 && n > 0 && child.Exchanges[n-1].Turn.Digest == anchor.Digest {
		at = n - 1
	}
	if at < 0 {
		return nil
	}
	return &child.Exchanges[at]
}

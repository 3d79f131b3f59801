package tab

import (
	"context"
	"errors"
	"slices"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

const (
	// idleChatTabs is how many tabs are kept for tab chats that have no job queued, and queuedChatTabs for those that have.
	idleChatTabs   = 8
	queuedChatTabs = 32
)

// claim is why a tab may not be given another page.
type claim int

const (
	unclaimed claim = iota
	idle            // it has a tab chat that may be followed up
	queued          // it has one with unfinished jobs
	persons         // it has one that a person started, or a person is at work in it
)

// lookToLeave returns a view of a tab whose page may be left, and makes that tab the run's. It is the present one unless
// that has a tab chat which is still wanted.
func (d *Driver) lookToLeave(ctx context.Context) (*browser.Snapshot, error) {
	q := browser.Query{Tail: 1}
	view, err := d.Look(ctx, q)
	if err != nil {
		return nil, err
	}
	if held, _, err := d.claimOn(ctx, view); held == unclaimed || err != nil {
		return view, err
	}
	keepsOut := d.Active.ID() == d.State.JobTab
	tab, err := d.spareTab(ctx, keepsOut)
	if err != nil {
		return nil, err
	}
	if d.LaneTab, d.Active = tab, tab; keepsOut {
		d.State.JobTab = tab.ID()
		if err := lanes.SetJobTab(ctx, d.Ledger, d.Lane, tab.ID()); err != nil {
			return nil, err
		}
	}
	return d.Look(ctx, q)
}

// claimOn says who wants the tab chat in a view, if it has one, and when that last changed.
func (d *Driver) claimOn(ctx context.Context, view *browser.Snapshot) (claim, time.Time, error) {
	if view.TabChat == "" || view.Last() == nil {
		return unclaimed, time.Time{}, nil
	}
	if view.ClickedRound == "" {
		return persons, time.Time{}, nil
	}
	c, err := d.Ledger.FindConversation(ctx, ledger.Target{Name: view.TabChat, ID: view.TabChat})
	if errors.Is(err, ledger.ErrNotFound) { // it was given up, or forgotten
		c, err = &ledger.Conversation{}, nil
	}
	if err != nil {
		return unclaimed, time.Time{}, err
	}
	switch waits, err := d.Ledger.HasUnfinished(ctx, c.Key); {
	case waits || err != nil:
		return queued, c.UpdatedAt, err
	case c.Alias != "" || view.Touched:
		return idle, c.UpdatedAt, nil
	}
	return unclaimed, c.UpdatedAt, nil
}

// spareTab finds a tab of the site that nobody claims. Failing that it opens one, or takes that of the tab chat which has
// been idle longest. With keepsOut it passes over the tabs that hold no chat of cbq's.
func (d *Driver) spareTab(ctx context.Context, keepsOut bool) (*browser.Tab, error) {
	tabs, err := d.Browser.Tabs(ctx)
	if err != nil {
		return nil, err
	}
	tabs = slices.DeleteFunc(tabs, func(info browser.TabInfo) bool {
		return info.Route.Place < site.NewChat || info.ID == d.State.ScratchTab
	})
	var claims [persons + 1]int
	var oldest *browser.Tab
	var oldestAt time.Time
	for _, info := range tabs {
		tab, view := d.glance(ctx, info.ID)
		if view == nil || view.Generating || view.Draft != "" || keepsOut && (view.TabChat == "" || view.ClickedRound == "") {
			continue
		}
		held, at, err := d.claimOn(ctx, view)
		if held == unclaimed || err != nil {
			return tab, err
		}
		if claims[held]++; held == idle && (oldest == nil || at.Before(oldestAt)) {
			oldest, oldestAt = tab, at
		}
	}
	switch {
	case claims[idle] >= idleChatTabs:
		return oldest, nil
	case claims[queued] >= queuedChatTabs:
		return nil, hold.New(tasks.CodeTooManyTabs, "Nothing was sent: %d tabs hold conversations that have no address and whose follow-ups are still to come. Queue each conversation's prompts one after another.", claims[queued])
	}
	return d.openTab(ctx, d.LaneTab)
}

// glance looks at a tab that is not the run's. The view is nil if the tab gives none.
func (d *Driver) glance(ctx context.Context, id string) (*browser.Tab, *browser.Snapshot) {
	tab, err := d.Browser.Attach(ctx, id)
	if err != nil {
		return nil, nil
	}
	view, _ := tab.Snapshot(ctx, browser.Query{Tail: 1, Draft: true})
	return tab, view
}

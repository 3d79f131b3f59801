package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/tasks"
)

// connect makes sure of a connection to the lane's browser, of the lease on that browser, and of the
// fence that goes with the lease.
func (t *term) connect(ctx context.Context) error {
	if t.browser != nil && t.browser.Lost() {
		old := t.browser.ID()
		t.disconnect()
		defer func() {
			if t.browser != nil && t.browser.ID() != old {
				t.leases.Release(ctx, keys.BrowserLease(old), keys.BootstrapLease(old))
			}
		}()
	}
	if t.browser == nil {
		limited, cancel := context.WithTimeout(ctx, t.ConnectTimeout)
		defer cancel()
		connected, err := browser.Connect(limited, t.spec.CDP, t.Site)
		if err != nil {
			return err
		}
		t.browser = connected
	}
	token, err := t.take(ctx, keys.BrowserLease(t.browser.ID()), tasks.CodeBrowserLaneBusy, "This browser is in use by another lane")
	if err == nil {
		t.browser.SetFence(browser.Fence{Ledger: t.ledgerID, Lane: t.spec.Name, Token: token})
	}
	return err
}

// take takes a lease, or explains who has it.
func (t *term) take(ctx context.Context, key string, code tasks.Code, busy string) (int64, error) {
	token, err := t.leases.Take(ctx, key, t.floor)
	if held, ok := errors.AsType[*lease.HeldError](err); ok {
		return 0, &browser.Trouble{Code: code, Message: fmt.Sprintf("%s, served by %s.", busy, held.By)}
	}
	return token, err
}

// outrank answers a fence higher than ours. Either we have been replaced, or we still hold every lease and
// that fence comes from a history that Redis has lost.
func (t *term) outrank(ctx context.Context, token int64) error {
	if err := t.leases.Renew(ctx); err != nil {
		return err
	}
	t.floor = token
	t.leases.Release(ctx, keys.BrowserLease(t.browser.ID()))
	return fmt.Errorf("%w: it carried a fence from before Redis was restored", browser.ErrChanged)
}

// useTab makes the best of the site's tabs the lane's own: the one with this id, else one that shows
// this conversation, else the one last used. It opens one only if the site has none. A tab that cbq
// opened for a second look is never chosen.
func (r *run) useTab(ctx context.Context, id, conversationID string) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	tabs, err := r.browser.Tabs(ctx)
	if err != nil {
		return err
	}
	rank := func(tab browser.TabInfo) int {
		for rank, is := range []bool{
			tab.ID == id,
			conversationID != "" && tab.Route.ID == conversationID,
			r.tab != nil && tab.ID == r.tab.ID(),
			tab.Route.Place >= browser.NewChat,
		} {
			if is {
				return rank
			}
		}
		return 4
	}
	tabs = slices.DeleteFunc(tabs, func(tab browser.TabInfo) bool {
		blank := tab.Route.Place == browser.Blank && (id == "" || id != r.state.SpareTab || tab.ID != id) && (r.tab == nil || tab.ID != r.tab.ID())
		return tab.Route.Place == browser.Away || blank || tab.ID == r.state.OwnTab
	})
	slices.SortStableFunc(tabs, func(a, b browser.TabInfo) int { return rank(a) - rank(b) })

	var first error
	for _, info := range tabs {
		tab, err := r.browser.Attach(ctx, info.ID)
		if err == nil {
			r.tab, r.page = tab, tab
			return nil
		}
		// Only the round's own tab can say what became of its click.
		if _, trouble := errors.AsType[*browser.Trouble](err); !trouble || info.ID == id {
			return err
		}
		if first == nil {
			first = err
		}
	}
	if first != nil {
		return first
	}
	if err := r.leases.Renew(ctx); err != nil {
		return err
	}
	tab, err := r.browser.OpenTab(ctx, nil)
	if err == nil {
		r.tab, r.page = tab, tab
	}
	return err
}

// useJobTab picks the tab for a new round. Jobs that keep out of the person's tab share one that cbq opens.
func (r *run) useJobTab(ctx context.Context) error {
	if !r.job.NewTab {
		return r.useTab(ctx, "", r.conversation.ID)
	}
	err := r.useTab(ctx, r.state.SpareTab, "")
	if err != nil || r.tab.ID() == r.state.SpareTab {
		return err
	}
	if err := r.leases.Renew(ctx); err != nil {
		return err
	}
	tab, err := r.browser.OpenTab(ctx, r.tab)
	if err != nil {
		return err
	}
	r.tab, r.page, r.state.SpareTab = tab, tab, tab.ID()
	return r.ledger.SetSpareTab(ctx, r.spec.Name, tab.ID())
}

// useOwnTab moves the run to a new tab of cbq's own, and leaves the person's as it is.
func (r *run) useOwnTab(ctx context.Context) error {
	if err := r.closeOwnTab(ctx); err != nil {
		return err
	}
	if err := r.leases.Renew(ctx); err != nil {
		return err
	}
	tab, err := r.browser.OpenTab(ctx, r.tab)
	if err != nil {
		return err
	}
	r.page, r.state.OwnTab = tab, tab.ID()
	return r.ledger.SetOwnTab(ctx, r.spec.Name, tab.ID())
}

// closeOwnTab closes the tab that this run, or a predecessor, opened.
func (r *run) closeOwnTab(ctx context.Context) error {
	if r.state.OwnTab == "" || r.browser == nil || r.browser.Lost() {
		return nil
	}
	r.browser.CloseTab(ctx, r.state.OwnTab)
	r.page, r.state.OwnTab = r.tab, ""
	return r.ledger.SetOwnTab(ctx, r.spec.Name, "")
}

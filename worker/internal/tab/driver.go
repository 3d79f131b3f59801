package tab

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
)

// Owner is whoever a driver works for.
type Owner interface {
	// Pause waits for a signal, for at most limit.
	Pause(ctx context.Context, limit time.Duration, signal <-chan struct{}) error
	// MayLoad reports whether the app may be cost another page load.
	MayLoad() bool
	// Patience is how much of a limit is still to be waited.
	Patience(limit time.Duration) time.Duration
}

// Driver works the tabs for one run.
type Driver struct {
	*Access
	State    ledger.Lane
	Active   *browser.Tab      // the tab being worked: the lane's, or a scratch tab of cbq's own
	Snapshot *browser.Snapshot // the latest look at it
	Loaded   string            // the document that Load opened last
	// InPassing means that the run can go on when a look makes the ledger catch up with the browser.
	InPassing bool

	owner Owner
}

// Drive returns a driver that has yet to choose a tab.
func (a *Access) Drive(owner Owner, state ledger.Lane) *Driver {
	return &Driver{Access: a, State: state, owner: owner}
}

// Use makes the best of the site's tabs the lane's own: the one with this id, else one that shows
// this conversation, else the one last used. It opens one only if the site has none. A tab that cbq
// opened for a second look is never chosen.
func (d *Driver) Use(ctx context.Context, id, conversationID string) error {
	if err := d.Connect(ctx); err != nil {
		return err
	}
	tabs, err := d.Browser.Tabs(ctx)
	if err != nil {
		return err
	}
	rank := func(tab browser.TabInfo) int {
		return slices.Index([]bool{
			tab.ID == id,
			tab.MayShow(conversationID),
			d.LaneTab != nil && tab.ID == d.LaneTab.ID(),
			tab.Route.Place >= site.NewChat,
			true,
		}, true)
	}
	tabs = slices.DeleteFunc(tabs, func(tab browser.TabInfo) bool {
		blank := tab.Route.Place == site.Blank && (id == "" || id != d.State.JobTab || tab.ID != id) && (d.LaneTab == nil || tab.ID != d.LaneTab.ID())
		return tab.Route.Place == site.Away || blank || tab.ID == d.State.ScratchTab
	})
	slices.SortStableFunc(tabs, func(a, b browser.TabInfo) int { return rank(a) - rank(b) })

	var first error
	for _, info := range tabs {
		tab, err := d.Browser.Attach(ctx, info.ID)
		if err == nil {
			d.LaneTab, d.Active = tab, tab
			return nil
		}
		// Only the round's own tab can say what became of its click.
		if _, trouble := errors.AsType[*browser.Trouble](err); !trouble || info.ID == id || tasks.IsChatOfTab(conversationID, info.ID) {
			return err
		}
		first = cmp.Or(first, err)
	}
	if first != nil {
		return first
	}
	tab, err := d.openTab(ctx, nil)
	if err == nil {
		d.LaneTab, d.Active = tab, tab
	}
	return err
}

// openTab makes sure of the leases first, since no fence guards a new tab.
func (d *Driver) openTab(ctx context.Context, beside *browser.Tab) (*browser.Tab, error) {
	if err := d.Leases.Renew(ctx); err != nil {
		return nil, err
	}
	return d.Browser.OpenTab(ctx, beside)
}

// UseJobTab picks the one tab that cbq opens for jobs that keep out of the person's.
func (d *Driver) UseJobTab(ctx context.Context) error {
	err := d.Use(ctx, d.State.JobTab, "")
	if err != nil || d.LaneTab.ID() == d.State.JobTab {
		return err
	}
	tab, err := d.openTab(ctx, d.LaneTab)
	if err != nil {
		return err
	}
	d.LaneTab, d.Active, d.State.JobTab = tab, tab, tab.ID()
	return lanes.SetJobTab(ctx, d.Ledger, d.Lane, tab.ID())
}

// UseScratch moves the run to a new tab of cbq's own, and leaves the person's as it is.
func (d *Driver) UseScratch(ctx context.Context) error {
	if err := d.CloseScratch(ctx); err != nil {
		return err
	}
	tab, err := d.openTab(ctx, d.LaneTab)
	if err != nil {
		return err
	}
	d.Active, d.State.ScratchTab = tab, tab.ID()
	return lanes.SetScratchTab(ctx, d.Ledger, d.Lane, tab.ID())
}

// CloseScratch closes the tab that this run, or a predecessor, opened.
func (d *Driver) CloseScratch(ctx context.Context) error {
	if d.State.ScratchTab == "" || d.Browser == nil || d.Browser.Lost() {
		return nil
	}
	d.Browser.CloseTab(ctx, d.State.ScratchTab)
	d.Active, d.State.ScratchTab = d.LaneTab, ""
	return lanes.SetScratchTab(ctx, d.Ledger, d.Lane, "")
}

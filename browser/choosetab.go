package browser

import (
	"context"
	"slices"
	"strings"

	"cbq/browser/site"
	"cbq/tasks"
)

// TabChoice says which tab is meant. Any field may be empty.
type TabChoice struct {
	Tab            string // the start of its id
	ConversationID string
	Prefer         string // the id of the tab to take among several
	Skip           string // the id of a tab that is cbq's own
}

// Candidates lists the app's tabs that fit a choice.
func (b *Browser) Candidates(ctx context.Context, c TabChoice) ([]TabInfo, error) {
	tabs, err := b.Tabs(ctx)
	return slices.DeleteFunc(tabs, func(tab TabInfo) bool {
		return tab.Route.Place == site.Away || tab.Route.Place == site.Blank || tab.ID == c.Skip && c.Tab == "" ||
			!strings.HasPrefix(tab.ID, strings.ToUpper(c.Tab)) || c.ConversationID != "" && !tab.MayShow(c.ConversationID)
	}), err
}

// OpenConversations returns the addresses of the conversations that tabs show, by id.
func (b *Browser) OpenConversations(ctx context.Context) (map[string]string, error) {
	tabs, err := b.Tabs(ctx)
	open := map[string]string{}
	for _, tab := range tabs {
		if tab.Route.ID != "" {
			open[tab.Route.ID] = tab.URL
		}
	}
	return open, err
}

// Choose attaches to the tab that a choice means. Among several it takes the preferred one, else the one in
// view, and it does not guess between different pages.
func (b *Browser) Choose(ctx context.Context, c TabChoice) (*Tab, error) {
	tabs, err := b.Candidates(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, better := range []func(TabInfo) bool{
		func(tab TabInfo) bool { return tab.ID == c.Prefer },
		func(tab TabInfo) bool { return tab.Route.Place >= site.NewChat },
		func(tab TabInfo) bool { return b.inView(ctx, tab.ID) },
	} {
		if len(tabs) < 2 {
			break
		}
		if kept := slices.DeleteFunc(slices.Clone(tabs), func(tab TabInfo) bool { return !better(tab) }); len(kept) > 0 {
			tabs = kept
		}
	}
	switch {
	case len(tabs) == 0 && c.Tab != "":
		return nil, troublef(tasks.CodeTabNotFound, "The browser has no tab %q on that page of the app. To list its tabs: cbq page tabs", c.Tab)
	case len(tabs) == 0 && tasks.IsTabChat(c.ConversationID):
		return nil, Lost(c.ConversationID)
	case len(tabs) == 0:
		return nil, troublef(tasks.CodeTabNotFound, "No tab of the browser shows %s.", b.profile.Address(c.ConversationID, ""))
	case slices.ContainsFunc(tabs, func(tab TabInfo) bool { return tab.Route != tabs[0].Route }):
		return nil, troublef(tasks.CodeTabAmbiguous, "%d tabs show different pages of the app. Name one with --conversation or --tab. To list them: cbq page tabs", len(tabs))
	}
	tab, err := b.Attach(ctx, tabs[0].ID)
	if err != nil {
		return nil, err
	}
	return tab, tab.checkShows(ctx, c.ConversationID)
}

func (b *Browser) inView(ctx context.Context, id string) bool {
	// Under a fence, to attach is to bring a tab into view.
	defer func(fence *Fence) { b.fence = fence }(b.fence)
	b.fence = nil
	var hidden bool
	tab, err := b.Attach(ctx, id)
	return err == nil && tab.call(ctx, "hidden", nil, &hidden) == nil && !hidden
}

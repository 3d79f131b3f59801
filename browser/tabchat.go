package browser

import (
	"context"

	"cbq/browser/site"
	"cbq/tasks"
)

// nameTabChat gives a chat without an address the route of a conversation, so that it is attested like any other.
// Where an address may still come, it has until the app is done with the turn.
func (t *Tab) nameTabChat(view *Snapshot) {
	may, certain := t.browser.profile.Unaddressed(view.URL)
	if !may || view.Document == "" {
		return
	}
	view.TabChat = tasks.TabChatID(t.id, view.Document)
	if last := view.Last(); last != nil && (certain || !view.Generating && (last.Finished || last.Stopped || last.Error != "")) {
		view.Route = site.Route{Place: site.Conversation, ID: view.TabChat}
	}
}

// MayShow reports whether a tab has a conversation's address, or is the one in which a tab chat was started.
func (info TabInfo) MayShow(id string) bool {
	return id != "" && (info.Route.ID == id || tasks.IsChatOfTab(id, info.ID))
}

// checkShows refuses a tab that has left a tab chat, which its address cannot tell.
func (t *Tab) checkShows(ctx context.Context, id string) error {
	if !tasks.IsTabChat(id) {
		return nil
	}
	view, err := t.Snapshot(ctx, Query{Tail: 1})
	if err == nil && !view.Shows(id) {
		return Lost(id)
	}
	return err
}

// OutliveLimits makes later looks pass over the banners of limits that the page now shows. It is for a page that
// cannot be loaded again, once a fresh one has shown that they are over.
func (t *Tab) OutliveLimits(ctx context.Context) error { return t.effect(ctx, "outliveLimits", nil) }

// Lost says that a tab chat is out of reach.
func Lost(id string) *Trouble {
	return troublef(tasks.CodeConversationLost, "Conversation %s has no address, so it lasts only while its tab shows it, and cannot be loaded again.", id)
}

package standin

import (
	"net/http"
	"slices"
)

func (c *chat) unlisted() bool { return c.temporary || c.archived }

// listed returns the conversations that the sidebar and the search know, least recently used first. It needs the lock held.
func (a *App) listed() []*chat { return slices.DeleteFunc(slices.Clone(a.chats), (*chat).unlisted) }

func (a *App) serveArchive(w http.ResponseWriter, r *http.Request) {
	var change struct {
		Archived bool `json:"is_archived"`
	}
	if !readJSON(w, r, &change) {
		return
	}
	var c *chat
	a.update(func() {
		if c = a.chat(r.PathValue("id")); c != nil {
			c.archived = change.Archived
		}
	})
	if c == nil {
		writeJSON(w, http.StatusNotFound, object{"detail": "Conversation not found"})
		return
	}
	if change.Archived {
		a.notify("archived", c.id)
	}
	a.announce(c)
	writeJSON(w, http.StatusOK, object{"success": true})
}

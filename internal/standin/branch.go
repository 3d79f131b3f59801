package standin

import (
	"net/http"
	"slices"

	"github.com/google/uuid"
)

// Branch is one request to branch a conversation.
type Branch struct {
	ParentID, ChildID string
	// MessageID is the answer that was branched from.
	MessageID string
}

// Branches returns every branch made, in order. Nothing is de-duplicated.
func (a *App) Branches() []Branch { return listOf(a, &a.branches) }

// origin is what a branch's divider shows.
type origin struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func (a *App) serveBranch(w http.ResponseWriter, r *http.Request) {
	var request runRequest
	if !readJSON(w, r, &request) {
		return
	}
	var child *chat
	a.update(func() {
		parent := a.chat(request.ConversationID)
		if parent == nil {
			return
		}
		if child = parent.branch(request.MessageID); child != nil {
			a.chats = append(a.chats, child)
			a.branches = append(a.branches, Branch{ParentID: parent.id, ChildID: child.id, MessageID: request.MessageID})
		}
	})
	if child == nil {
		writeJSON(w, http.StatusNotFound, object{"detail": "Message not found"})
		return
	}
	a.announce(child)
	writeJSON(w, http.StatusOK, object{"conversation": object{"conversation_id": child.id}})
}

// branch copies the thread as far as a message, which may be in an older version. The copies keep their message ids.
func (c *chat) branch(messageID string) *chat {
	child := &chat{id: uuid.NewString(), title: "Branch · " + c.title, project: c.project, parent: c.id}
	for _, e := range c.turns {
		for _, version := range append(slices.Clone(e.Versions), *e) {
			if slices.ContainsFunc(version.Messages, func(m message) bool { return m.ID == messageID }) {
				version.Versions, version.BranchedFrom = nil, &origin{c.id, c.title}
				child.turns = append(child.turns, &version)
				return child
			}
		}
		copied := *e
		copied.Versions, copied.BranchedFrom = nil, nil
		child.turns = append(child.turns, &copied)
	}
	return nil
}

// supersede makes next the newest version of the turn with this id, and drops the turns from there on.
func (c *chat) supersede(id string, next *exchange) {
	at := slices.IndexFunc(c.turns, func(e *exchange) bool { return e.ID == id })
	if at < 0 {
		return
	}
	old := *c.turns[at]
	next.Versions, old.Versions = slices.Clone(old.Versions), nil
	next.Versions, next.Files = append(next.Versions, old), old.Files
	c.turns = c.turns[:at]
}

package standin

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Conversation is a copy of a thread as the server keeps it.
type Conversation struct {
	ID, Title string
	// Project is as in Send, and BranchOf the id of the conversation that this one branched from.
	Project, BranchOf string
	Turns             []Turn

	Temporary, Archived bool
}

// Turn is a prompt and its answer. Seed needs only Prompt, and Answer or Error.
type Turn struct {
	Prompt, Answer string
	// Error is the text of an error that stands in the answer's place.
	Error               string
	MessageID, AnswerID string
	Ending              Ending
	// Versions counts this turn and those that it superseded.
	Versions int
}

type chat struct {
	id, title       string
	project, parent string
	turns           []*exchange
	started         time.Time // by a send; zero if seeded

	temporary, archived bool
}

// exchange is a turn as the server keeps it.
type exchange struct {
	ID, Prompt   string
	Messages     []message
	Ending       Ending
	Problem      string
	Files        []string   // the names of the attachments
	Versions     []exchange // the superseded ones, oldest first
	BranchedFrom *origin

	hints      []Tool
	created    time.Time
	saved      []Message // all that follows the prompt in the record
	run        *run
	background bool // the response has closed, and a task goes on
}

// message is a part of an answer, as the log reports it. Its kind is "text" or "image".
type message struct{ ID, Kind, Text string }

// answer joins the text messages, and names the last.
func (e *exchange) answer() (text, id string) {
	var parts []string
	for _, m := range e.Messages {
		if m.Kind == "text" {
			parts, id = append(parts, m.Text), m.ID
		}
	}
	return strings.Join(parts, "\n\n"), id
}

// Seed creates a conversation with finished turns and returns its id. It logs no sends.
func (a *App) Seed(title string, turns ...Turn) string {
	c := &chat{id: uuid.NewString(), title: title}
	for _, t := range turns {
		c.turns = append(c.turns, seeded(t))
	}
	a.update(func() { a.chats = append(a.chats, c) })
	a.announce(c)
	return c.id
}

// Append adds finished turns to a conversation, as another device would: open pages do not show them
// until they load it again. It logs no sends, and reports whether the conversation exists.
func (a *App) Append(id string, turns ...Turn) (found bool) {
	a.update(func() {
		c := a.chat(id)
		if found = c != nil; found {
			for _, t := range turns {
				c.turns = append(c.turns, seeded(t))
			}
		}
	})
	return found
}

// Delete removes a conversation from the server.
func (a *App) Delete(id string) {
	a.update(func() { a.chats = slices.DeleteFunc(a.chats, func(c *chat) bool { return c.id == id }) })
}

func seeded(t Turn) *exchange {
	e := &exchange{ID: uuid.NewString(), Prompt: t.Prompt, Ending: Finished, created: time.Now()}
	if t.Answer != "" {
		e.Messages = append(e.Messages, message{ID: uuid.NewString(), Kind: "text", Text: t.Answer})
		e.saved = append(e.saved, answerMessage(e.Messages[0].ID, t.Answer, object{"finish_details": object{"type": "stop"}, "is_complete": true}))
	}
	if t.Error != "" {
		e.Ending, e.Problem = Errored, t.Error
		e.saved = append(e.saved, errorMessage(t.Error, nil))
	}
	return e
}

// Conversations returns every conversation, the most recently used first.
func (a *App) Conversations() []Conversation {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all []Conversation
	for _, c := range slices.Backward(a.chats) {
		out := Conversation{ID: c.id, Title: c.title, Project: c.project, BranchOf: c.parent, Temporary: c.temporary, Archived: c.archived}
		for _, e := range c.turns {
			t := Turn{Prompt: e.Prompt, MessageID: e.ID, Ending: e.Ending, Versions: len(e.Versions) + 1}
			t.Answer, t.AnswerID = e.answer()
			if e.Ending == Errored {
				t.Error = e.Problem
			}
			out.Turns = append(out.Turns, t)
		}
		all = append(all, out)
	}
	return all
}

// chat needs the lock held.
func (a *App) chat(id string) *chat {
	for _, c := range slices.Backward(a.chats) {
		if c.id == id {
			return c
		}
	}
	return nil
}

// link is a row of the sidebar.
func (c *chat) link() object { return object{"id": c.id, "title": c.title, "project": c.project} }

// announce moves a conversation to the top of every open sidebar.
func (a *App) announce(c *chat) {
	a.mu.Lock()
	unlisted := c.unlisted()
	a.mu.Unlock()
	if !unlisted {
		a.notify("conversation", c.link())
	}
}

func titleOf(prompt string) string {
	words := []rune(strings.Join(strings.Fields(prompt[:min(len(prompt), 400)]), " "))
	if len(words) == 0 {
		return "New chat"
	}
	return string(words[:min(len(words), 36)])
}

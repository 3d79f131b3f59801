package standin

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// sendRequest is the body of a send.
type sendRequest struct {
	Model          string `json:"model"`
	ParentID       string `json:"parent_message_id"`
	ConversationID string `json:"conversation_id"`
	Hints          []Tool `json:"system_hints"`
	Temporary      bool   `json:"history_and_training_disabled"`
	Mode           struct {
		Project string `json:"gizmo_id"`
	} `json:"conversation_mode"`
	// Client is what the log needs to know and the site's own request does not spell out.
	Client struct {
		Kind                          Kind
		Replaces, Model, Effort, Mode string
	} `json:"client_contextual_info"`
	Messages []struct {
		ID      string `json:"id"`
		Content struct {
			Parts []string `json:"parts"`
		} `json:"content"`
		Metadata struct {
			Attachments []struct{ ID string }
		} `json:"metadata"`
	} `json:"messages"`
}

func (a *App) serveSend(w http.ResponseWriter, r *http.Request) {
	var request sendRequest
	if !readJSON(w, r, &request) {
		return
	}
	if len(request.Messages) == 0 {
		writeJSON(w, http.StatusBadRequest, object{"detail": "No message"})
		return
	}
	send, reply := a.receive(&request)
	refuse := func(status int, detail object) {
		a.update(func() { send.Ending, send.LastByte = Refused, time.Now() })
		writeJSON(w, status, object{"detail": detail})
	}
	// From here on the page's going away changes nothing.
	if !reply.BeforeAck.pass(a.ctx) {
		return
	}
	if reply.BusyFirst && !a.repeated(send) {
		refuse(http.StatusTooManyRequests, object{"message": "Too many concurrent requests", "code": "try_again"})
		return
	}
	reply.Refuse = cmp.Or(reply.Refuse, a.spend(send.Tool))
	if reply.Dialog != "" {
		a.setDialog(reply.Dialog)
	}
	if reply.Refuse != "" {
		detail := object{"message": reply.Refuse, "code": "usage_limit"}
		if !reply.ResetAfter.IsZero() {
			detail["clears_in"] = int(time.Until(reply.ResetAfter).Seconds())
		}
		refuse(http.StatusTooManyRequests, detail)
		return
	}
	ctx, stop := context.WithCancel(a.ctx)
	out := &writer{app: a, ctx: ctx, reply: reply, send: send, run: newRun(stop, reply), count: -1}
	c := a.keep(out)
	if c == nil {
		stop()
		refuse(http.StatusNotFound, object{"message": "Conversation not found"})
		return
	}
	a.announce(c)
	go out.generate()
	out.run.stream(w, r, 0, true)
}

// receive logs a send and asks the script for its reply.
func (a *App) receive(request *sendRequest) (*Send, Reply) {
	send := &Send{
		Prompt: strings.Join(request.Messages[0].Content.Parts, ""), MessageID: request.Messages[0].ID,
		ConversationID: request.ConversationID, New: request.ConversationID == "",
		ParentID: request.ParentID, Model: request.Model, Received: time.Now(),
		Kind: request.Client.Kind, Replaces: request.Client.Replaces, Project: request.Mode.Project,
		ModelLabel: request.Client.Model, Effort: request.Client.Effort, Mode: request.Client.Mode,
	}
	if send.Temporary = request.Temporary; send.New {
		send.ConversationID = uuid.NewString()
	}
	send.takeTool(request.Hints)
	var script func(Send) Reply
	a.update(func() {
		for _, named := range request.Messages[0].Metadata.Attachments {
			if at := slices.IndexFunc(a.uploads, func(u Attachment) bool { return u.id == named.ID }); at >= 0 {
				send.Attachments = append(send.Attachments, a.uploads[at])
			}
		}
		send.Index, script = len(a.sends), a.script
		a.sends = append(a.sends, send)
	})
	if script == nil {
		return send, DefaultReply(*send)
	}
	return send, script(*send)
}

// repeated reports whether an earlier send carried the same message.
func (a *App) repeated(send *Send) bool {
	return slices.ContainsFunc(a.Sends()[:send.Index], func(earlier Send) bool { return earlier.MessageID == send.MessageID })
}

// keep adds the writer's turn to its conversation, which it returns; nil if there is none.
func (a *App) keep(w *writer) (c *chat) {
	send := w.send
	w.turn = &exchange{ID: send.MessageID, Prompt: send.Text, hints: send.hints, created: send.Received, run: w.run}
	a.update(func() {
		if send.New {
			c = &chat{id: send.ConversationID, title: titleOf(send.Prompt), project: send.Project, started: time.Now(), temporary: send.Temporary}
		} else if c = a.chat(send.ConversationID); c == nil {
			return
		}
		for _, file := range send.Attachments {
			w.turn.Files = append(w.turn.Files, file.Name)
		}
		for _, file := range w.reply.Files {
			a.content[downloadKey(c.id, file.Name)] = file.Data
		}
		if send.Replaces != "" {
			c.supersede(send.Replaces, w.turn)
		}
		c.turns = append(c.turns, w.turn)
		a.chats = append(slices.DeleteFunc(a.chats, func(other *chat) bool { return other == c }), c)
		a.runs[w.run.topic] = w.run
	})
	return c
}

// runRequest names the reply to one user message.
type runRequest struct {
	ConversationID string `json:"conversation_id"`
	MessageID      string `json:"message_id"`
	Offset         int    `json:"offset"`
}

// findRun reads a runRequest. If it returns nil it has answered.
func (a *App) findRun(w http.ResponseWriter, r *http.Request) (found *run, offset int) {
	var request runRequest
	if !readJSON(w, r, &request) {
		return nil, 0
	}
	a.mu.Lock()
	if c := a.chat(request.ConversationID); c != nil {
		for _, e := range c.turns {
			if e.ID == request.MessageID {
				found = e.run
			}
		}
	}
	a.mu.Unlock()
	if found == nil {
		writeJSON(w, http.StatusNotFound, object{"detail": "No such reply"})
	}
	return found, max(request.Offset, 0)
}

func (a *App) serveResume(w http.ResponseWriter, r *http.Request) {
	if found, offset := a.findRun(w, r); found != nil {
		found.stream(w, r, offset, false)
	}
}

func (a *App) serveStop(w http.ResponseWriter, r *http.Request) {
	if found, _ := a.findRun(w, r); found != nil {
		found.stop()
	}
}

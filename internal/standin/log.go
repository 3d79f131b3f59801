package standin

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Ending is how a reply ended.
type Ending string

// The endings.
const (
	Running  Ending = ""
	Finished Ending = "finished"
	Stopped  Ending = "stopped"
	CutOff   Ending = "cut-off"
	Errored  Ending = "error"
	Limited  Ending = "limited" // the prompt was kept, and a notice took the answer's place
	Refused  Ending = "refused" // nothing was kept
)

// Kind is what made the page send.
type Kind string

// The kinds of send.
const (
	KindPrompt     Kind = ""
	KindEdit       Kind = "edit"
	KindRegenerate Kind = "regenerate"
)

// Send is one prompt as the server received it.
type Send struct {
	// Index is its place in App.Sends.
	Index  int
	Prompt string
	// ConversationID is the stable id, also for a send that starts a conversation.
	ConversationID      string
	MessageID, ParentID string
	New, Temporary      bool
	Kind                Kind
	// Replaces is the user message that an edit or a regeneration supersedes.
	Replaces string
	// Model is the slug asked for, such as "gpt-5-5-thinking". ModelLabel and Effort are the picker's English labels.
	Model, ModelLabel, Effort string
	// Mode is "chat" or "work".
	Mode string
	// Project is the route's part after /g/, for a chat in a project or with a custom GPT.
	Project     string
	Attachments []Attachment

	// Tool is the request's hint. Text is the message whole, and Prompt lacks what the page added for the tool.
	Tool  Tool
	Text  string
	hints []Tool

	// Answer is the source Markdown, with a blank line between messages. It is set when the reply ends.
	Answer string
	// AnswerID is the id of the answer's last message.
	AnswerID           string
	Ending             Ending
	Received, LastByte time.Time
}

// Sends returns every prompt received, in order of arrival. Nothing is de-duplicated.
func (a *App) Sends() []Send {
	a.mu.Lock()
	defer a.mu.Unlock()
	sends := make([]Send, len(a.sends))
	for i, s := range a.sends {
		sends[i] = *s
	}
	return sends
}

// WaitSends waits for at least n sends, and returns all that there are.
func (a *App) WaitSends(ctx context.Context, n int) ([]Send, error) {
	err := a.await(ctx, fmt.Sprintf("%d sends", n), func() bool { return len(a.sends) >= n })
	return a.Sends(), err
}

// WaitEnded waits until the replies to the first n sends have ended, and returns all sends.
func (a *App) WaitEnded(ctx context.Context, n int) ([]Send, error) {
	err := a.await(ctx, fmt.Sprintf("%d replies", n), func() bool {
		return len(a.sends) >= n && !slices.ContainsFunc(a.sends[:n], func(s *Send) bool { return s.Ending == Running })
	})
	return a.Sends(), err
}

// Click names a control whose use is logged.
type Click string

// The clicks that tests ask about. The page logs more, wherever it calls logClick. What a Person does is not logged.
const (
	ClickClose       Click = "close"
	ClickEscape      Click = "escape" // the key, when it closed a dialog
	ClickDelete      Click = "delete" // in a conversation's menu
	ClickStop        Click = "stop"
	ClickIgnoredSend Click = "ignored-send"
)

// Clicks returns the logged clicks in order of arrival.
func (a *App) Clicks() []Click { return listOf(a, &a.clicks) }

// PickerOpens counts how often the model picker has been opened.
func (a *App) PickerOpens() int { return locked(a, &a.pickerOpens) }

// WaitClick waits until the control has been clicked.
func (a *App) WaitClick(ctx context.Context, click Click) error {
	return a.await(ctx, "a click on "+string(click), func() bool { return slices.Contains(a.clicks, click) })
}

func (a *App) serveClick(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Name   Click
		Closed Dialog
	}
	if !readJSON(w, r, &body) {
		return
	}
	a.update(func() {
		if body.Name == "picker" {
			a.pickerOpens++
			return
		}
		a.clicks = append(a.clicks, body.Name)
		if a.dialog == body.Closed {
			a.dialog = ""
		}
	})
}

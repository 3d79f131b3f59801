package worker

import (
	"bytes"
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// anytime is an action that also works in the middle of another job's run. Otherwise its busy is nil.
func anytime(do func(r *run, ctx context.Context, busy *run) (any, error)) action {
	return action{do: func(r *run, ctx context.Context) (any, error) { return do(r, ctx, nil) }, during: do}
}

// unsettled returns the lane's job that has an open round, or nil.
func (r *run) unsettled(ctx context.Context) (*ledger.Record, error) {
	head, err := r.ledger.Head(ctx, r.spec.Name)
	if err != nil || head == nil || head.OpenRound() == nil {
		return nil, err
	}
	return head, nil
}

// choice says which tab a page task means, and makes sure of the connection.
func (r *run) choice(ctx context.Context, tab string) (browser.TabChoice, error) {
	c := browser.TabChoice{Tab: tab, Skip: r.state.OwnTab}
	if r.conversation != nil {
		if c.ConversationID = r.conversation.ID; c.ConversationID == "" {
			return c, holdf(tasks.CodeConversationNotFound, "The app has not given that conversation an id yet.")
		}
	}
	head, err := r.unsettled(ctx)
	if err != nil {
		return c, err
	}
	if head != nil {
		c.Prefer = head.Attempt.Tab
	}
	return c, r.connect(ctx)
}

// onPage runs do on the page that a task means. A conversation that no tab shows is opened in cbq's own.
func (r *run) onPage(ctx context.Context, busy *run, tab string, do func() (any, error)) (any, error) {
	c, err := r.choice(ctx, tab)
	if err != nil {
		return nil, err
	}
	r.page, err = r.browser.Choose(ctx, c)
	if h := asHold(err); h != nil && h.Code == tasks.CodeTabNotFound && c.Tab == "" && c.ConversationID != "" {
		return r.aside(ctx, busy, do)
	}
	if err != nil {
		return nil, err
	}
	if _, err := r.await(ctx, browser.Query{Tail: 1}, r.timing.Load, (*browser.View).Drawn); err != nil && !errors.Is(err, errOverdue) {
		return nil, err
	}
	return do()
}

// aside runs do in a tab of cbq's own, on the task's conversation or else on a new chat.
func (r *run) aside(ctx context.Context, busy *run, do func() (any, error)) (result any, err error) {
	switch {
	case busy == nil:
		err = r.useTab(ctx, "", "")
	case busy.state.OwnTab != "":
		err = laneBusy(busy.job) // the lane remembers only one such tab
	}
	if err == nil {
		err = r.useOwnTab(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.closeOwnTab(ctx)) }()
	var c ledger.Conversation
	if r.conversation != nil {
		c = *r.conversation
	}
	if _, err := r.load(ctx, browser.Query{Tail: 1}, c.ID, c.URL); err != nil {
		return nil, err
	}
	return do()
}

// latestAnswer reads the page's status, and the whole of its latest answer if a job has proved that finished,
// or it has stood so for the steady window.
func (r *run) latestAnswer(ctx context.Context) (*browser.Status, string, error) {
	signature, since := "", time.Now()
	for {
		status, err := r.page.Status(ctx, true)
		if err != nil || status.Latest == nil || status.Latest.Phase != browser.PhaseFinished {
			return status, "", err
		}
		ex := status.View.Last()
		if text, ok := r.ledger.RecordedAnswer(ctx, status.ConversationID, ledger.Turn(ex.Turn), ex.AnswerIDs); ok {
			return status, text, nil
		}
		if ex.Signature != signature {
			signature, since = ex.Signature, time.Now()
		}
		wait := r.timing.Steady - time.Since(since)
		if wait <= 0 {
			text, err := r.page.WholeMarkdown(ctx, ex)
			return status, text, err
		}
		if err := r.pause(ctx, wait, r.page.Changed()); err != nil {
			return nil, "", err
		}
	}
}

// pageRead reads a conversation for a passive command that cannot do so by itself.
func (r *run) pageRead(ctx context.Context, busy *run) (any, error) {
	args, err := arguments[struct{ Answer, Screenshot bool }](r)
	if err == nil {
		_, err = r.choice(ctx, "")
	}
	if err != nil {
		return nil, err
	}
	return r.aside(ctx, busy, func() (_ any, err error) {
		var read struct {
			Status     *browser.Status `json:"status"`
			Answer     string          `json:"answer"`
			Screenshot tasks.File      `json:"screenshot,omitzero"`
		}
		if args.Answer {
			read.Status, read.Answer, err = r.latestAnswer(ctx)
		} else {
			read.Status, err = r.page.Status(ctx, false)
		}
		if err != nil || !args.Screenshot {
			return read, err
		}
		shot, err := r.page.Screenshot(ctx)
		if err == nil {
			read.Screenshot, err = r.ledger.Put(ctx, "screenshot.png", bytes.NewReader(shot))
		}
		return read, err
	})
}

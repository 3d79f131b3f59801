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
	return r.ledger.Unsettled(ctx, r.spec.Name)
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

func (r *run) reader() Reader { return Reader{r.Site, r.ledger, r.spec.Name} }

// latestAnswer reads the page's status and the whole of its latest answer.
func (r *run) latestAnswer(ctx context.Context) (Reading, error) {
	reading, err := r.reader().Latest(ctx, r.page, r.loaded != "", func(limit time.Duration) error { return r.pause(ctx, limit, r.page.Changed()) })
	switch {
	case err != nil || !reading.OnPage() || reading.Unsure:
	case reading.Proof == "":
		reading.Answer, _ = r.Site.Markdown(reading.Status.View.Last()) // what cannot be read yet is left out
	default:
		reading.Answer, err = r.page.WholeMarkdown(ctx, reading.Status.View.Last())
	}
	return reading, err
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
			Reading
			Screenshot tasks.File `json:"screenshot,omitzero"`
		}
		if args.Answer {
			read.Reading, err = r.latestAnswer(ctx)
		} else {
			read.Reading, err = r.reader().Read(ctx, r.page, false)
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

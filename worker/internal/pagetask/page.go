// Package pagetask carries out the page commands and sync.
package pagetask

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
	"cbq/worker/internal/witness"
)

// choiceFor says which tab a page task means, and makes sure of the connection.
func choiceFor(ctx context.Context, r *run.Run, tab string) (browser.TabChoice, error) {
	c := browser.TabChoice{Tab: tab, Skip: r.Tabs.State.ScratchTab}
	if r.Conversation != nil {
		if c.ConversationID = r.Conversation.ID; c.ConversationID == "" {
			return c, hold.New(tasks.CodeConversationNotFound, "The app has not given that conversation an id yet.")
		}
	}
	head, err := r.Ledger.Unsettled(ctx, r.Lane)
	if err != nil {
		return c, err
	}
	if head != nil {
		c.Prefer = head.Attempt.Tab
	}
	return c, r.Tabs.Connect(ctx)
}

// onPage runs do on the page that a task means. A conversation that no tab shows is opened in cbq's own.
func onPage(ctx context.Context, r *run.Run, tab string, do func() error) (err error) {
	c, err := choiceFor(ctx, r, tab)
	if err != nil {
		return err
	}
	r.Tabs.Active, err = r.Tabs.Browser.Choose(ctx, c)
	if h := hold.Of(err); h != nil && h.Code == tasks.CodeTabNotFound && c.Tab == "" && c.ConversationID != "" {
		return inScratchTab(ctx, r, do)
	}
	if err != nil {
		return err
	}
	if _, err := r.Tabs.Await(ctx, browser.Query{Tail: 1}, r.Timing.Load, (*browser.Snapshot).Drawn); err != nil {
		return err
	}
	return do()
}

// inScratchTab runs do in a tab of cbq's own, on the task's conversation or else on a new chat.
func inScratchTab(ctx context.Context, r *run.Run, do func() error) (err error) {
	switch {
	case r.Busy == nil:
		err = r.Tabs.Use(ctx, "", "")
	case r.Busy.Tabs.State.ScratchTab != "":
		err = hold.LaneBusy(r.Busy.Job) // the lane remembers only one such tab
	}
	if err == nil {
		err = r.Tabs.UseScratch(ctx)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Tabs.CloseScratch(ctx)) }()
	var c ledger.Conversation
	if r.Conversation != nil {
		c = *r.Conversation
	}
	if _, err := r.Tabs.Load(ctx, browser.Query{Tail: 1}, c.ID, c.URL); err != nil {
		return err
	}
	return do()
}

func reader(r *run.Run) witness.Reader {
	return witness.Reader{Site: r.Site, Ledger: r.Ledger, Lane: r.Lane}
}

// latestAnswer reads the page's status and the whole of its latest answer.
func latestAnswer(ctx context.Context, r *run.Run) (witness.Reading, error) {
	reading, err := reader(r).Latest(ctx, r.Tabs.Active, r.Tabs.Loaded != "", func(limit time.Duration) error { return r.Pause(ctx, limit, r.Tabs.Active.Changed()) })
	switch {
	case err != nil || !reading.OnPage() || reading.Unsure:
	case reading.Proof == "":
		reading.Answer, _ = reading.Status.Snapshot.Last().Markdown(r.Site) // what cannot be read yet is left out
	default:
		reading.Answer, err = r.Tabs.Active.WholeMarkdown(ctx, reading.Status.Snapshot.Last())
	}
	return reading, err
}

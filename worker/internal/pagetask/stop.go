package pagetask

import (
	"context"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
	"cbq/worker/internal/tab"
)

// Stop presses Stop on the one answer that is being written. The page notes the click, so that the
// answer's job is held as interrupted by whoever follows it.
func Stop(ctx context.Context, r *run.Run, args tasks.StopArgs) (*tasks.StopReport, error) {
	c, err := choiceFor(ctx, r, args.Tab)
	if err != nil {
		return nil, err
	}
	head, err := r.Ledger.Unsettled(ctx, r.Lane)
	if err != nil || args.Job != "" && (head == nil || head.ID != args.Job) {
		return &tasks.StopReport{}, err
	}
	view, err := findWriting(ctx, r, c)
	if err != nil {
		return nil, err
	}
	if view == nil {
		if head != nil && r.Tabs.LaneTab != nil && r.Tabs.LaneTab.Stream(head.OpenRound().ID).Flowing && c.Tab+c.ConversationID == "" {
			return nil, hold.New(tasks.CodeControlMissing, "The answer to job %s is being written, but the page has no Stop control.", head.ID)
		}
		return &tasks.StopReport{}, nil
	}

	report := &tasks.StopReport{Stopped: true, ConversationID: view.Route.ID}
	if head != nil && head.Attempt.Tab == r.Tabs.Active.ID() {
		report.JobID = head.ID
	}
	if err := r.Tabs.Active.Stop(ctx, view.Last().Turn); err != nil {
		return nil, err
	}
	view, err = r.Tabs.Await(ctx, browser.Query{Tail: 1}, r.Timing.Ready, func(v *browser.Snapshot) bool { return !v.Generating })
	if err == nil && view.Generating {
		err = hold.New(tasks.CodeTabBusy, "Stop was pressed, but the app is still writing.")
	}
	return report, err
}

// findWriting moves the run to the tab in which an answer is being written, and returns nil if there is none.
// An open round's tab comes before any other.
func findWriting(ctx context.Context, r *run.Run, c browser.TabChoice) (*browser.Snapshot, error) {
	c.Skip = "" // a second look follows its answer in cbq's own tab
	tabs, err := r.Tabs.Browser.Candidates(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(tabs) == 0 && c.Tab != "" {
		_, err := r.Tabs.Browser.Choose(ctx, c)
		return nil, err
	}
	var found *browser.Snapshot
	var page *browser.Tab
	var failed error
	several := false
	for _, info := range tabs {
		var view *browser.Snapshot
		if r.Tabs.Active, err = r.Tabs.Browser.Attach(ctx, info.ID); err == nil {
			view, err = r.Tabs.Look(ctx, browser.Query{Tail: 1})
		}
		switch {
		case err != nil:
			failed = err
		case !view.Generating || view.Last() == nil:
		case info.ID == c.Prefer:
			return view, nil
		default:
			several = several || found != nil && found.Route != view.Route
			found, page = view, r.Tabs.Active
		}
	}
	if r.Tabs.Active = page; several {
		return nil, hold.New(tasks.CodeTabAmbiguous, "Answers are being written in several tabs. Name one with --conversation or --tab.")
	}
	if found == nil {
		return nil, failed
	}
	return found, nil
}

// Dismiss closes one blocker, if the profile says that its Close control or Escape does so safely.
func Dismiss(ctx context.Context, r *run.Run, args tasks.TabArgs) (*tasks.DismissReport, error) {
	c, err := choiceFor(ctx, r, args.Tab)
	if err != nil {
		return nil, err
	}
	if c.Prefer == "" && r.Tabs.LaneTab != nil {
		c.Prefer = r.Tabs.LaneTab.ID() // where a blocker would hold a job
	}
	if r.Tabs.Active, err = r.Tabs.Browser.Choose(ctx, c); err != nil {
		return nil, err
	}
	q := browser.Query{Tail: 1}
	view, err := r.Tabs.Look(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case view.Route.Place == site.SignIn:
		return nil, tab.ErrSignIn
	case view.Blocker == nil:
		return &tasks.DismissReport{}, nil
	}

	blocker, tried := view.Blocker, true
	if blocker.Closable {
		err = r.Tabs.Active.Dismiss(ctx)
	} else {
		tried, err = r.Tabs.Active.Escape(ctx)
	}
	// A dialog that is fading out may cover the composer for a moment under no known name.
	if tried && err == nil {
		view, err = r.Tabs.Await(ctx, q, tab.CloseLimit, func(v *browser.Snapshot) bool { return v.Blocker == nil })
	}
	if err != nil {
		return nil, err
	}
	report := &tasks.DismissReport{Remaining: (*tasks.BlockerStatus)(view.Blocker)}
	if view.Blocker == nil || *view.Blocker != *blocker {
		report.Dismissed = (*tasks.BlockerStatus)(blocker)
	}
	return report, nil
}

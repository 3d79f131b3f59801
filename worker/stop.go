package worker

import (
	"context"
	"errors"

	"cbq/browser"
	"cbq/tasks"
)

// stopReport is the result of "page stop".
type stopReport struct {
	Stopped        bool   `json:"stopped"`
	ConversationID string `json:"conversation_id"`
	JobID          string `json:"job_id"` // whose answer it was, if it was a job's
}

// pageStop presses Stop on the one answer that is being written. The page notes the click, so that the
// answer's job is held as interrupted by whoever follows it.
func (r *run) pageStop(ctx context.Context, _ *run) (any, error) {
	// Job was under way when the person asked. If it has ended since, they did not mean its successor.
	args, err := arguments[struct{ Tab, Job string }](r)
	if err != nil {
		return nil, err
	}
	c, err := r.choice(ctx, args.Tab)
	if err != nil {
		return nil, err
	}
	head, err := r.unsettled(ctx)
	if err != nil || args.Job != "" && (head == nil || head.ID != args.Job) {
		return stopReport{}, err
	}
	view, err := r.findWriting(ctx, c)
	if err != nil {
		return nil, err
	}
	if view == nil {
		if head != nil && r.tab != nil && r.tab.Stream(head.OpenRound().ID).Flowing && c.Tab+c.ConversationID == "" {
			return nil, holdf(tasks.CodeControlMissing, "The answer to job %s is being written, but the page has no Stop control.", head.ID)
		}
		return stopReport{}, nil
	}

	report := stopReport{Stopped: true, ConversationID: view.Route.ID}
	if head != nil && head.Attempt.Tab == r.page.ID() {
		report.JobID = head.ID
	}
	if err := r.page.Stop(ctx, view.Last().Turn); err != nil {
		return nil, err
	}
	_, err = r.await(ctx, browser.Query{Tail: 1}, r.timing.Ready, func(v *browser.View) bool { return !v.Generating })
	if errors.Is(err, errOverdue) {
		err = holdf(tasks.CodeTabBusy, "Stop was pressed, but the app is still writing.")
	}
	return report, err
}

// findWriting moves the run to the tab in which an answer is being written, and returns nil if there is none.
// An open round's tab comes before any other.
func (r *run) findWriting(ctx context.Context, c browser.TabChoice) (*browser.View, error) {
	c.Skip = "" // a second look follows its answer in cbq's own tab
	tabs, err := r.browser.Candidates(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(tabs) == 0 && c.Tab != "" {
		_, err := r.browser.Choose(ctx, c)
		return nil, err
	}
	var found *browser.View
	var page *browser.Tab
	var failed error
	several := false
	for _, info := range tabs {
		var view *browser.View
		if r.page, err = r.browser.Attach(ctx, info.ID); err == nil {
			view, err = r.look(ctx, browser.Query{Tail: 1})
		}
		switch {
		case err != nil:
			failed = err
		case !view.Generating || view.Last() == nil:
		case info.ID == c.Prefer:
			return view, nil
		default:
			several = several || found != nil && found.Route != view.Route
			found, page = view, r.page
		}
	}
	if r.page = page; several {
		return nil, holdf(tasks.CodeTabAmbiguous, "Answers are being written in several tabs. Name one with --conversation or --tab.")
	}
	if found == nil {
		return nil, failed
	}
	return found, nil
}

// dismissReport is the result of "page dismiss-blocker".
type dismissReport struct {
	Dismissed *browser.BlockerStatus `json:"dismissed"`
	Remaining *browser.BlockerStatus `json:"remaining"`
}

// pageDismiss closes one blocker, if the profile says that its Close control or Escape does so safely.
func (r *run) pageDismiss(ctx context.Context, _ *run) (any, error) {
	args, err := arguments[struct{ Tab string }](r)
	if err != nil {
		return nil, err
	}
	c, err := r.choice(ctx, args.Tab)
	if err != nil {
		return nil, err
	}
	if c.Prefer == "" && r.tab != nil {
		c.Prefer = r.tab.ID() // where a blocker would hold a job
	}
	if r.page, err = r.browser.Choose(ctx, c); err != nil {
		return nil, err
	}
	q := browser.Query{Tail: 1}
	view, err := r.look(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case view.Route.Place == browser.SignIn:
		return nil, errSignIn
	case view.Blocker == nil:
		return dismissReport{}, nil
	}

	blocker, tried := view.Blocker, true
	if blocker.Closable {
		err = r.page.Dismiss(ctx)
	} else {
		tried, err = r.page.Escape(ctx)
	}
	// A dialog that is fading out may cover the composer for a moment under no known name.
	if tried && err == nil {
		view, err = r.await(ctx, q, closeLimit, func(v *browser.View) bool { return v.Blocker == nil })
	}
	if err != nil && !errors.Is(err, errOverdue) {
		return nil, err
	}
	report := dismissReport{Remaining: (*browser.BlockerStatus)(view.Blocker)}
	if view.Blocker == nil || *view.Blocker != *blocker {
		report.Dismissed = (*browser.BlockerStatus)(blocker)
	}
	return report, nil
}

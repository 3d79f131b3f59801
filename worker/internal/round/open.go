package round

import (
	"context"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// showConversation brings the run's page to a conversation, or to a new chat if it has no id, and proves it idle and
// unblocked. The view has the draft and the thread back to the transcript's last turn.
func (r *Round) showConversation(ctx context.Context) (*browser.Snapshot, error) {
	c := r.Conversation
	q := r.openQuery()
	if c.ID == "" && c.URL != "" && r.Site.Project(c.URL) == "" {
		return nil, hold.New(tasks.CodeProjectNotFound, "Nothing was sent: %s is not the address of a project or a custom GPT of this lane's app.", c.URL)
	}
	view, err := r.Tabs.Look(ctx, q)
	if err != nil {
		return nil, err
	}
	if !view.Drawn() && view.Route.ID == c.ID {
		if view, err = r.Tabs.Await(ctx, q, r.Patience(r.Timing.Load), (*browser.Snapshot).Drawn); err != nil {
			return nil, err
		}
	}
	// Leaving would cut off somebody's answer, or sidestep a notice that is meant to stop us.
	if spent := r.LimitExpired && r.Reload && !view.Generating && showsLimit(view); !spent {
		if view, err = r.Tabs.Clear(ctx, q, view); err != nil {
			return nil, err
		}
	}
	if !r.Reload && r.current(view) {
		return view, nil
	}

	if !r.MayLoad() {
		return nil, hold.ErrUnchanged
	}
	if err := r.KeepDraft(ctx, view); err != nil {
		return nil, err
	}
	if view, err = r.Tabs.Load(ctx, q, c.ID, r.whereSeen()); err != nil {
		return nil, err
	}
	if r.Reload = false; r.Timing.WarmUp > 0 {
		run.Rest(ctx, r.Timing.WarmUp)
	}
	return r.Tabs.Clear(ctx, q, view)
}

func (r *Round) openQuery() browser.Query {
	return browser.Query{Since: r.knownTurn(), Tail: 1, Draft: true, Disarm: true, Chats: r.Conversation.ID == ""}
}

// current reports whether a page that was already open can be trusted to be the conversation. The route
// alone cannot say: an app changes it before the thread, and a tab may be older than the thread's last turns.
func (r *Round) current(view *browser.Snapshot) bool {
	if !view.Drawn() || view.Stale || r.toolNotice(view) != nil || view.Composers == 0 || r.Timing.WarmUp > 0 && view.ClickedRound == "" || !r.inPlace(view) {
		return false
	}
	if view.TabChat != "" && view.ClickedRound != "" { // a document has one id to give
		return false
	}
	// A branch with no turn of its own cannot be told from its parent, whose turns have the same ids.
	c := r.Conversation
	last := view.Index(browser.Turn(c.Last))
	return c.ID == "" || c.Last != c.Base && last >= 0 && view.Exchanges[last].Finished
}

// inPlace reports whether a view is of the job's conversation, or of an empty new chat in its project.
func (r *Round) inPlace(view *browser.Snapshot) bool {
	c := r.Conversation
	if c.ID == "" {
		return view.Route.Place == site.NewChat && len(view.Exchanges) == 0 && r.Site.Project(view.URL) == r.Site.Project(c.URL) &&
			r.Site.Temporary(view.URL) == c.Temporary
	}
	return view.Shows(c.ID) && (view.TabChat == "" || view.Index(r.knownTurn()) >= 0)
}

// unarchive gives an archived conversation its composer back.
func (r *Round) unarchive(ctx context.Context, view *browser.Snapshot) (*browser.Snapshot, error) {
	if err := r.Tabs.Active.Unarchive(ctx, view); err != nil {
		return nil, err
	}
	q := r.openQuery()
	view, err := r.Tabs.Await(ctx, q, r.Timing.Ready, func(v *browser.Snapshot) bool { return v.Composers > 0 })
	switch {
	case err != nil:
		return nil, err
	case view.Composers == 0:
		return nil, hold.New(tasks.CodeConversationNotFound, "Nothing was sent: the conversation is archived, and the app would not take it out of the archive.")
	}
	return r.Tabs.Clear(ctx, q, view)
}

// chooseModel selects the job's model, and returns a view of the page after that. A job that names none
// leaves the picker untouched.
func (r *Round) chooseModel(ctx context.Context, view *browser.Snapshot) (*browser.Snapshot, tasks.Choice, error) {
	if r.Job.ModelRequested == "" {
		return view, tasks.Choice{}, nil
	}
	if !r.MayLoad() { // a held job does not keep opening the picker under a person's hands
		return nil, tasks.Choice{}, hold.ErrUnchanged
	}
	document := view.Document
	choice, err := r.Tabs.Active.SelectModel(ctx, r.Job.ModelRequested, r.Job.StrictModel)
	if h := hold.Of(err); err != nil && (h == nil || h.Code != tasks.CodeModelUnavailable || !r.Job.ModelIfOffered) {
		return nil, choice, err
	}
	q := r.openQuery()
	if view, err = r.Tabs.Look(ctx, q); err == nil { // a choice can change the address
		view, err = r.Tabs.Clear(ctx, q, view)
	}
	if err == nil && view.Document != document {
		err = browser.ErrChanged
	}
	return view, choice, err
}

package worker

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// closeLimit is how long a dialog may take to go after its Close control was clicked.
const closeLimit = 2 * time.Second

// open brings the run's page to a conversation, or to a new chat if it has no id, and proves it idle and
// unblocked. The view has the draft and the thread back to the transcript's last turn.
func (r *run) open(ctx context.Context) (*browser.View, error) {
	c := r.conversation
	q := r.openQuery()
	if c.ID == "" && c.URL != "" && r.Site.Project(c.URL) == "" {
		return nil, holdf(tasks.CodeProjectNotFound, "Nothing was sent: %s is not the address of a project or a custom GPT of this lane's app.", c.URL)
	}
	view, err := r.look(ctx, q)
	if err != nil {
		return nil, err
	}
	if !view.Drawn() && view.Route.ID == c.ID {
		if view, err = r.await(ctx, q, r.patience(r.timing.Load), (*browser.View).Drawn); err != nil && !errors.Is(err, errOverdue) {
			return nil, err
		}
	}
	// Leaving would cut off somebody's answer, or sidestep a notice that is meant to stop us.
	if spent := r.outwaited && r.reload && !view.Generating && view.Blocker != nil && view.Blocker.Code == tasks.CodeUsageLimit; !spent {
		if view, err = r.clear(ctx, q, view); err != nil {
			return nil, err
		}
	}
	if !r.reload && r.current(view) {
		return view, nil
	}

	if !r.mayLoad() {
		return nil, errUnchanged
	}
	if err := r.keepDraft(ctx, view); err != nil {
		return nil, err
	}
	if view, err = r.load(ctx, q, c.ID, c.URL); err != nil {
		return nil, err
	}
	if r.reload = false; r.timing.WarmUp > 0 {
		rest(ctx, r.timing.WarmUp)
	}
	return r.clear(ctx, q, view)
}

func (r *run) openQuery() browser.Query {
	return browser.Query{Since: browser.Turn(r.conversation.Last), Tail: 1, Draft: true, Disarm: true, Chats: r.conversation.ID == ""}
}

// keepDraft saves a person's draft among the job's evidence.
func (r *run) keepDraft(ctx context.Context, view *browser.View) error {
	if strings.TrimSpace(view.Draft) == "" || view.Draft == r.text() {
		return nil
	}
	err := r.ledger.KeepDraft(ctx, r.job, view.Draft)
	if errors.Is(err, ledger.ErrRefused) {
		return cmp.Or(r.refresh(ctx), err)
	}
	return err
}

// current reports whether a page that was already open can be trusted to be the conversation. The route
// alone cannot say: an app changes it before the thread, and a tab may be older than the thread's last turns.
func (r *run) current(view *browser.View) bool {
	if !view.Drawn() || view.Stale || view.Composers == 0 || r.timing.WarmUp > 0 && view.Witness == "" || !r.inPlace(view) {
		return false
	}
	// A branch with no turn of its own cannot be told from its parent, whose turns have the same ids.
	c := r.conversation
	last := view.Index(browser.Turn(c.Last))
	return c.ID == "" || c.Last != c.Base && last >= 0 && view.Exchanges[last].Finished
}

// inPlace reports whether a view is of the job's conversation, or of an empty new chat in its project.
func (r *run) inPlace(view *browser.View) bool {
	c := r.conversation
	if c.ID == "" {
		return view.Route.Place == browser.NewChat && len(view.Exchanges) == 0 && r.Site.Project(view.URL) == r.Site.Project(c.URL)
	}
	return view.Shows(c.ID)
}

// load opens a conversation, or a new chat, as a new document and waits until it is drawn. A view with a
// blocker counts as drawn.
func (r *run) load(ctx context.Context, q browser.Query, id, seenAt string) (*browser.View, error) {
	from, err := r.look(ctx, browser.Query{Tail: 1})
	if err != nil {
		return nil, err
	}
	if !from.Route.Place.OnSite() {
		// There is no fence on such a page, so the lease itself must be fresh.
		if err := r.leases.Renew(ctx); err != nil {
			return nil, err
		}
	}
	address := r.Site.Address(id, seenAt)
	if err := r.page.Load(ctx, from, address); err != nil {
		return nil, err
	}
	view, err := r.await(ctx, q, r.timing.Load, func(v *browser.View) bool {
		return v.Document != from.Document && (v.Drawn() || r.page.RecordRefused()) || v.Document == ""
	})
	if err != nil && !errors.Is(err, errOverdue) {
		return nil, err
	}
	switch r.loaded = view.Document; {
	case view.Blocker != nil:
		return view, nil
	case r.page.RecordRefused():
		return nil, holdf(tasks.CodePageLoadFailed, "The app would not load conversation %s: it has had too many requests. cbq will try again.", id)
	case view.Route.Place == browser.SignIn:
		return nil, errSignIn
	case !view.Route.Place.OnSite():
		return nil, holdf(tasks.CodePageLoadFailed, "The browser could not load %s. cbq will try again.", address)
	case id == "" && r.Site.Project(view.URL) != r.Site.Project(address):
		return nil, holdf(tasks.CodeProjectNotFound, "The app would not open %s. It may be deleted, or belong to another account.", address)
	case view.Composers == 0:
		return nil, holdf(tasks.CodePageNotRecognised, "The page at %s has no composer that the site profile knows (page.composers).", address)
	case id == "" && (view.Route.Place != browser.NewChat || len(view.Exchanges) > 0):
		return nil, holdf(tasks.CodePageNotRecognised, "Opening %s did not give an empty new chat (routes.new).", address)
	case id != "" && !view.Shows(id):
		return nil, holdf(tasks.CodeConversationNotFound, "The app would not open conversation %s. It may be deleted, or belong to another account.", id)
	case err != nil:
		return nil, holdf(tasks.CodePageNotRecognised, "Conversation %s shows no turn that the site profile knows (page.thread). cbq will load it again.", id)
	}
	return view, nil
}

var errSignIn = &browser.Trouble{Code: tasks.CodeSignInRequired, Message: "The tab is on the sign-in page. Sign in there; the job then goes on by itself."}

// clear closes the dialogs that are safe to close, and returns a view of an idle, unblocked page.
func (r *run) clear(ctx context.Context, q browser.Query, view *browser.View) (*browser.View, error) {
	var err error
	for closed := 0; view.Blocker != nil; closed++ {
		blocker := *view.Blocker
		if !blocker.Closable || closed == 3 || closed == 0 && !r.mayLoad() {
			return nil, blocker.Trouble()
		}
		if err := r.page.Dismiss(ctx); err != nil {
			return nil, err
		}
		// A dialog that is fading out may cover the composer for a moment under no known name.
		view, err = r.await(ctx, q, closeLimit, func(v *browser.View) bool {
			return v.Blocker == nil || v.Blocker.Closable && v.Blocker.What != blocker.What
		})
		if errors.Is(err, errOverdue) {
			return nil, view.Blocker.Trouble()
		}
		if err != nil {
			return nil, err
		}
	}
	if view.Generating {
		view, err = r.await(ctx, q, r.patience(closeLimit), func(v *browser.View) bool { return !v.Generating })
		if errors.Is(err, errOverdue) {
			return nil, holdf(tasks.CodeTabBusy, "The app is writing another answer in the tab. The job starts when that ends.")
		}
		if err != nil {
			return nil, err
		}
		return r.clear(ctx, q, view)
	}
	if view.Route.Place == browser.SignIn {
		return nil, errSignIn
	}
	return view, nil
}

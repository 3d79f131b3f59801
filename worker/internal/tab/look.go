package tab

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// CloseLimit is how long a dialog may take to go after its Close control was clicked.
const CloseLimit = 2 * time.Second

// ErrSignIn holds a job whose tab is on the sign-in page.
var ErrSignIn = &browser.Trouble{Code: tasks.CodeSignInRequired, Message: "The tab is on the sign-in page. Sign in there; the job then goes on by itself."}

// Look reads the run's page. If the browser knows of sends that the ledger does not, the ledger catches up.
func (d *Driver) Look(ctx context.Context, q browser.Query) (*browser.Snapshot, error) {
	q.LatestCommit = d.Snapshot == nil || d.Snapshot.Document == "" || d.comparisonDue()
	view, err := d.Active.Snapshot(ctx, q)
	if outranked, ok := errors.AsType[*browser.OutrankedError](err); ok {
		return nil, d.outrank(ctx, outranked.Token)
	}
	if err != nil {
		return nil, err
	}
	d.Snapshot = view
	if len(view.Chats) > 0 {
		d.Chats = view.Chats
	}
	if q.LatestCommit && view.Document != "" {
		if err := d.compare(ctx, view.LatestCommit); err != nil {
			return nil, err
		}
	}
	return view, nil
}

// Await looks at the page each time it changes, until done says so or limit has passed, and returns the last view.
func (d *Driver) Await(ctx context.Context, q browser.Query, limit time.Duration, done func(*browser.Snapshot) bool) (*browser.Snapshot, error) {
	if _, err := d.Look(ctx, q); err != nil {
		return nil, err
	}
	return d.AwaitFromLatest(ctx, q, limit, done)
}

// AwaitFromLatest is Await for a caller that has just looked with the same query.
func (d *Driver) AwaitFromLatest(ctx context.Context, q browser.Query, limit time.Duration, done func(*browser.Snapshot) bool) (*browser.Snapshot, error) {
	for view, began := d.Snapshot, time.Now(); ; {
		left := limit - time.Since(began)
		if done(view) || left <= 0 {
			return view, nil
		}
		err := d.owner.Pause(ctx, left, d.Active.Changed())
		if err == nil {
			view, err = d.Look(ctx, q)
		}
		if err != nil {
			return view, err
		}
	}
}

// Load opens a conversation, or a new chat, as a new document and waits until it is drawn. A view with a
// blocker counts as drawn. The run moves to another tab if this one has a chat that a load would end, and that is needed.
func (d *Driver) Load(ctx context.Context, q browser.Query, id, seenAt string) (*browser.Snapshot, error) {
	if tasks.IsTabChat(id) {
		return nil, browser.Lost(id)
	}
	from, err := d.lookToLeave(ctx)
	if err != nil {
		return nil, err
	}
	if !from.Route.Place.OnSite() {
		// There is no fence on such a page, so the lease itself must be fresh.
		if err := d.Leases.Renew(ctx); err != nil {
			return nil, err
		}
	}
	address := d.Site.Address(id, seenAt)
	if err := d.Active.Load(ctx, from, address); err != nil {
		return nil, err
	}
	view, err := d.Await(ctx, q, d.Site.Timing.Load, func(v *browser.Snapshot) bool {
		return v.Document != from.Document && (v.Drawn() || d.Active.RecordRefused()) || v.Document == ""
	})
	if err != nil {
		return nil, err
	}
	switch d.Loaded = view.Document; {
	case view.Blocker != nil:
		return view, nil
	case d.Active.RecordRefused():
		return nil, hold.New(tasks.CodePageLoadFailed, "The app would not load conversation %s: it has had too many requests. cbq will try again.", id)
	case view.Route.Place == site.SignIn:
		return nil, ErrSignIn
	case !view.Route.Place.OnSite():
		return nil, hold.New(tasks.CodePageLoadFailed, "The browser could not load %s. cbq will try again.", address)
	case id == "" && d.Site.Project(view.URL) != d.Site.Project(address):
		return nil, hold.New(tasks.CodeProjectNotFound, "The app would not open %s. It may be deleted, or belong to another account.", address)
	case id != "" && !view.Shows(id) && seenAt != "" && d.Site.Route(seenAt).Place == site.Away:
		return nil, hold.New(tasks.CodeConversationNotFound, "Conversation %s belongs to %s, and this lane's site, %s, does not have it.", id, site.OriginOf(seenAt), d.Site.Page.Origin)
	case id == "" && d.Site.Temporary(address) && !d.Site.Temporary(view.URL):
		return nil, hold.New(tasks.CodeOptionUnavailable, "Nothing was sent: the app would not open a temporary chat. The account may have none.")
	case view.Composers == 0 && !view.Archived:
		return nil, hold.New(tasks.CodePageNotRecognised, "The page at %s has no composer that the site profile knows (page.composers).", address)
	case id == "" && (view.Route.Place != site.NewChat || len(view.Exchanges) > 0):
		return nil, hold.New(tasks.CodePageNotRecognised, "Opening %s did not give an empty new chat (routes.new).", address)
	case id != "" && !view.Shows(id):
		return nil, hold.New(tasks.CodeConversationNotFound, "The app would not open conversation %s. It may be deleted, or belong to another account.", id)
	case !view.Drawn() || view.Document == from.Document:
		return nil, hold.New(tasks.CodePageNotRecognised, "Conversation %s shows no turn that the site profile knows (page.thread). cbq will load it again.", id)
	}
	return view, nil
}

// Clear closes the dialogs that are safe to close, and returns a view of an idle, unblocked page.
func (d *Driver) Clear(ctx context.Context, q browser.Query, view *browser.Snapshot) (*browser.Snapshot, error) {
	var err error
	for closed := 0; view.Blocker != nil; closed++ {
		blocker := *view.Blocker
		if !blocker.Closable || closed == 3 || closed == 0 && !d.owner.MayLoad() {
			return nil, blocker.Trouble()
		}
		if err := d.Active.Dismiss(ctx); err != nil {
			return nil, err
		}
		// A dialog that is fading out may cover the composer for a moment under no known name.
		gone := func(v *browser.Snapshot) bool {
			return v.Blocker == nil || v.Blocker.Closable && v.Blocker.What != blocker.What
		}
		if view, err = d.Await(ctx, q, CloseLimit, gone); err != nil {
			return nil, err
		}
		if !gone(view) {
			return nil, view.Blocker.Trouble()
		}
	}
	if view.Generating {
		view, err = d.Await(ctx, q, d.owner.Patience(CloseLimit), func(v *browser.Snapshot) bool { return !v.Generating })
		if err == nil && view.Generating {
			return nil, hold.New(tasks.CodeTabBusy, "The app is writing another answer in the tab. The job starts when that ends.")
		}
		if err != nil {
			return nil, err
		}
		return d.Clear(ctx, q, view)
	}
	if view.Route.Place == site.SignIn {
		return nil, ErrSignIn
	}
	return view, nil
}

// WalkBack scrolls towards the start of the thread, until it has passed an exchange or there is no more.
func (d *Driver) WalkBack(ctx context.Context, from *browser.Snapshot, full bool, until func(*browser.Exchange) bool) (*browser.Snapshot, error) {
	return d.Active.WalkBack(ctx, from, browser.Walk{Full: full, Until: until, Pause: func(limit time.Duration) error {
		return d.owner.Pause(ctx, limit, d.Active.Changed())
	}})
}

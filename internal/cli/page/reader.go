package page

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
	"cbq/worker"
)

// pageReader reads a lane's browser. It has no lease and no fence, so it can change nothing.
type pageReader struct {
	*app.App
	options Options // with the lane filled in
	site    *site.Profile
	cdp     string
	reader  worker.Reader
	browser *browser.Browser // the caller closes it
}

// readPage connects to the browser. It needs no ledger, and creates none.
func readPage(ctx context.Context, a *app.App, o *Options) (*pageReader, error) {
	p, err := newPageReader(ctx, a, o)
	if err != nil {
		return nil, err
	}
	return p, p.connect(ctx)
}

func newPageReader(ctx context.Context, a *app.App, o *Options) (*pageReader, error) {
	if _, err := o.Browser.Site(); err != nil {
		return nil, err
	}
	err := a.ConnectExisting(ctx)
	if err != nil && !errors.Is(err, app.ErrNoLedger) {
		if o.Browser.CDP == "" {
			return nil, err // only the ledger knows which browser is the lane's
		}
		a.Notef("warning: reading the page without the ledger: %v", err)
	}
	p := &pageReader{App: a, options: *o}
	o = &p.options
	if o.Conversation, err = a.ResolveCurrent(ctx, &o.Browser, o.Lane, o.Conversation); err != nil {
		return nil, app.ExitForTrouble(err)
	}
	if o.Lane, err = laneOf(ctx, a, &o.TaskOptions); err != nil {
		return nil, err
	}
	setup, profile, err := a.SetupFor(ctx, &o.Browser, o.Lane)
	if err != nil {
		return nil, err
	}
	p.site, p.cdp, p.reader = profile, setup.CDP, a.LaneReader(profile, o.Lane)
	return p, nil
}

func (p *pageReader) connect(ctx context.Context) (err error) {
	p.browser, err = p.WatchBrowser(ctx, &p.options.Browser, p.options.Lane)
	return app.ExitForTrouble(err)
}

// knownConversation looks up an alias, an id or a URL. One that the ledger does not know has only an ID,
// and the lane of its URL's site if there is just one.
func knownConversation(ctx context.Context, a *app.App, name string) (tasks.Conversation, error) {
	var lane string
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		id, _ := site.ConversationID(u)
		var lanes []string
		if a.Client != nil {
			if id, lanes, err = a.View.Locate(ctx, inspect.Target{ID: id, URL: name}); err != nil {
				return tasks.Conversation{}, err
			}
		}
		if name = cmp.Or(id, path.Base(u.Path)); len(lanes) == 1 {
			lane = lanes[0]
		}
	}
	if a.Client == nil || name == "" {
		return tasks.Conversation{ID: name}, nil
	}
	c, err := a.View.FindConversation(ctx, inspect.Target{Name: name, ID: name})
	if errors.Is(err, enqueue.ErrNotFound) {
		return tasks.Conversation{ID: name, Lane: lane}, nil
	}
	if err != nil {
		return tasks.Conversation{}, err
	}
	return c.Conversation, nil
}

func laneOf(ctx context.Context, a *app.App, o *app.TaskOptions) (string, error) {
	c, err := knownConversation(ctx, a, o.Conversation)
	lane := cmp.Or(o.Lane, c.Lane, tasks.DefaultLane)
	if bad := tasks.CheckLane(lane); bad != nil {
		return "", app.Usagef("%w", bad)
	}
	return lane, err
}

// unsettledJob returns the lane's job that has an open round, or nil.
func unsettledJob(ctx context.Context, a *app.App, lane string) (*inspect.Record, error) {
	if a.Client == nil {
		return nil, nil
	}
	return a.View.Unsettled(ctx, lane)
}

// errNotShown means that no tab shows the conversation that was asked for.
var errNotShown = errors.New("no tab shows the conversation")

// choose attaches to the tab that the options mean.
func (p *pageReader) choose(ctx context.Context) (*browser.Tab, error) {
	c, err := knownConversation(ctx, p.App, p.options.Conversation)
	if err != nil {
		return nil, err
	}
	if c.Lane == "" && c.ID != "" && p.site.Route(p.site.Address(c.ID, "")).ID != c.ID {
		return nil, app.Usagef("there is no conversation %q: name one by its alias, id or URL", p.options.Conversation)
	}
	choice := browser.TabChoice{Tab: p.options.tab, ConversationID: c.ID}
	head, err := unsettledJob(ctx, p.App, p.options.Lane)
	if err != nil {
		return nil, err
	}
	if head != nil {
		choice.Prefer = head.Attempt.Tab
	}
	if p.Client != nil {
		lane, err := p.View.Lane(ctx, p.options.Lane)
		if err != nil {
			return nil, err
		}
		choice.Skip = lane.ScratchTab
	}
	if c.Lane != "" && c.ID == "" { // a new chat, which only its first job's tab can show
		if head == nil || head.ID != c.FirstJob {
			return nil, errNotShown
		}
		choice.Tab = cmp.Or(choice.Tab, head.Attempt.Tab)
	}
	tab, err := p.browser.Choose(ctx, choice)
	if trouble, ok := errors.AsType[*browser.Trouble](err); ok && trouble.Code == tasks.CodeTabNotFound && c.ID != "" && choice.Tab == "" {
		return nil, errNotShown
	}
	return tab, app.ExitForTrouble(err)
}

// readThroughLane has the lane read a conversation: in a tab of cbq's own, unless the arguments say otherwise.
func (p *pageReader) readThroughLane(ctx context.Context, conversation string, args tasks.PageReadArgs) (tasks.PageReading, error) {
	o := p.options.TaskOptions
	o.Conversation = conversation
	read, err := pageTask(ctx, p.App, &o, tasks.PageRead, args)
	return *cmp.Or(read, &tasks.PageReading{}), err
}

// readOnce reads the page that the options mean: here if a tab shows it, and otherwise through the lane.
func readOnce(ctx context.Context, a *app.App, o *Options, args tasks.PageReadArgs, here func(*pageReader, *browser.Tab) (tasks.PageReading, error)) (read tasks.PageReading, err error) {
	p, err := newPageReader(ctx, a, o)
	if err != nil {
		return read, err
	}
	if p.LeavesToWorker(ctx, p.cdp, p.options.Lane) {
		args.AsShown, args.Tab = true, o.tab
		return p.readThroughLane(ctx, p.options.Conversation, args)
	}
	if err := p.connect(ctx); err != nil {
		return read, err
	}
	defer p.browser.Close()
	tab, err := p.choose(ctx)
	if errors.Is(err, errNotShown) {
		return p.readThroughLane(ctx, p.options.Conversation, args)
	}
	if err == nil {
		read, err = here(p, tab)
	}
	return read, app.ExitForTrouble(err)
}

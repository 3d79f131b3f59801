package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker"
)

// pageReader reads a lane's browser. It has no lease and no fence, so it can change nothing.
type pageReader struct {
	*app
	options pageOptions // with the lane filled in
	site    *site.Profile
	browser *browser.Browser // the caller closes it
}

// readPage connects to the browser. It needs no ledger, and creates none.
func (a *app) readPage(ctx context.Context, o *pageOptions) (*pageReader, error) {
	if _, err := o.browser.site(); err != nil {
		return nil, err
	}
	err := a.connectExisting(ctx)
	if exit, ok := errors.AsType[*exitError](err); err != nil && (!ok || !errors.Is(exit.cause, errNoLedger)) {
		if o.browser.cdp == "" {
			return nil, err // only the ledger knows which browser is the lane's
		}
		a.notef("warning: reading the page without the ledger: %v", err)
	}
	p := &pageReader{app: a, options: *o}
	o = &p.options
	if o.conversation, err = a.resolveCurrent(ctx, &o.browser, o.lane, o.conversation); err != nil {
		return nil, named(err)
	}
	if o.lane, err = a.laneOf(ctx, &o.taskOptions); err != nil {
		return nil, err
	}
	if _, p.site, err = a.setupFor(ctx, &o.browser, o.lane); err != nil {
		return nil, err
	}
	p.browser, err = a.watchBrowser(ctx, &o.browser, o.lane)
	return p, named(err)
}

// knownConversation looks up an alias, an id or a URL. One that the ledger does not know has only an ID.
func (a *app) knownConversation(ctx context.Context, name string) (tasks.Conversation, error) {
	if strings.Contains(name, "://") {
		name, _, _ = strings.Cut(name, "?")
		name = strings.TrimRight(name, "/")
		name = name[strings.LastIndex(name, "/")+1:]
	}
	if a.ledger == nil || name == "" {
		return tasks.Conversation{ID: name}, nil
	}
	c, err := a.ledger.FindConversation(ctx, ledger.Target{Name: name, ID: name})
	if errors.Is(err, enqueue.ErrNotFound) {
		return tasks.Conversation{ID: name}, nil
	}
	if err != nil {
		return tasks.Conversation{}, err
	}
	return c.Conversation, nil
}

func (a *app) laneOf(ctx context.Context, o *taskOptions) (string, error) {
	c, err := a.knownConversation(ctx, o.conversation)
	lane := cmp.Or(o.lane, c.Lane, tasks.DefaultLane)
	if bad := tasks.CheckLane(lane); bad != nil {
		return "", usagef("%w", bad)
	}
	return lane, err
}

// unsettledJob returns the lane's job that has an open round, or nil.
func (a *app) unsettledJob(ctx context.Context, lane string) (*ledger.Record, error) {
	if a.ledger == nil {
		return nil, nil
	}
	return a.ledger.Unsettled(ctx, lane)
}

// errNotShown means that no tab shows the conversation that was asked for.
var errNotShown = errors.New("no tab shows the conversation")

// choose attaches to the tab that the options mean.
func (p *pageReader) choose(ctx context.Context) (*browser.Tab, error) {
	c, err := p.knownConversation(ctx, p.options.conversation)
	if err != nil {
		return nil, err
	}
	if c.Lane == "" && c.ID != "" && p.site.Route(p.site.Address(c.ID, "")).ID != c.ID {
		return nil, usagef("there is no conversation %q: name one by its alias, id or URL", p.options.conversation)
	}
	choice := browser.TabChoice{Tab: p.options.tab, ConversationID: c.ID}
	head, err := p.unsettledJob(ctx, p.options.lane)
	if err != nil {
		return nil, err
	}
	if head != nil {
		choice.Prefer = head.Attempt.Tab
	}
	if p.ledger != nil {
		lane, err := p.ledger.Lane(ctx, p.options.lane)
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
	return tab, named(err)
}

func (p *pageReader) reader() worker.Reader {
	return worker.Reader{Site: p.site, Ledger: p.ledger, Lane: p.options.lane}
}

// pageReading is what a reading in cbq's own tab gives.
type pageReading struct {
	worker.Reading
	Screenshot tasks.File
}

// readInScratchTab has the lane open a conversation in a tab of cbq's own, and read it there.
func (p *pageReader) readInScratchTab(ctx context.Context, conversation string, args map[string]any) (read pageReading, err error) {
	o := p.options.taskOptions
	o.conversation = conversation
	err = p.pageTask(ctx, &o, "page-read", args, &read)
	return read, err
}

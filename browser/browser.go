// Package browser reads and works the tabs of a browser that is already open. It knows pages through site
// profiles, and knows nothing of Redis or jobs. What runs inside the page is in js/; start at js/core.js.
package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/remote"

	"cbq/browser/site"
	"cbq/tasks"
)

// Trouble is something about the browser or the page that keeps a job from going on.
type Trouble struct {
	Code    tasks.Code
	Message string
}

func (t *Trouble) Error() string { return t.Message }

func troublef(code tasks.Code, format string, args ...any) *Trouble {
	return &Trouble{code, fmt.Sprintf(format, args...)}
}

// ErrChanged means that the page, the tab or the connection changed under a call. The caller should look
// again. An action that fails with it may or may not have been carried out.
var ErrChanged = errors.New("the page changed")

// replyLimit is how long the browser's own process, which runs no page script, may take to answer.
const replyLimit = 5 * time.Second

// Browser is one connection to a browser. Neither it nor its tabs are safe for concurrent use.
type Browser struct {
	id      string
	profile *site.Profile
	ctx     context.Context // lives as long as the connection
	close   context.CancelFunc
	conn    *chromedp.Browser
	tabs    map[string]*Tab
	shown   map[string]bool // silent tabs that have been brought to the front
	fence   *Fence
	// everyday means that the browser is the person's own. Its connection outlasts Close.
	everyday bool
	// typing names the way of inserting text that was tried last, and the one whose text was last committed.
	// fallback means that the way tried last is not the profile's.
	typing struct {
		tried, worked string
		fallback      bool
	}
}

// Connect attaches to the browser at a DevTools endpoint, without touching any tab. ctx bounds the
// attempt only.
func Connect(ctx context.Context, endpoint string, profile *site.Profile) (*Browser, error) {
	b := &Browser{profile: profile, everyday: IsEveryday(endpoint), tabs: map[string]*Tab{}, shown: map[string]bool{}}
	if b.everyday {
		root, id, err := everydayRoot(ctx, endpoint, true)
		if err != nil {
			return nil, err
		}
		b.id = id
		b.ctx, b.close = context.WithCancel(root)
	} else {
		socket, id, err := discover(ctx, endpoint)
		if b.id = id; err == nil {
			b.ctx, b.close, err = dial(ctx, socket)
		}
		if err != nil {
			return nil, unreachable(endpoint, err)
		}
	}
	b.conn = chromedp.FromContext(b.ctx).Browser
	return b, nil
}

// dial opens a DevTools socket, and returns the context that lives as long as it does. ctx bounds the attempt only.
func dial(ctx context.Context, socket string, options ...remote.Option) (context.Context, context.CancelFunc, error) {
	quiet := func(string, ...any) {}
	allocator, release := remote.NewAllocator(context.Background(), socket, append(options, remote.NoModifyURL)...)
	root, _ := chromedp.NewContext(allocator, chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet)) // ends with its allocator
	stop := context.AfterFunc(ctx, release)
	defer stop()
	// Unlike every other first call, this one connects without opening a tab.
	if _, err := chromedp.Targets(root); err != nil {
		release()
		return nil, nil, err
	}
	return root, release, nil
}

// ID is the browser's own id. It is the same under every spelling of the endpoint, and new after a restart.
func (b *Browser) ID() string { return b.id }

// Lost reports whether the connection has ended.
func (b *Browser) Lost() bool { return b.ctx.Err() != nil }

// Close drops the connection and leaves every tab as it is.
func (b *Browser) Close() {
	go b.close() // it waits for replies that a dead peer never sends
}

// Fence says for whom a connection acts. A page obeys only the highest token of a ledger.
type Fence struct {
	Ledger string `json:"ledger"`
	Lane   string `json:"lane"`
	Token  int64  `json:"token"`
}

// SetFence makes every later look raise the fence, and every action depend on it. Without a fence a
// connection can only read.
func (b *Browser) SetFence(fence Fence) { b.fence = &fence }

// Leave tells the page that this ledger's worker has gone, so that another ledger's need not wait.
func (b *Browser) Leave(ctx context.Context) {
	for _, tab := range b.tabs {
		_ = tab.act(ctx, "leave", nil, nil) // otherwise the page finds out by itself
	}
}

// TabInfo describes a tab without attaching to it.
type TabInfo struct {
	ID, URL, Title string
	Route          site.Route
}

// Tabs lists the browser's tabs.
func (b *Browser) Tabs(ctx context.Context) ([]TabInfo, error) {
	targets, err := command(ctx, b, target.GetTargets, target.GetTargetsParams{})
	if err != nil {
		return nil, err
	}
	var tabs []TabInfo
	for _, info := range targets.TargetInfos {
		if info.Type == "page" && info.Subtype == "" {
			tabs = append(tabs, TabInfo{string(info.TargetID), info.URL, info.Title, b.profile.Route(info.URL)})
		}
	}
	for id, tab := range b.tabs {
		if !slices.ContainsFunc(tabs, func(info TabInfo) bool { return info.ID == id }) {
			tab.detach()
		}
	}
	return tabs, nil
}

// OpenTab opens a blank tab behind the others and attaches to it. If beside is not nil the new tab shares
// its window's profile, and so its sign-in.
func (b *Browser) OpenTab(ctx context.Context, beside *Tab) (*Tab, error) {
	params := target.CreateTargetParams{URL: "about:blank", Background: new(true)}
	if beside != nil {
		info, err := command(ctx, b, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: target.ID(beside.id)})
		if err != nil {
			return nil, err
		}
		if info.TargetInfo == nil {
			return nil, fmt.Errorf("%w: the browser does not describe the tab", ErrChanged)
		}
		params.BrowserContextID = info.TargetInfo.BrowserContextID
	}
	created, err := command(ctx, b, target.CreateTarget, params)
	if err != nil && beside != nil && !b.Lost() {
		return b.openFrom(ctx, beside)
	}
	if err != nil {
		return nil, err
	}
	return b.Attach(ctx, string(created.TargetID))
}

// openFrom has the page open the tab. DevTools cannot create one in a private window.
func (b *Browser) openFrom(ctx context.Context, beside *Tab) (*Tab, error) {
	address := "about:blank#cbq-" + time.Now().Format("150405.000000")
	if err := beside.call(ctx, "openTab", map[string]any{"url": address}, nil); err != nil {
		return nil, err
	}
	if _, err := command(ctx, b, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true}); err != nil {
		return nil, err
	}
	changes, stop := b.conn.Subscribe(target.TargetInfoChanged.Method)
	defer stop()
	limit := time.After(replyLimit)
	for {
		tabs, err := b.Tabs(ctx)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(tabs, func(info TabInfo) bool { return info.URL == address }); i >= 0 {
			return b.Attach(ctx, tabs[i].ID)
		}
		select {
		case <-changes:
		case <-limit:
			return nil, troublef(tasks.CodePageLoadFailed, "The browser would not open a second tab.")
		}
	}
}

// CloseTab closes a tab. It is for tabs that cbq opened, and no other.
func (b *Browser) CloseTab(ctx context.Context, id string) {
	if tab := b.tabs[id]; tab != nil {
		tab.detach()
	}
	_, _ = command(ctx, b, target.CloseTarget, target.CloseTargetParams{TargetID: target.ID(id)}) // it may be closed already
}

// command asks the browser itself. Silence means that the connection is dead, so it is dropped.
func command[P, R any](ctx context.Context, b *Browser, c cdp.Command[P, R], params P) (R, error) {
	limited, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	result, err := cdp.Call(limited, b.conn, c, params)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case limited.Err() != nil, errors.Is(err, context.Canceled):
		b.Close()
		<-b.ctx.Done()
	}
	return result, fmt.Errorf("%w: %s: %v", ErrChanged, c.Method, err) //nolint:errorlint // a lost connection must not pass for a cancelled caller
}

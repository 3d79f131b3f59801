package browser

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"cbq/browser/site"
	"cbq/tasks"
)

const (
	// binding is the function by which the page says that it has changed. js/core.js calls it.
	binding = "cbqChanged"
	// attachLimit is how long a tab may take over its first commands.
	attachLimit = 5 * time.Second
)

// Tab is one attached tab.
type Tab struct {
	browser *Browser
	id      string
	session *chromedp.Target
	ctx     context.Context // lives as long as the attachment
	cancel  context.CancelFunc
	changed chan struct{}
	stream  streamTap
	records recordTap
	uploads uploadTap
	writing writing

	script    runtime.RemoteObjectID // cbq's script in the present document
	scriptFor int64                  // the value of documents when it was installed
	documents atomic.Int64           // how often the tab has changed its document
	crashed   atomic.Bool
	away      atomic.Bool // it shows another site
	dialog    atomic.Bool // a JavaScript dialog is open, and the page is stopped until it is answered
	drawing   bool
}

// Attach attaches to a tab, or returns the attachment that it has.
func (b *Browser) Attach(ctx context.Context, id string) (*Tab, error) {
	t := b.tabs[id]
	if t == nil || t.away.Load() && t.ctx.Err() != nil {
		t = &Tab{browser: b, id: id, changed: make(chan struct{}, 1)}
		t.stream = streamTap{tab: t, pieces: make(chan struct{}, 1), ended: make(chan struct{}, 1)}
		if err := t.attach(ctx); err != nil {
			if _, silent := errors.AsType[*Trouble](err); silent && b.showOnce(ctx, id) {
				return b.Attach(ctx, id)
			}
			return nil, err
		}
		delete(b.shown, id)
		b.tabs[id] = t
	}
	if b.fence != nil && !t.drawing {
		// A page behind another tab counts as hidden and draws nothing. This takes no focus from the person.
		if _, err := send(ctx, t, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
			return nil, err
		}
		if err := t.ensureSize(ctx); err != nil {
			return nil, err
		}
		t.drawing = true
	}
	return t, nil
}

func (t *Tab) attach(ctx context.Context) error {
	lifetime, cancel := context.WithCancel(t.browser.ctx)
	attached := make(chan struct{})
	t.ctx, _ = chromedp.NewContext(lifetime, // ends with lifetime
		chromedp.WithTargetID(target.ID(t.id)), chromedp.WithDetachOnCancel(), chromedp.WithListener(holdNodeEvents(attached, t.hear)))
	t.cancel = cancel
	context.AfterFunc(lifetime, t.signal)

	limited, release := context.WithTimeout(ctx, attachLimit)
	defer release()
	stop := context.AfterFunc(limited, cancel)
	if t.browser.fence != nil {
		go t.reviveWhileAttaching(limited)
	}
	err := chromedp.Do(t.ctx, chromedp.Func(func(ctx context.Context, session *chromedp.Target) error {
		close(attached)
		t.session = session
		// chromedp turns these on for its own queries. They report every change of the page.
		_, errCSS := cdp.Call(ctx, session, css.Disable, cdp.Empty{})
		_, errDOM := cdp.Call(ctx, session, dom.Disable, cdp.Empty{})
		_, errBinding := cdp.Call(ctx, session, runtime.AddBinding, runtime.AddBindingParams{Name: binding})
		return errors.Join(errCSS, errDOM, errBinding)
	}))
	if stop() && err == nil {
		detached, _ := chromedp.Detached(t.ctx) // it fails only without a target
		go func() {
			select {
			case <-detached:
				cancel()
			case <-lifetime.Done():
			}
		}()
		return nil
	}
	cancel()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.Err() != nil:
		return t.silent(ctx)
	}
	return fmt.Errorf("%w: attach: %v", ErrChanged, err) //nolint:errorlint // a lost connection must not pass for a cancelled caller
}

// holdNodeEvents keeps events about the page's nodes back until the tab is attached. chromedp fills its map of nodes
// meanwhile, and reads that without a lock at each such event, which can end the process. The wait is bounded, since
// replies queue up behind it.
func holdNodeEvents(attached <-chan struct{}, hear func(any)) func(any) {
	await := sync.OnceFunc(func() {
		select {
		case <-attached:
		case <-time.After(time.Second):
		}
	})
	return func(event any) {
		if name := reflect.TypeOf(event).String(); strings.HasPrefix(name, "*dom.") && name != "*dom.EventDocumentUpdated" {
			await()
		}
		hear(event)
	}
}

func (t *Tab) detach() {
	t.cancel()
	delete(t.browser.tabs, t.id)
}

// hear runs on the connection's reading goroutine, so it must neither block nor send a command.
func (t *Tab) hear(event any) {
	defer t.detachOnPanic()
	switch e := event.(type) {
	case *runtime.EventExecutionContextsCleared:
		t.documents.Add(1)
	case *page.EventFrameNavigated:
		if e.Frame.ParentID != "" {
			return
		}
		t.stream.pageWent()
		t.records.forget()
		t.leaveIfAway(t.browser.profile.Route(e.Frame.URL).Place == site.Away)
		t.crashed.Store(false)
		t.documents.Add(1)
	case *inspector.EventTargetCrashed:
		t.stream.pageWent()
		t.crashed.Store(true)
	case *inspector.EventTargetReloadedAfterCrash:
		t.crashed.Store(false)
	case *page.EventJavascriptDialogOpening:
		t.dialog.Store(true)
	case *page.EventJavascriptDialogClosed:
		t.dialog.Store(false)
	case *runtime.EventBindingCalled, *page.EventNavigatedWithinDocument:
	default:
		if t.stream.hear(event); !t.records.hear(t.browser.profile, event) && !t.uploads.hear(t.browser.profile, event) {
			return
		}
	}
	t.signal()
}

// detachOnPanic is deferred wherever the tab's traffic is read outside its caller's goroutine. What was heard can no
// longer be trusted, so the caller finds the attachment gone, and starts again from the page.
func (t *Tab) detachOnPanic() {
	if recover() != nil {
		t.cancel()
	}
}

func (t *Tab) signal() { notify(t.changed) }

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ID is the browser's id for the tab.
func (t *Tab) ID() string { return t.id }

// Changed receives when the page, its address or its response stream may differ from the last look.
func (t *Tab) Changed() <-chan struct{} { return t.changed }

// send gives the tab one command, and waits for as long as the tab may be merely busy.
func send[P, R any](ctx context.Context, t *Tab, c cdp.Command[P, R], params P) (R, error) {
	type reply struct {
		result R
		err    error
	}
	limited, cancel := context.WithTimeout(ctx, t.browser.profile.Timing.Load)
	defer cancel()
	replies := make(chan reply, 1)
	go func() {
		result, err := cdp.Call(limited, t.session, c, params)
		replies <- reply{result, err}
	}()

	var none R
	check := time.NewTicker(time.Second)
	defer check.Stop()
	for {
		select {
		case r := <-replies:
			switch {
			case r.err == nil:
				return r.result, nil
			case ctx.Err() != nil:
				return none, context.Cause(ctx)
			case limited.Err() != nil:
				return none, t.silent(ctx)
			}
			return none, fmt.Errorf("%w: %s: %v", ErrChanged, c.Method, r.err) //nolint:errorlint // as in attach
		case <-t.ctx.Done():
			t.detach()
			return none, fmt.Errorf("%w: the tab has gone", ErrChanged)
		case <-check.C:
			t.rouse(ctx, t.session)
			if t.crashed.Load() && c.Method != page.Navigate.Method {
				return none, fmt.Errorf("%w: the tab crashed", ErrChanged)
			}
			if err := t.silent(ctx); t.dialog.Load() || errors.Is(err, ErrChanged) {
				return none, err
			}
		}
	}
}

// silent tells a tab that does not answer from a connection that does not.
func (t *Tab) silent(ctx context.Context) error {
	if _, err := command(ctx, t.browser, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: target.ID(t.id)}); err != nil {
		return err
	}
	return troublef(tasks.CodePageUnresponsive, "The tab does not respond. If it shows a message box, answer it; otherwise reload or close the tab. The job then goes on by itself.")
}

// Screenshot returns a PNG of what the tab shows.
func (t *Tab) Screenshot(ctx context.Context) ([]byte, error) {
	shot, err := send(ctx, t, page.CaptureScreenshot, page.CaptureScreenshotParams{OptimizeForSpeed: new(true)})
	return shot.Data, err
}

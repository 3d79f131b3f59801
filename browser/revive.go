package browser

import (
	"context"
	"encoding/json"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// To save memory a browser freezes a hidden tab, which stops its tasks, or discards it, which ends its
// renderer as a crash does. Either stays listed. Only a connection with a fence revives one.

// reviveInterval is how long a new attachment may be silent before each attempt to revive its tab.
const reviveInterval = 500 * time.Millisecond

// rouse thaws a tab that is silent, and has the browser say so if the tab has no renderer. The browser's own
// process answers both commands.
func (t *Tab) rouse(ctx context.Context, session *chromedp.Target) {
	if t.browser.fence == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reviveInterval)
	defer cancel()
	// If they fail, the command that met the silence times out.
	_, _ = cdp.Call(ctx, session, inspector.Enable, cdp.Empty{})
	_, _ = cdp.Call(ctx, session, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: page.SetWebLifecycleStateStateActive})
}

// reviveWhileAttaching rouses a tab until ctx ends, and reloads it if it has no renderer.
func (t *Tab) reviveWhileAttaching(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(reviveInterval):
		}
		if _, err := chromedp.Detached(t.ctx); err != nil {
			continue // there is no session yet
		}
		session := chromedp.FromContext(t.ctx).Target
		if t.rouse(ctx, session); t.crashed.Load() {
			_, _ = cdp.Call(ctx, session, page.Reload, page.ReloadParams{}) // if not, the attachment times out
			return
		}
	}
}

// ensureSize shows a tab that has taken a discarded one's place. Until then it has no size, and draws nothing.
func (t *Tab) ensureSize(ctx context.Context) error {
	layout, err := send(ctx, t, page.GetLayoutMetrics, cdp.Empty{})
	if err != nil || layout.CSSLayoutViewport != nil && layout.CSSLayoutViewport.ClientWidth > 0 {
		return err
	}
	return t.browser.show(ctx, target.ID(t.id))
}

// showOnce shows a tab that nothing else has revived. It reports false if that has been tried since the tab
// last answered.
func (b *Browser) showOnce(ctx context.Context, id string) bool {
	if b.fence == nil || b.shown[id] {
		return false
	}
	b.shown[id] = true
	return b.show(ctx, target.ID(id)) == nil
}

// show brings a tab to the front, which wakes it as it would for a person, and then puts back the tab
// that was there, if the browser tells which that was.
func (b *Browser) show(ctx context.Context, id target.ID) error {
	front := b.frontTab(ctx, id)
	_, err := command(ctx, b, target.ActivateTarget, target.ActivateTargetParams{TargetID: id})
	if err == nil && front != "" {
		_, _ = command(ctx, b, target.ActivateTarget, target.ActivateTargetParams{TargetID: front}) // it may have been closed
	}
	return err
}

// frontTab finds the tab that is in front in another's window, or returns "".
func (b *Browser) frontTab(ctx context.Context, beside target.ID) target.ID {
	window := func(id target.ID) cdpbrowser.WindowID {
		found, _ := command(ctx, b, cdpbrowser.GetWindowForTarget, cdpbrowser.GetWindowForTargetParams{TargetID: id})
		return found.WindowID
	}
	tabs, _ := command(ctx, b, target.GetTargets, target.GetTargetsParams{Filter: target.Filter{{Type: "tab"}}})
	for _, info := range tabs.TargetInfos {
		var strip struct{ TabActive bool }
		if json.Unmarshal(info.EmbedderData, &strip) == nil && strip.TabActive && window(info.TargetID) == window(beside) {
			return info.TargetID
		}
	}
	return ""
}

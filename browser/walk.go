package browser

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cbq/browser/site"
)

const (
	// Distances in screens.
	toTheEnd    = 1e5
	firstStride = 0.5
	leastStride = 1.0 / 16
	// redrawLimit is how long a page gets to mount turns after it has heard of a scroll. It doubles each
	// time a walk overshoots, which may mean that the page is slower than that.
	redrawLimit = 25 * time.Millisecond
	unfoldLimit = 3 * time.Second
)

// Walk says how to read a thread from its end towards its start.
type Walk struct {
	// Full unfolds the prompts and reads the answers' HTML.
	Full bool
	// Until ends the walk early, with this exchange still mounted.
	Until func(*Exchange) bool
	// Pause waits for the tab to change, for at most limit.
	Pause func(limit time.Duration) error
}

// WalkBack scrolls through the conversation that a view shows, and returns that view with all the exchanges
// that it passed, with their text. They follow each other with no gap. Whole says that they start with
// the thread's first.
func (t *Tab) WalkBack(ctx context.Context, from *Snapshot, walk Walk) (*Snapshot, error) {
	w := &walker{Walk: walk, tab: t, view: *from, timing: t.browser.profile.Timing, grace: redrawLimit, unfold: unfoldLimit}
	w.view.Exchanges, w.view.Whole = nil, false
	w.advanced()
	if err := w.toEnd(ctx); err != nil {
		return nil, err
	}
	for done := false; !done && time.Since(w.since) < w.timing.Load; {
		seen, err := w.read(ctx)
		switch {
		case err != nil:
		case seen.ScrollPending, len(w.view.Exchanges) == 0 && len(seen.Exchanges) == 0:
			err = w.Pause(w.timing.Load)
		case len(seen.Exchanges) > 0:
			done, err = w.take(ctx, seen.Exchanges)
		default:
			done, err = w.seek(ctx, seen)
		}
		if err != nil {
			return nil, err
		}
	}
	if !w.view.Shows(from.Route.ID) {
		return nil, fmt.Errorf("%w: it shows turns of another conversation", ErrChanged)
	}
	return &w.view, nil
}

// ScrollToEnd brings the thread's newest turn into view.
func (t *Tab) ScrollToEnd(ctx context.Context) (moved bool, err error) {
	err = t.act(ctx, "scrollThread", map[string]any{"screens": toTheEnd}, &moved)
	return moved, err
}

type walker struct {
	Walk
	tab    *Tab
	view   Snapshot
	timing site.Timing

	grace, unfold time.Duration

	// The search for the exchange before the oldest that has been read.
	since    time.Time
	stride   float64
	overshot bool
	nudged   bool
	idle     time.Time // since when the page has shown nothing new at this position
	folded   time.Time // since when it has been asked to unfold
}

// window is what the page has mounted around the oldest exchange that has been read.
type window struct {
	URL, Document string
	Exchanges     []Exchange // those before it
	Anchored      bool       // it is mounted itself
	Mounted       []Turn     // otherwise, those that are
	More          bool       // the page keeps a place for earlier turns, or is loading them
	Scrolls       bool
	ScrollPending bool
}

func (w *walker) advanced() {
	w.since, w.stride, w.overshot, w.idle, w.folded = time.Now(), firstStride, false, time.Time{}, time.Time{}
	w.nudged = false
}

func (w *walker) anchor() map[string]any {
	if len(w.view.Exchanges) == 0 {
		return nil
	}
	return map[string]any{"turn": w.view.Exchanges[0].Turn, "signature": w.view.Exchanges[0].Signature}
}

func (w *walker) read(ctx context.Context) (seen window, err error) {
	err = w.tab.act(ctx, "readEarlier", map[string]any{"anchor": w.anchor(), "full": w.Full}, &seen)
	if err == nil && (seen.Document != w.view.Document || w.tab.browser.profile.Route(seen.URL) != w.view.Route) {
		err = fmt.Errorf("%w: the tab left the conversation", ErrChanged)
	}
	return seen, err
}

// toEnd scrolls until the end stays put: turns change their height as they are mounted.
func (w *walker) toEnd(ctx context.Context) error {
	for time.Since(w.since) < w.timing.Load {
		if moved, err := w.tab.ScrollToEnd(ctx); err != nil || !moved {
			return err
		}
		for began := time.Now(); time.Since(began) < 10*redrawLimit; {
			if err := w.Pause(redrawLimit); err != nil {
				return err
			}
		}
	}
	return nil
}

// take adds earlier exchanges once they are unfolded, and scrolls on.
func (w *walker) take(ctx context.Context, earlier []Exchange) (done bool, err error) {
	if w.Full && slices.ContainsFunc(earlier, func(ex Exchange) bool { return ex.Folded }) {
		if left := w.unfold - waited(&w.folded); left > 0 {
			return false, w.Pause(left)
		}
		w.unfold = redrawLimit // this page does not unfold
	}
	w.view.Exchanges = append(earlier, w.view.Exchanges...)
	w.view.Whole = w.tab.browser.profile.Page.Thread.Whole
	w.advanced()
	if w.view.Whole || slices.ContainsFunc(earlier, func(ex Exchange) bool { return w.Until(&ex) }) {
		return true, nil
	}
	return false, w.tab.act(ctx, "scrollThread", map[string]any{"anchor": w.anchor(), "screens": 0}, nil)
}

// seek looks for the position at which the oldest exchange that has been read is mounted together with the
// one before it. It strides further each time until it overshoots, and then homes in.
func (w *walker) seek(ctx context.Context, seen window) (done bool, err error) {
	idle := waited(&w.idle)
	if idle < w.grace {
		return false, w.Pause(w.grace - idle)
	}
	screens := -w.stride
	switch {
	case !seen.Anchored && !slices.ContainsFunc(seen.Mounted, func(turn Turn) bool { return w.view.Index(turn) >= 0 }):
		w.stride, w.overshot, w.grace = max(w.stride/2, leastStride), true, min(2*w.grace, 8*redrawLimit)
		screens = w.stride
	case !w.overshot:
		w.stride = min(2*w.stride, 8)
	}
	var moved bool
	if err := w.tab.act(ctx, "scrollThread", map[string]any{"screens": screens}, &moved); err != nil {
		return false, err
	}
	switch {
	case moved:
		w.idle = time.Time{}
		return false, nil
	case !seen.Anchored || seen.More:
		w.idle = time.Now().Add(-w.grace)
		return false, w.Pause(w.timing.Load)
	case seen.Scrolls && !w.nudged: // a page loads older turns as the top is reached, and may have missed that
		w.nudged, w.idle = true, time.Time{}
		return false, w.tab.act(ctx, "scrollThread", map[string]any{"screens": leastStride}, nil)
	case seen.Scrolls && idle < w.timing.Steady:
		return false, w.Pause(w.timing.Steady - idle) // older turns may be on their way, with no sign of it
	}
	w.view.Whole = true
	return true, nil
}

// waited starts a clock that is not running, and reads it.
func waited(since *time.Time) time.Duration {
	if since.IsZero() {
		*since = time.Now()
	}
	return time.Since(*since)
}

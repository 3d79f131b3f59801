package browser

import (
	"context"
	"time"
)

// recheck is how often to look for what changes no markup, such as an image that has loaded.
const recheck = 50 * time.Millisecond

// until calls try at each change of the page, until it is done or limit has passed.
func (t *Tab) until(ctx context.Context, limit time.Duration, try func() (done bool, err error)) error {
	for began := time.Now(); ; {
		if done, err := try(); done || err != nil || time.Since(began) > limit {
			return err
		}
		select {
		case <-t.changed:
		case <-time.After(recheck):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// readUntil calls a reading entry point each time the page changes, until done says so or the site's time for
// a control has passed. It returns the last reading, and whether that is the one that was waited for.
func readUntil[T any](ctx context.Context, t *Tab, name string, args map[string]any, done func(T) bool) (reading T, ok bool, err error) {
	err = t.until(ctx, t.browser.profile.Timing.Ready, func() (bool, error) {
		reading = *new(T)
		err := t.act(ctx, name, args, &reading)
		ok = err == nil && done(reading)
		return ok, err
	})
	return reading, ok, err
}

// CloseMenus closes any open menu, and returns once the page takes clicks again.
func (t *Tab) CloseMenus(ctx context.Context) error {
	_, _, err := readUntil(ctx, t, "closeMenu", nil, func(closed bool) bool { return closed })
	return err // a menu that stays is a blocker to the next look
}

// Package awake keeps the machine from going to sleep. The screen may still go dark and lock.
package awake

import "context"

// Hold keeps the machine awake until ctx ends, and then returns nil. It returns early, with the cause, if
// the system refuses or takes the hold away. No hold outlives this process, however that ends.
func Hold(ctx context.Context) error {
	if err := hold(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

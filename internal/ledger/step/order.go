package step

import (
	"cmp"
	"iter"
	"sync"
	"sync/atomic"
)

// ahead is how many steps of a long run are under way at once.
const ahead = 3

// InOrder calls take for each group, several at once, so that a step is decided while Redis takes the one before.
// before returns once all earlier calls have, with the first error; take must wait for it before it commits.
func InOrder[G any](groups iter.Seq[G], take func(group G, before func() error) error) error {
	turns := make(chan struct{}, ahead)
	last, stopped := func() error { return nil }, new(atomic.Bool)
	for group := range groups {
		before, done := last, make(chan error, 1)
		last = sync.OnceValue(func() error { return <-done })
		turns <- struct{}{}
		go func() {
			defer func() { <-turns }()
			err := take(group, before)
			err = cmp.Or(before(), err)
			stopped.Store(err != nil)
			done <- err
		}()
		if stopped.Load() {
			break
		}
	}
	return last()
}

package step

import (
	"cmp"
	"iter"
	"sync"
)

// Ahead is how many steps of a long run are under way at once.
const Ahead = 3

// InOrder calls take for each group, several at once, so that a step is decided while Redis takes the one before.
// before returns once all earlier calls have, with the first error; take must wait for it before it commits.
func InOrder[G any](groups iter.Seq[G], take func(group G, before func() error) error) error {
	var ends []func() error // of the calls under way
	before := func() error { return nil }
	for group := range groups {
		if len(ends) == Ahead {
			if ends[0]() != nil {
				break
			}
			ends = ends[1:]
		}
		done := make(chan error, 1)
		go func(before func() error) {
			err := take(group, before)
			done <- cmp.Or(before(), err)
		}(before)
		before = sync.OnceValue(func() error { return <-done })
		ends = append(ends, before)
	}
	return before()
}

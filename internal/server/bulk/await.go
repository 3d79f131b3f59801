package bulk

import (
	"context"
	"time"

	"cbq/internal/ledger/inspect"
)

// lookGap spaces out the looks at a busy ledger.
const lookGap = 100 * time.Millisecond

// Await says how a batch stands once it has finished, or when the time is up.
func Await(ctx context.Context, view inspect.View, name string, limit time.Duration) (*inspect.BatchProgress, error) {
	watching, stop := context.WithTimeout(ctx, limit)
	defer stop()
	var changed <-chan struct{}
	for {
		progress, err := view.BatchProgress(ctx, name)
		if err != nil || progress.Finished || watching.Err() != nil {
			return progress, err
		}
		if changed == nil {
			changed = view.WatchAll(watching)
		}
		select {
		case <-changed:
			time.Sleep(lookGap)
		case <-watching.Done():
		}
	}
}

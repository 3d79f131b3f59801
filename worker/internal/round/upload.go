package round

import (
	"context"
	"math"
	"time"

	"cbq/browser"
)

// uploadRest is how long a page may take to act on the response that ends an upload.
const uploadRest = 200 * time.Millisecond

// uploadWatch gathers proof that the uploads of some files have ended. A chip with no busy mark is none: the mark can
// come late, and Send looks ready meanwhile.
type uploadWatch struct {
	files     int
	markDueAt time.Time    // by when a mark would have shown
	marked    map[int]bool // the chips that have shown one
}

// left returns how long it will be until there is proof, if nothing changes.
func (w *uploadWatch) left(view *browser.Snapshot, requests browser.Uploads) time.Duration {
	for at, chip := range view.Chips {
		if chip.Uploading {
			w.marked[at] = true
		}
	}
	switch {
	case uploading(view) != "":
		return math.MaxInt64
	case len(w.marked) == w.files:
		return 0
	case requests.Open > 0:
		return math.MaxInt64
	case requests.Ended >= w.files:
		return time.Until(requests.MovedAt.Add(uploadRest))
	}
	return max(time.Until(w.markDueAt), time.Until(requests.MovedAt.Add(uploadRest)))
}

// awaitUploadProof waits, from the latest look on, until the uploads of so many chips have ended, or something has come between.
func (r *Round) awaitUploadProof(ctx context.Context, chips int) (view *browser.Snapshot, ended bool, err error) {
	w := uploadWatch{files: chips, markDueAt: time.Now().Add(r.Timing.UploadMark), marked: map[int]bool{}}
	view = r.Tabs.Snapshot
	for deadline := time.Now().Add(r.Timing.Upload); ; {
		left := w.left(view, r.Tabs.Active.Uploads())
		if left <= 0 || len(view.Chips) != chips || view.Blocker != nil || time.Now().After(deadline) {
			return view, left <= 0, nil
		}
		if err = r.Pause(ctx, min(left, time.Until(deadline)), r.Tabs.Active.Changed()); err == nil {
			view, err = r.Tabs.Look(ctx, draftQuery)
		}
		if err != nil {
			return nil, false, err
		}
	}
}

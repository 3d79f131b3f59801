package pagetask

import (
	"context"
	"slices"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
	"cbq/worker/internal/tab"
)

const (
	// maxSearchResults ends a search whose list never stops growing.
	maxSearchResults = 5000
	// The bottom is confirmed by this many probes in a row that find nothing new.
	bottomConfirmations = 2
	// maxProbes is how many are tried at one bottom.
	maxProbes = 4
	// searchRest spaces out the looks for what changes no markup, such as a frame that was drawn.
	searchRest = 50 * time.Millisecond
)

// search is one search, with the dialog as it was last seen.
type search struct {
	tasks.SearchReport
	r    *run.Run
	list *browser.SearchView
	rows []browser.SearchRow // one for each result
	seen map[string]bool
}

// Search searches the conversations. While the lane's tab is in use it does so in a tab of cbq's own.
func Search(ctx context.Context, r *run.Run, args tasks.SearchArgs) (*tasks.SearchReport, error) {
	head, err := r.Ledger.Unsettled(ctx, r.Lane)
	switch {
	case err != nil:
	case r.Busy != nil && r.Busy.Tabs.Active != nil:
		r.Tabs.Active, head = r.Busy.Tabs.Active, r.Busy.Job
	case head != nil:
		err = r.Tabs.Use(ctx, head.Attempt.Tab, "")
	default:
		err = r.Tabs.Use(ctx, "", "")
	}
	if err != nil {
		return nil, err
	}
	q := browser.Query{Tail: 1}
	view, err := r.Tabs.Await(ctx, q, r.Timing.Load, (*browser.Snapshot).Drawn)
	if err == nil && view.Route.Place == site.Blank && head == nil {
		view, err = r.Tabs.Load(ctx, q, "", "")
	}
	s := &search{SearchReport: tasks.SearchReport{Query: args.Query, Results: []tasks.SearchResult{}}, r: r, seen: map[string]bool{}}
	do := func() error { return s.run(ctx, args) }
	switch {
	case err != nil:
		return nil, err
	case view.Route.Place == site.SignIn:
		return nil, tab.ErrSignIn
	case head == nil && !view.Generating:
		return &s.SearchReport, do()
	case view.Blocker != nil:
		return nil, searchBlocked(view.Blocker) // another tab would only sidestep it
	case args.Open == "":
		return &s.SearchReport, inScratchTab(ctx, r, do)
	case head != nil:
		return nil, hold.LaneBusy(head)
	}
	return nil, hold.New(tasks.CodeTabBusy, "The app is writing an answer in the tab, which opening a result would leave. Nothing was touched.")
}

func searchBlocked(b *browser.Blocker) error {
	return hold.New(b.Code, "The page shows %s, and a search closes no dialog. Deal with it in the browser, or try: cbq page dismiss-blocker", b.What)
}

func (s *search) run(ctx context.Context, args tasks.SearchArgs) error {
	defer func() {
		// Whatever ends the search, its dialog must not stay over the composer. If this fails, the next job closes it.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), tab.CloseLimit)
		defer cancel()
		_ = s.close(limited)
	}()
	if err := s.enter(ctx); err != nil {
		return err
	}
	if s.list.Empty {
		s.Phase, s.Complete = "no_results", true
	} else if err := s.loadMore(ctx, args.Scrolls); err != nil {
		return err
	}
	if args.Open == "" {
		return nil
	}
	result, err := pickResult(s.Results, args.Open)
	if err != nil {
		return err
	}
	return s.open(ctx, result)
}

// await reads the dialog until done says so, and reports whether it did within limit.
func (s *search) await(ctx context.Context, limit time.Duration, done func(waited time.Duration) bool) (ok bool, err error) {
	for began := time.Now(); ; {
		if s.list, err = s.r.Tabs.Active.ReadSearch(ctx); err != nil {
			return false, err
		}
		if ok = done(time.Since(began)); ok || time.Since(began) > limit {
			return ok, nil
		}
		if err := s.r.Pause(ctx, searchRest, s.r.Tabs.Active.Changed()); err != nil {
			return false, err
		}
	}
}

func (s *search) close(ctx context.Context) error {
	err := s.r.Tabs.Active.CloseSearch(ctx)
	if err == nil {
		_, err = s.await(ctx, tab.CloseLimit, func(time.Duration) bool { return !s.list.Open })
	}
	return err
}

// enter opens the dialog afresh, and waits for the first results of the query.
func (s *search) enter(ctx context.Context) error {
	r := s.r
	if err := s.close(ctx); err != nil {
		return err
	}
	view, err := r.Tabs.Look(ctx, browser.Query{Tail: 1})
	if err != nil {
		return err
	}
	if view.Blocker != nil {
		return searchBlocked(view.Blocker)
	}
	if err := r.Tabs.Active.OpenSearch(ctx); err != nil {
		return err
	}
	// The dialog opens on recent chats. If they came after the query, they would pass for its results.
	_, err = s.await(ctx, r.Timing.Ready, func(waited time.Duration) bool {
		return s.list.Open && !s.list.Loading && (len(s.list.Rows) > 0 || waited > r.Timing.Steady/2)
	})
	if err == nil {
		err = r.Tabs.Active.EnterSearch(ctx, s.Query)
	}
	if err != nil {
		return err
	}
	// A page need not redraw a list that comes out the same.
	ok, err := s.await(ctx, r.Timing.Load, func(waited time.Duration) bool {
		return !s.list.Open || !s.list.Loading && (s.list.Empty || len(s.list.Rows) > 0) && (!s.list.Stale || waited > r.Timing.Ready)
	})
	switch {
	case err != nil:
		return err
	case !ok && s.list.Loading:
		return hold.New(tasks.CodePageLoadFailed, "The app was still searching after %s.", r.Timing.Load)
	case !ok:
		return hold.New(tasks.CodePageNotRecognised, "The search dialog shows neither results nor a notice of none that the site profile knows (page.search).")
	}
	return s.take()
}

// take adds the rows that are new to the results.
func (s *search) take() error {
	if !s.list.Open || s.list.Query != s.Query {
		return hold.New(tasks.CodeTabBusy, "The search dialog was closed, or its query changed, in the middle of the search.")
	}
	for _, row := range s.list.Rows {
		if !s.seen[row.Key] {
			s.seen[row.Key] = true
			s.ResultCount++
			s.Results = append(s.Results, tasks.SearchResult{Index: s.ResultCount, Title: row.Title, Snippet: row.Snippet, ConversationID: row.ID, URL: row.URL})
			s.rows = append(s.rows, row)
		}
	}
	return nil
}

// loadMore scrolls at most budget times. The app may load more rows some time after its list has come to the
// bottom, so a bottom is probed, at no cost to the budget, until it is confirmed.
func (s *search) loadMore(ctx context.Context, budget int) error {
	s.Phase = "results"
	for probes, atBottom := 0, s.list.AtBottom; ; {
		switch {
		case s.BottomConfirmations == bottomConfirmations:
			s.Complete = true
			return nil
		case probes == maxProbes:
			s.BottomConfirmationTimedOut, s.HasMore = true, s.list.Loading
			return nil
		case !atBottom && s.Scrolls >= budget, s.ResultCount >= maxSearchResults:
			s.HasMore, s.Truncated = true, true
			return nil
		case atBottom:
			probes++
		default:
			s.Scrolls++
		}
		before := s.ResultCount
		quiet, err := s.scroll(ctx)
		switch {
		case err != nil:
			return err
		case s.ResultCount > before:
			probes, atBottom, s.BottomConfirmations = 0, s.list.AtBottom, 0
		case quiet && s.list.AtBottom:
			atBottom = true
			s.BottomConfirmations++
		default:
			atBottom, s.BottomConfirmations = true, 0
		}
	}
}

// scroll goes to the end of the list, and waits for new rows or for a quiet spell in which the page has drawn.
func (s *search) scroll(ctx context.Context) (settled bool, err error) {
	if err := s.r.Tabs.Active.ScrollSearch(ctx); err != nil {
		return false, err
	}
	var busyUntil time.Duration
	settled, err = s.await(ctx, s.r.Timing.Ready/2, func(waited time.Duration) bool {
		if s.list.Loading || !s.list.Drawn {
			busyUntil = waited
		}
		grown := slices.ContainsFunc(s.list.Rows, func(row browser.SearchRow) bool { return !s.seen[row.Key] })
		return !s.list.Open || grown || waited-busyUntil > s.r.Timing.Steady/4
	})
	if err != nil {
		return false, err
	}
	return settled, s.take()
}

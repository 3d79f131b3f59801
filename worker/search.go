package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"cbq/browser"
	"cbq/tasks"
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

type searchArgs struct {
	Query, Open string
	Scrolls     int
}

// searchReport is the result of "page search".
type searchReport struct {
	Query                      string         `json:"query"`
	Phase                      string         `json:"phase"`
	ResultCount                int            `json:"result_count"`
	Complete                   bool           `json:"complete"`
	HasMore                    bool           `json:"has_more"`
	Truncated                  bool           `json:"truncated"`
	Scrolls                    int            `json:"scrolls"`
	BottomConfirmations        int            `json:"bottom_confirmations"`
	BottomConfirmationTimedOut bool           `json:"bottom_confirmation_timed_out"`
	Results                    []searchResult `json:"results"`
	Opened                     *searchResult  `json:"opened"`
}

type searchResult struct {
	Index          int    `json:"index"`
	Title          string `json:"title"`
	Snippet        string `json:"snippet"`
	ConversationID string `json:"conversation_id"`
	URL            string `json:"url"`

	row browser.SearchRow
}

// search is one search, with the dialog as it was last seen.
type search struct {
	searchReport
	r    *run
	list *browser.SearchView
	seen map[string]bool
}

// pageSearch searches the conversations. While the lane's tab is in use it does so in a tab of cbq's own.
func (r *run) pageSearch(ctx context.Context, busy *run) (any, error) {
	args, err := arguments[searchArgs](r)
	if err != nil {
		return nil, err
	}
	head, err := r.unsettled(ctx)
	switch {
	case err != nil:
	case busy != nil && busy.page != nil:
		r.page, head = busy.page, busy.job
	case head != nil:
		err = r.useTab(ctx, head.Attempt.Tab, "")
	default:
		err = r.useTab(ctx, "", "")
	}
	if err != nil {
		return nil, err
	}
	q := browser.Query{Tail: 1}
	view, err := r.await(ctx, q, r.timing.Load, (*browser.View).Drawn)
	if err == nil && view.Route.Place == browser.Blank && head == nil {
		view, err = r.load(ctx, q, "", "")
	}
	s := &search{searchReport: searchReport{Query: args.Query, Results: []searchResult{}}, r: r, seen: map[string]bool{}}
	do := func() (any, error) { return &s.searchReport, s.run(ctx, args) }
	switch {
	case err != nil && !errors.Is(err, errOverdue):
		return nil, err
	case view.Route.Place == browser.SignIn:
		return nil, errSignIn
	case head == nil && !view.Generating:
		return do()
	case view.Blocker != nil:
		return nil, searchBlocked(view.Blocker) // another tab would only sidestep it
	case args.Open == "":
		return r.aside(ctx, busy, do)
	case head != nil:
		return nil, laneBusy(head)
	}
	return nil, holdf(tasks.CodeTabBusy, "The app is writing an answer in the tab, which opening a result would leave. Nothing was touched.")
}

func searchBlocked(b *browser.Blocker) error {
	return holdf(b.Code, "The page shows %s, and a search closes no dialog. Deal with it in the browser, or try: cbq page dismiss-blocker", b.What)
}

func (s *search) run(ctx context.Context, args searchArgs) error {
	defer func() {
		// Whatever ends the search, its dialog must not stay over the composer. If this fails, the next job closes it.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeLimit)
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
		if s.list, err = s.r.page.ReadSearch(ctx); err != nil {
			return false, err
		}
		if ok = done(time.Since(began)); ok || time.Since(began) > limit {
			return ok, nil
		}
		if err := s.r.pause(ctx, searchRest, s.r.page.Changed()); err != nil {
			return false, err
		}
	}
}

func (s *search) close(ctx context.Context) error {
	err := s.r.page.CloseSearch(ctx)
	if err == nil {
		_, err = s.await(ctx, closeLimit, func(time.Duration) bool { return !s.list.Open })
	}
	return err
}

// enter opens the dialog afresh, and waits for the first results of the query.
func (s *search) enter(ctx context.Context) error {
	r := s.r
	if err := s.close(ctx); err != nil {
		return err
	}
	view, err := r.look(ctx, browser.Query{Tail: 1})
	if err != nil {
		return err
	}
	if view.Blocker != nil {
		return searchBlocked(view.Blocker)
	}
	if err := r.page.OpenSearch(ctx); err != nil {
		return err
	}
	// The dialog opens on recent chats. If they came after the query, they would pass for its results.
	_, err = s.await(ctx, r.timing.Ready, func(waited time.Duration) bool {
		return s.list.Open && !s.list.Loading && (len(s.list.Rows) > 0 || waited > r.timing.Steady/2)
	})
	if err == nil {
		err = r.page.EnterSearch(ctx, s.Query)
	}
	if err != nil {
		return err
	}
	// A page need not redraw a list that comes out the same.
	ok, err := s.await(ctx, r.timing.Load, func(waited time.Duration) bool {
		return !s.list.Open || !s.list.Loading && (s.list.Empty || len(s.list.Rows) > 0) && (!s.list.Stale || waited > r.timing.Ready)
	})
	switch {
	case err != nil:
		return err
	case !ok && s.list.Loading:
		return holdf(tasks.CodePageLoadFailed, "The app was still searching after %s.", r.timing.Load)
	case !ok:
		return holdf(tasks.CodePageNotRecognised, "The search dialog shows neither results nor a notice of none that the site profile knows (page.search).")
	}
	return s.take()
}

// take adds the rows that are new to the results.
func (s *search) take() error {
	if !s.list.Open || s.list.Query != s.Query {
		return holdf(tasks.CodeTabBusy, "The search dialog was closed, or its query changed, in the middle of the search.")
	}
	for _, row := range s.list.Rows {
		if !s.seen[row.Key] {
			s.seen[row.Key] = true
			s.ResultCount++
			s.Results = append(s.Results, searchResult{s.ResultCount, row.Title, row.Snippet, row.ID, row.URL, row})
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
	if err := s.r.page.ScrollSearch(ctx); err != nil {
		return false, err
	}
	var busyUntil time.Duration
	settled, err = s.await(ctx, s.r.timing.Ready/2, func(waited time.Duration) bool {
		if s.list.Loading || !s.list.Drawn {
			busyUntil = waited
		}
		grown := slices.ContainsFunc(s.list.Rows, func(row browser.SearchRow) bool { return !s.seen[row.Key] })
		return !s.list.Open || grown || waited-busyUntil > s.r.timing.Steady/4
	})
	if err != nil {
		return false, err
	}
	return settled, s.take()
}

package pagetask

import (
	"context"
	"strconv"
	"strings"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// pickResult finds a result by its index, else by its whole title or id, else by a part of either.
func pickResult(results []tasks.SearchResult, want string) (*tasks.SearchResult, error) {
	if index, err := strconv.Atoi(want); err == nil && index >= 1 && index <= len(results) {
		return &results[index-1], nil
	} else if err == nil {
		return nil, hold.New(tasks.CodeSearchNoMatch, "There is no result %d among the %d that were loaded.", index, len(results))
	}
	within := func(text, part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	for _, matches := range []func(text, want string) bool{strings.EqualFold, within} {
		var found *tasks.SearchResult
		for i, result := range results {
			switch {
			case !matches(result.Title, want) && !matches(result.ConversationID, want):
			case found == nil:
				found = &results[i]
			case found.ConversationID != result.ConversationID || result.ConversationID == "":
				return nil, hold.New(tasks.CodeSearchAmbiguous, "%q matches both result %d (%q) and result %d (%q). Nothing was opened.", want, found.Index, found.Title, result.Index, result.Title)
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, hold.New(tasks.CodeSearchNoMatch, "None of the %d results that were loaded has %q in its title or id.", len(results), want)
}

// open clicks a result, and waits for its thread: the app changes the address first.
func (s *search) open(ctx context.Context, result *tasks.SearchResult) error {
	r, before := s.r, s.r.Tabs.Snapshot
	if err := r.Tabs.Active.OpenResult(ctx, s.rows[result.Index-1]); err != nil {
		return err
	}
	arrived := func(v *browser.Snapshot) bool {
		return v.Shows(v.Route.ID) && (v.Route.ID == result.ConversationID || result.ConversationID == "" && v.Route != before.Route)
	}
	view, err := r.Tabs.Await(ctx, browser.Query{Tail: 1}, r.Timing.Load, func(v *browser.Snapshot) bool {
		return arrived(v) && v.Last() != nil && (v.Route == before.Route || before.Last() == nil || !v.Last().Turn.Is(before.Last().Turn))
	})
	switch {
	case err != nil:
		return err
	case !arrived(view):
		return hold.New(tasks.CodeConversationNotFound, "The app would not open result %d (%q).", result.Index, result.Title)
	}
	result.ConversationID, result.URL = view.Route.ID, view.URL
	s.Phase, s.Opened = "opened", result
	return nil
}

package browser

import "context"

// SearchView is the search dialog at one instant.
type SearchView struct {
	Open     bool
	Query    string
	Stale    bool // the list is still the one from before the query
	Loading  bool
	Empty    bool // the dialog says that nothing was found
	Rows     []SearchRow
	AtBottom bool
	Drawn    bool // the page has drawn since the last scroll
}

// SearchRow is one result. ID, of its conversation, and URL are empty if the row gives neither.
type SearchRow struct {
	Key, ID, URL, Title, Snippet string
}

// OpenSearch clicks the control that opens the search dialog.
func (t *Tab) OpenSearch(ctx context.Context) error { return t.effect(ctx, "openSearch", nil) }

// EnterSearch puts a query into the dialog's field.
func (t *Tab) EnterSearch(ctx context.Context, query string) error {
	return t.effect(ctx, "enterSearch", map[string]any{"query": query})
}

// ReadSearch reads the dialog.
func (t *Tab) ReadSearch(ctx context.Context) (*SearchView, error) {
	var view SearchView
	if err := t.call(ctx, "readSearch", nil, &view); err != nil {
		return nil, err
	}
	profile := t.browser.profile
	for i := range view.Rows {
		row := &view.Rows[i]
		if row.URL == "" {
			row.URL = profile.Address(row.ID, "")
		}
		if row.ID = profile.Route(row.URL).ID; row.ID == "" {
			row.URL = ""
		}
	}
	return &view, nil
}

// ScrollSearch scrolls the results to their end.
func (t *Tab) ScrollSearch(ctx context.Context) error { return t.act(ctx, "scrollSearch", nil, nil) }

// OpenResult clicks a result.
func (t *Tab) OpenResult(ctx context.Context, row SearchRow) error {
	return t.effect(ctx, "openResult", map[string]any{"key": row.Key})
}

// CloseSearch closes the dialog if it is open.
func (t *Tab) CloseSearch(ctx context.Context) error { return t.effect(ctx, "closeSearch", nil) }

package browser

import "context"

// Survey is what a page shows whether or not the site profile fits it, to tell a profile that does not from a page
// that is not ready.
type Survey struct {
	Fields     int      // that a person could type several lines into
	ShowsWords bool     // outside those fields
	TextLength int      // of the whole page
	Unmatched  []string // the fields of page.thread that match nothing

	CodeBlocks, Tables int // in the reply to the newest prompt
}

// Survey looks at the page, and for some words in it. It changes nothing.
func (t *Tab) Survey(ctx context.Context, words string) (survey Survey, err error) {
	err = t.call(ctx, "survey", map[string]any{"words": words}, &survey)
	return survey, err
}

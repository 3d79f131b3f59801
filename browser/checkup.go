package browser

import (
	"context"
	"slices"
	"strings"
)

// Probe is what one part of a site profile finds on the page.
type Probe struct {
	Part    string // its name under the profile's page table, such as "controls.send"
	Matches int
	Error   string // why the browser cannot use it
	Shown   string // for a control, when the profile says that it shows: "always", a phrase, or ""
}

// Checkup holds each part of the profile against the page, and changes nothing.
func (t *Tab) Checkup(ctx context.Context) (probes []Probe, err error) {
	err = t.call(ctx, "checkup", nil, &probes)
	for i, probe := range probes {
		if name, ok := strings.CutPrefix(probe.Part, "controls."); ok {
			probes[i].Shown = t.browser.profile.Shown[name]
		}
	}
	slices.SortFunc(probes, func(a, b Probe) int { return strings.Compare(a.Part, b.Part) })
	return probes, err
}

// Outline returns the page's elements as HTML, without its text, labels, addresses and ids of messages.
func (t *Tab) Outline(ctx context.Context) (html string, err error) {
	err = t.call(ctx, "outline", nil, &html)
	return html, err
}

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

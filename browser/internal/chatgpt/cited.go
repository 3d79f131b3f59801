package chatgpt

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

var (
	linkAddress = regexp.MustCompile(`\]\((?:<(https?://[^<>\s]*)>|(https?://[^\s()]*))`)
	// tracking is what the app adds to an address in one place and not in another.
	tracking = regexp.MustCompile(`[?&]utm_source=[^&#]*`)
)

// referencedPages lists all that a message's own metadata has as a possible source.
func referencedPages(m *message) (pages []any) {
	for _, reference := range tree.ListAt(m.meta(), "content_references") {
		pages = append(append(append(pages, reference), tree.ListAt(reference, "items")...), tree.ListAt(reference, "sources")...)
	}
	for _, citation := range tree.ListAt(m.meta(), "citations") {
		pages = append(pages, tree.At(citation, "metadata"))
	}
	return pages
}

// cited lists the pages that the server has as sources and to which the turn's text links, in the order of the
// text. A link that the model merely wrote is none, nor is a page that it read and did not cite.
func (t *turn) cited() (cited []stream.Source) {
	messages := t.messages
	if report := t.research().report(); report != nil {
		messages = []*message{report}
	}
	byID := sourcesOf(messages)
	var pages []any
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		pages = append(pages, byID[id])
	}
	for _, m := range messages {
		pages = append(pages, referencedPages(m)...)
	}
	known := map[string]stream.Source{}
	for _, page := range pages {
		source := stream.Source{Title: strings.TrimSpace(tree.TextAt(page, "title")), URL: tree.TextAt(page, "url")}
		if key := tracking.ReplaceAllString(addressEscapes.Replace(source.URL), ""); key != "" && known[key].Title == "" {
			known[key] = source
		}
	}
	if len(known) == 0 {
		return nil
	}
	for _, match := range linkAddress.FindAllStringSubmatch(t.render().text, -1) {
		key := tracking.ReplaceAllString(match[1]+match[2], "")
		if source, is := known[key]; is {
			source.Title = cmp.Or(source.Title, source.URL)
			cited = append(cited, source)
			delete(known, key)
		}
	}
	return cited
}

func (r *reply) Sources() []stream.Source { return r.turn.cited() }

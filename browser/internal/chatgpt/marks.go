package chatgpt

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"cbq/browser/internal/tree"
)

// A mark is markOpen, a kind, arguments that each follow a markSeparator, and markClose.
const (
	markOpen      = "\ue200"
	markClose     = "\ue201"
	markSeparator = "\ue202"
)

var (
	// citationInCode is the app's own, unlike the same characters used as a font's icons.
	citationInCode = regexp.MustCompile(markOpen + "(file)?cite" + markSeparator + `[\w` + markSeparator + "-]*(" + markClose + "|$)")
	sourceID       = regexp.MustCompile(`turn\d+[a-z_]+\d+`)
)

// stripMarks removes ChatGPT's own private-use characters. Others, such as the icons of a terminal
// font, are text.
func stripMarks(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= '\ue200' && r <= '\ue206' {
			return -1
		}
		return r
	}, text)
}

// referencesOf returns a message's references by the text that each stands for.
func referencesOf(m *message) map[string]any {
	byText := map[string]any{}
	for _, reference := range tree.ListAt(m.meta(), "content_references") {
		mark := strings.TrimSpace(tree.TextAt(reference, "matched_text"))
		if byText[mark] == nil || tree.TextAt(reference, "type") != "hidden" {
			byText[mark] = reference
		}
	}
	return byText
}

// mark writes the mark that rest begins with, and returns its length.
func (w *markupWriter) mark(rest string) int {
	body := rest[len(markOpen):]
	end := strings.IndexAny(body, markOpen+markClose)
	if end >= 0 && strings.HasPrefix(body[end:], markClose) {
		size := len(markOpen) + end + len(markClose)
		w.write(w.markMarkdown(body[:end], w.references[rest[:size]]))
		return size
	}
	if end < 0 && !w.whole {
		return len(rest)
	}
	// A mark that can no longer close must not swallow the prose after it.
	if end := strings.IndexFunc(body, func(r rune) bool { return unicode.IsSpace(r) || r == '\ue200' }); end >= 0 {
		return len(markOpen) + end
	}
	return len(rest)
}

func (w *markupWriter) markMarkdown(mark string, reference any) string {
	kind, arguments, _ := strings.Cut(mark, markSeparator)
	// alt is the app's own Markdown for the mark.
	alt := tree.TextAt(reference, "alt")
	if alt != "" && (kind != "cite" || strings.Contains(alt, "](")) {
		return alt
	}
	if links := cmp.Or(referenceLinks(reference), alt); links != "" {
		return links
	}
	switch kind {
	case "cite", "filecite":
		return cmp.Or(w.sources.cite(strings.Split(arguments, markSeparator)), fileName(tree.TextAt(reference, "name")))
	case "entity", "product_entity":
		var values []any // The name is second, after a category or an id.
		if json.Unmarshal([]byte(arguments), &values) == nil && len(values) > 1 {
			return tree.TextAt(values[1])
		}
	case "url", "video":
		label, address, _ := strings.Cut(arguments, markSeparator)
		return w.sources.labelled(label, address)
	case "memcite", "i", "image_group": // These adorn the answer, and say nothing.
		return ""
	}
	if chart, ok := tree.At(reference, "data", "content").(map[string]any); ok {
		data, _ := json.Marshal(chart) // It came as JSON.
		w.breakParagraph()
		w.write(fenced("json", string(data)))
		w.breakParagraph()
		return ""
	}
	if tree.TextAt(reference, "type") != "hidden" {
		w.lack("mark " + leadingName.FindString(kind))
	}
	return ""
}

var leadingName = regexp.MustCompile(`^\w*`)

func referenceLinks(reference any) string {
	items := tree.ListAt(reference, "items")
	if len(items) == 0 {
		items = []any{reference}
	}
	var links []string
	for _, item := range items {
		if text := sourceLink(item); text != "" {
			links = append(links, text)
		}
	}
	if urls := tree.ListAt(reference, "safe_urls"); len(links) == 0 && len(urls) > 0 {
		return link("", tree.TextAt(urls[0]))
	}
	return strings.Join(links, " ")
}

package stream

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode"
)

// A mark is markOpen, a kind, arguments that each follow a markSeparator, and markClose.
const (
	markOpen      = "\ue200"
	markClose     = "\ue201"
	markSeparator = "\ue202"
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

// resolveMarks turns each mark into Markdown. whole says that no more text will come.
func resolveMarks(text string, references []any, whole bool) string {
	if !strings.Contains(text, markOpen[:2]) {
		return text
	}
	byMark := make(map[string]any, len(references))
	for _, reference := range references {
		mark := strings.TrimSpace(textAt(reference, "matched_text"))
		if byMark[mark] == nil || textAt(reference, "type") != "hidden" {
			byMark[mark] = reference
		}
	}
	var out strings.Builder
	pieces := strings.Split(text, markOpen)
	out.WriteString(pieces[0])
	for i, piece := range pieces[1:] {
		mark, after, closed := strings.Cut(piece, markClose)
		if closed {
			out.WriteString(markMarkdown(mark, byMark[markOpen+mark+markClose]))
			out.WriteString(after)
			continue
		}
		// A mark that can no longer close must not swallow the prose after it.
		if space := strings.IndexFunc(piece, unicode.IsSpace); space >= 0 && (whole || i < len(pieces)-2) {
			out.WriteString(piece[space:])
		}
	}
	return stripMarks(out.String())
}

func markMarkdown(mark string, reference any) string {
	kind, arguments, _ := strings.Cut(mark, markSeparator)
	// alt is the app's own Markdown for the mark.
	alt := textAt(reference, "alt")
	if alt != "" && (kind != "cite" || strings.Contains(alt, "](")) {
		return alt
	}
	if links := cmp.Or(referenceLinks(reference), alt); links != "" {
		return links
	}
	switch kind {
	case "entity", "product_entity":
		var fields []any // The name is second, after a category or an id.
		if json.Unmarshal([]byte(arguments), &fields) == nil && len(fields) > 1 {
			return textAt(fields[1])
		}
	case "url", "video":
		label, address, _ := strings.Cut(arguments, markSeparator)
		return cmp.Or(link(label, address), label)
	case "filecite":
		return textAt(reference, "name")
	}
	return ""
}

func referenceLinks(reference any) string {
	sources := listAt(reference, "items")
	if len(sources) == 0 {
		sources = []any{reference}
	}
	var links []string
	for _, source := range sources {
		label := cmp.Or(textAt(source, "attribution"), textAt(source, "title"))
		if text := link(label, textAt(source, "url")); text != "" {
			links = append(links, text)
		}
	}
	if urls := listAt(reference, "safe_urls"); len(links) == 0 && len(urls) > 0 {
		return link("", textAt(urls[0]))
	}
	return strings.Join(links, " ")
}

// An opening bracket or parenthesis gets no backslash, since that would open a formula.
var (
	labelEscapes = strings.NewReplacer(`\`, `\\`, "[", "&#91;", "]", `\]`, "<", `\<`, "`", "\\`", "*", `\*`,
		"|", `\|`, "\n", " ", "\r", " ")
	addressEscapes = strings.NewReplacer(`\`, `\\`, "<", "%3C", ">", "%3E", " ", "%20", "\n", "%0A", "\r", "%0D")
)

// link is empty unless address is on the web.
func link(label, address string) string {
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return ""
	}
	target := addressEscapes.Replace(address)
	if strings.ContainsAny(target, "()") {
		target = "<" + target + ">"
	}
	return "[" + labelEscapes.Replace(cmp.Or(label, address)) + "](" + target + ")"
}

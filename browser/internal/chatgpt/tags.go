package chatgpt

import (
	"cmp"
	"encoding/json"
	"html"
	"regexp"
	"strings"

	"cbq/browser/internal/tree"
)

const (
	attributeName  = `[A-Za-z_][\w-]*`
	attributeValue = `"(?:[^"\\]|\\.)*"|'[^']*'|\{[^{}]*\}|[^\s"'{}<>]*[^\s"'{}<>/]`
	attributeList  = `(?:\s+` + attributeName + `(?:=(?:` + attributeValue + `))?)*`
)

var (
	tagName   = regexp.MustCompile(`^</?([A-Za-z][\w-]*)?`)
	wholeTag  = regexp.MustCompile(`^</?[A-Za-z][\w-]*(` + attributeList + `)\s*(/?)>`)
	halfTag   = regexp.MustCompile(`^</?[\w-]*` + attributeList + `(?:=(?:"(?:[^"\\]|\\.?)*|'[^']*|\{[^{}]*)?)?\s*/?\z`)
	attribute = regexp.MustCompile(`(` + attributeName + `)=(` + attributeValue + `)`)
	// tagLabel is the content of a tag that has a word or a phrase between its halves.
	tagLabel = regexp.MustCompile(`^([^<\n]*)(</\w+>|<?/?\w*\z)`)
)

// attributesOf reads name="text", name=text and name={expression}.
func attributesOf(list string) map[string]string {
	attributes := map[string]string{}
	for _, match := range attribute.FindAllStringSubmatch(list, -1) {
		value := match[2]
		if value[0] == '{' {
			value = strings.TrimSpace(value[1 : len(value)-1])
		}
		if last := len(value) - 1; last > 0 && (value[0] == '"' || value[0] == '\'') && json.Unmarshal([]byte(value), &value) != nil {
			value = value[1:last]
		}
		if strings.Contains(value, ";") { // Without one, "&copy=1" in an address would pass for an entity.
			value = html.UnescapeString(value)
		}
		attributes[match[1]] = value
	}
	return attributes
}

// inlineComponents are those that cbq turns into Markdown.
var inlineComponents = []string{"Cite", "FileCite", "MemoryCite", "Entity", "Link", "AsyncImage", "WritingBlock", "escape"}

// tag writes the component that rest begins with and returns its length, or 0 if it is prose.
func (w *markupWriter) tag(rest string) int {
	name := tagName.FindStringSubmatch(rest)[1]
	match := wholeTag.FindStringSubmatch(rest)
	switch {
	case match == nil && !w.whole && w.mayBecomeComponent(name, rest):
		return len(rest)
	case rest[1:] == "" || rest[1] == '/':
		if match == nil || w.open[name] == 0 {
			return 0
		}
		if w.open[name]--; name == "WritingBlock" {
			w.breakParagraph()
		}
		return len(match[0])
	case match != nil:
		if size := w.component(name, attributesOf(match[1]), match[2] == "", rest[len(match[0]):]); size >= 0 {
			return len(match[0]) + size
		}
	}
	return w.otherTag(name, rest)
}

func (w *markupWriter) mayBecomeComponent(name, rest string) bool {
	likely := w.components
	for _, known := range inlineComponents {
		likely = likely || strings.HasPrefix(known, name)
	}
	return likely && halfTag.MatchString(rest)
}

// component writes one of the inlineComponents, and returns how much it took of the text after its
// opening tag. It returns -1 for any other tag, and for one that only has the same name, as in List<Entity>.
func (w *markupWriter) component(name string, attributes map[string]string, paired bool, after string) int {
	ids := sourceID.FindAllString(attributes["refs"]+" "+attributes["ref"]+" "+attributes["ref_id"], -1)
	switch {
	case w.whole && !w.components && (name == "escape" || name == "Entity" || name == "Link"):
		return -1 // XML and JSX have these names too, and the app drew none of them.
	case name == "escape" && paired && w.open[name] >= 0:
		return w.literal(after)
	case name == "WritingBlock" && attributes["id"]+attributes["variant"] != "":
		w.writingBlock(attributes)
	case (name == "Cite" || name == "FileCite") && ids != nil:
		w.write(w.sources.cite(ids))
	case name == "MemoryCite" && !paired:
	case name == "AsyncImage" && attributes["query"] != "":
		w.write(w.image(attributes))
	case name == "Entity" && attributes["value"] != "", name == "Link" && attributes["url"] != "":
		label, size := cmp.Or(attributes["value"], attributes["title"]), 0
		if inner := tagLabel.FindStringSubmatch(after); paired && inner != nil {
			if inner[2] == "</"+name+">" {
				label, size, paired = cmp.Or(inner[1], label), len(inner[0]), false
			} else if !w.whole && len(inner[0]) == len(after) {
				return len(after)
			}
		}
		if w.write(w.sources.labelled(label, attributes["url"])); !paired {
			return size
		}
	default:
		return -1
	}
	if paired {
		w.open[name]++
	}
	return 0
}

// literal writes the content of an escape tag, in which nothing is markup.
func (w *markupWriter) literal(after string) int {
	const closing = "</escape>"
	if end := strings.Index(after, closing); end >= 0 {
		w.write(stripMarks(after[:end]))
		return end + len(closing)
	}
	if !w.whole {
		return len(after)
	}
	w.open["escape"] = -1 // No later one is closed either.
	return -1
}

// writingBlock starts a document. That of an email shows its head too.
func (w *markupWriter) writingBlock(attributes map[string]string) {
	w.breakParagraph()
	for _, field := range [][2]string{{"recipient", "To"}, {"cc", "Cc"}, {"bcc", "Bcc"}, {"subject", "Subject"}} {
		if value := attributes[field[0]]; value != "" {
			w.write(field[1] + ": " + value)
			w.breakParagraph()
		}
	}
}

// image links to the picture that the app found for a query, or else says what it was to show.
func (w *markupWriter) image(attributes map[string]string) string {
	if w.images == nil {
		w.images = map[string]string{}
		states := componentStates(w.message, "AsyncImage")
		for _, state := range states {
			query := tree.TextAt(state, "query")
			if len(states) == 1 && strings.Count(w.text, "<AsyncImage") == 1 {
				query = attributes["query"]
			}
			if found := tree.ListAt(state, "images"); len(found) > 0 {
				w.images[query] = cmp.Or(tree.TextAt(found[0], "content_url"), tree.TextAt(found[0], "url"))
			}
		}
	}
	label := cmp.Or(attributes["alt"], attributes["query"])
	if target := link(label, w.images[attributes["query"]]); target != "" {
		return "!" + target
	}
	return "(Image: " + labelEscapes.Replace(label) + ")"
}

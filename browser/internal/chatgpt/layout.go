package chatgpt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cbq/browser/internal/tree"
)

// Layout is what only the app can draw: boxes, buttons, and directives that run a script. A message
// that has any is read from the app's static version of it.

var layoutTags = strings.Fields(`box row col column grid grid-item card carousel carousel-item list list-item table-row table-cell
	text title caption label badge icon divider spacer button pressable slider checkbox radio-group segmented-control svg`)

var (
	directiveName = regexp.MustCompile(`^\{[@#][a-z]+`)
	halfDirective = regexp.MustCompile(`^\{([@#][a-z]*)?\z`)
	// computedTag has an expression for an attribute, which HTML never does.
	computedTag = regexp.MustCompile(`^<[\w-]+` + attributeList + `\s+` + attributeName + `=\{`)
	// configuredTag is more than a name in angle brackets.
	configuredTag = regexp.MustCompile(`^<[\w-]+(` + attributeList + `\s+` + attributeName + `=|\s*/>)`)
	openingName   = regexp.MustCompile(`(<|&lt;)[A-Za-z][\w-]*|\{\\?[@#][a-z]+`)
	plainOpening  = strings.NewReplacer("&lt;", "<", `\`, "")
)

// staticText is the app's own Markdown for a message with components, if it is of the known version.
func (m *message) staticText() string {
	static := tree.At(m.meta(), "model_dil_v2")
	if version := tree.At(static, "fallbackMarkdownVersion"); version != nil && version != 1.0 {
		return ""
	}
	return tree.TextAt(static, "fallbackMarkdown")
}

// isDrawn reports whether the app took an opening, such as "<box" or "{#if", for markup. If it took it
// for prose, the static version has it just as often.
func (w *markupWriter) isDrawn(opening string) bool {
	if w.drawn == nil {
		w.drawn = map[string]bool{}
		static := w.message.staticText()
		kept := countOpenings(static, findCode(static))
		for name, count := range countOpenings(w.text, w.code) {
			w.drawn[name] = count > kept[name]
		}
	}
	return w.drawn[opening]
}

func countOpenings(text string, code spans) map[string]int {
	counts := map[string]int{}
	for _, found := range openingName.FindAllStringIndex(text, -1) {
		if _, inCode := code.around(found[0]); !inCode {
			counts[plainOpening.Replace(text[found[0]:found[1]])]++
		}
	}
	return counts
}

// directive takes note of the directive that rest begins with, and returns how much of the text to hold back.
func (w *markupWriter) directive(rest string) int {
	if !w.components {
		return 0
	}
	if !w.whole && halfDirective.MatchString(rest) {
		return len(rest)
	}
	if name := directiveName.FindString(rest); w.isDrawn(name) {
		return w.meetLayout(name[1:], rest)
	}
	return 0
}

// otherTag does the same for a tag that is none of the inlineComponents.
func (w *markupWriter) otherTag(name, rest string) int {
	switch {
	case !w.components || name == "":
	case unicode.IsLower(rune(name[0])):
		if (slices.Contains(layoutTags, name) || computedTag.MatchString(rest)) && w.isDrawn("<"+name) {
			return w.meetLayout(name, rest)
		}
	case w.requires(name) || configuredTag.MatchString(rest) && w.isDrawn("<"+name):
		if name != "Chart" || !strings.Contains(w.message.staticText(), markOpen+"genui") {
			w.lack(name) // The static version may well leave it out.
		}
		return w.meetLayout(name, rest)
	}
	return 0
}

func (w *markupWriter) requires(component string) bool {
	return !slices.Contains(inlineComponents, component) &&
		slices.Contains(tree.ListAt(w.message.meta(), "model_dil_v2", "requiredComponents"), any(component))
}

// meetLayout goes on through a whole text, to find unknown components and to lose nothing if there is no static version.
func (w *markupWriter) meetLayout(name, rest string) int {
	if w.layout = cmp.Or(w.layout, name); w.whole {
		return 0
	}
	return len(rest)
}

// addedEscapes lists the punctuation whose backslashes in the static version are not the model's.
func addedEscapes(source string) string {
	added := ":."
	for _, char := range strings.Split("<>{}!&@=/?,;%", "") {
		if !strings.Contains(source, `\`+char) {
			added += char
		}
	}
	return added
}

var formulaEnds = map[string]string{`\(`: `\)`, `\[`: `\]`, "$$": "$$"}

// escape writes an escaped character of the static version. The backslash stays where it does
// something: in a formula, and after a number that would otherwise start a list.
func (w *markupWriter) escape(pair string) int {
	switch {
	case w.formula != "":
		if pair == w.formula {
			w.formula = ""
		}
	case strings.Contains(w.needless, pair[1:]) && (pair != `\.` || !endsInListNumber(w.out)):
		w.write(pair[1:])
		return len(pair)
	default:
		w.formula = formulaEnds[pair]
	}
	w.write(pair)
	return len(pair)
}

var listNumber = regexp.MustCompile(`(\A|\n)[ >*+-]*\d+\z`)

func endsInListNumber(text []byte) bool {
	const longest = 32
	return listNumber.Match(text[max(0, len(text)-longest):])
}

package chatgpt

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"cbq/browser/internal/tree"
)

// markupWriter turns what a model wrote into plain Markdown. It changes only what it knows to be the
// app's own markup, and nothing in code.
type markupWriter struct {
	message    *message
	sources    sources
	references map[string]any
	text       string
	code       spans
	// whole says that no more text will come.
	whole bool
	// needless holds the characters that the app has escaped, where the text is its static version.
	needless string
	// components is true if the app reads the text as a mix of Markdown and components.
	components bool

	out     []byte
	gap     bool           // a blank line is due before more text
	open    map[string]int // tags whose closing tag is still to come
	blocks  []bool         // the open ::: blocks, and whether each is a writing block
	formula string         // what closes the formula that is open
	drawn   map[string]bool
	images  map[string]string
	layout  string // the first tag or directive that only the app can draw
	unknown string
}

func renderMessage(m *message, cited sources) rendering { return renderMarkup(m.text(), m, cited) }

var (
	opensJSON = regexp.MustCompile(`^\s*(\[\s*)*(\{\s*"|\[\s*")`)
	// markupStart matches wherever markup may begin.
	markupStart = regexp.MustCompile(`(?m)<(/?[A-Za-z]|/?\z)|\{([@#]|\z)|^ {0,3}(:::|::?\z)|[\x{e200}-\x{e206}【]`)
	// staticStart adds the escapes, and the edges of formulas, in which a backslash is TeX's.
	staticStart = regexp.MustCompile(markupStart.String() + `|\\[[:punct:]]|\$\$`)
)

func renderMarkup(text string, m *message, cited sources) rendering {
	w := markupWriter{
		message: m, sources: cited, references: referencesOf(m), text: text, whole: m.complete(),
		components: tree.At(m.meta(), "model_dil_v2") != nil,
	}
	if w.whole && json.Valid([]byte(citationInCode.ReplaceAllString(text, ""))) || !w.whole && opensJSON.MatchString(text) {
		w.writeCode(text)
		return rendering{text: string(w.out)}
	}
	static := w
	if w.run(markupStart); w.layout == "" {
		return rendering{string(w.out), w.unknown}
	}
	if static.text, static.needless, static.components = m.staticText(), addedEscapes(text), false; strings.TrimSpace(static.text) == "" {
		return rendering{string(w.out), cmp.Or(w.unknown, w.layout)}
	}
	static.run(staticStart)
	return rendering{string(static.out), cmp.Or(w.unknown, static.unknown)}
}

func (w *markupWriter) run(start *regexp.Regexp) {
	starts := start.FindAllStringIndex(w.text, -1)
	if starts == nil {
		w.out = []byte(w.text)
		return
	}
	w.code, w.open = findCode(w.text), map[string]int{}
	done := 0
	for _, found := range starts {
		offset := found[0]
		if offset < done {
			continue
		}
		if code, ok := w.code.around(found[1] - 1); ok {
			w.writeCode(w.text[done:code.end]) // no markup starts before the code
			done = code.end
			continue
		}
		w.write(w.text[done:offset])
		done = offset + w.markup(offset, w.text[offset:found[1]])
	}
	w.write(w.text[done:])
}

// markup writes what begins at offset with lead, and returns how much of the text that took.
func (w *markupWriter) markup(offset int, lead string) int {
	rest := w.text[offset:]
	switch {
	case lead == markOpen:
		return w.mark(rest)
	case lead == "【":
		return w.bracketCitation(rest)
	case stripMarks(lead) == "":
		return len(lead)
	case lead[0] == '\\' || lead == "$$":
		return w.escape(lead)
	case strings.HasSuffix(lead, ":"):
		return w.blockFence(rest)
	case offset > 0 && w.text[offset-1] == '\\':
		return 0
	case lead[0] == '{':
		return w.directive(rest)
	}
	return w.tag(rest)
}

func (w *markupWriter) write(text string) {
	if w.gap {
		if text = strings.TrimLeft(text, "\r\n"); strings.TrimSpace(text) == "" {
			return
		}
		if len(w.out) > 0 {
			w.out = append(w.out, messageSeparator...)
		}
		w.gap = false
	}
	w.out = append(w.out, text...)
}

// writeCode leaves out citations, since a link would break code and JSON.
func (w *markupWriter) writeCode(code string) {
	if last := strings.LastIndex(code, markOpen); last >= 0 {
		if !w.whole && leadingName.FindString(code[last+len(markOpen):]) == code[last+len(markOpen):] {
			code = code[:last]
		}
		code = citationInCode.ReplaceAllString(code, "")
	}
	w.write(code)
}

// breakParagraph parts what was written from what follows by one blank line.
func (w *markupWriter) breakParagraph() {
	for len(w.out) > 0 && w.out[len(w.out)-1] == '\n' {
		w.out = w.out[:len(w.out)-1]
	}
	w.gap = true
}

// lack notes something that the reader is shown and the Markdown will not have.
func (w *markupWriter) lack(name string) { w.unknown = cmp.Or(w.unknown, name) }

var bracketed = regexp.MustCompile(`^【[^【】\n]*】`)

// bracketCitation writes a citation of the older kind, such as 【3†L1-L4】. Without a reference it is prose.
func (w *markupWriter) bracketCitation(rest string) int {
	mark := bracketed.FindString(rest)
	links := referenceLinks(w.references[mark])
	if mark == "" || links == "" {
		return 0
	}
	w.write(links)
	return len(mark)
}

var (
	blockFenceLine = regexp.MustCompile(`^ *:::+(\w*)(\{[^\n]*\})?[ \t\r]*(\n|\z)`)
	halfBlockFence = regexp.MustCompile(`^ *:+\w*(\{[^\n]*)?\z`)
)

// blockFence takes a line that opens or closes a block such as :::writing{id="1"}.
func (w *markupWriter) blockFence(rest string) int {
	if !w.whole && halfBlockFence.MatchString(rest) {
		return len(rest)
	}
	line := blockFenceLine.FindStringSubmatch(rest)
	if line == nil {
		return 0
	}
	writing := line[1] == "writing"
	if last := len(w.blocks) - 1; line[1] != "" {
		w.blocks = append(w.blocks, writing)
	} else if last >= 0 {
		writing, w.blocks = w.blocks[last], w.blocks[:last]
	}
	if !writing {
		return 0
	}
	w.writingBlock(attributesOf(line[2]))
	return len(line[0])
}

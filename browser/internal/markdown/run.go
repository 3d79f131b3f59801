package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// place is where a run of inline content stands.
type place int

const (
	inParagraph place = iota
	inHeading
	inCell
)

type tokenKind int

const (
	textToken   tokenKind = iota // to be escaped
	labelToken                   // text in a link's label
	markupToken                  // Markdown as it is
	codeToken
	texToken
	breakToken
	openToken
	closeToken
)

type token struct {
	kind tokenKind
	text string
	// tag names the style that an openToken starts, and closer is the index of its closeToken.
	tag    string
	closer int
}

// inlineRun collects a paragraph's content. Space and opening styles are held back until content
// follows, because Markdown allows no space on the inner side of a delimiter.
type inlineRun struct {
	tokens []token
	space  string
	breaks int
	// styles are the open ones, outermost first. Those with an index in opened have a token.
	styles []string
	opened []int
	inLink bool
}

const htmlSpace = " \t\n\r\f"

func (run *inlineRun) addText(text string) {
	for text != "" {
		words := strings.TrimLeft(text, htmlSpace)
		if gap := text[:len(text)-len(words)]; strings.Contains(gap, "\n") {
			run.space = "\n"
		} else if gap != "" && run.space == "" {
			run.space = " "
		}
		end := wordsEnd(words)
		if end > 0 {
			run.add(token{kind: run.textKind(), text: words[:end]})
		}
		text = words[end:]
	}
}

// wordsEnd finds the first space that is not a single one between words.
func wordsEnd(text string) int {
	isSpace := func(i int) bool { return i == len(text) || strings.IndexByte(htmlSpace, text[i]) >= 0 }
	end := 0
	for !isSpace(end) || end < len(text) && text[end] == ' ' && !isSpace(end+1) {
		end++
	}
	return end
}

func (run *inlineRun) textKind() tokenKind {
	if run.inLink {
		return labelToken
	}
	return textToken
}

func (run *inlineRun) add(next token) {
	run.releaseSpace()
	for _, tag := range run.styles[len(run.opened):] {
		run.opened = append(run.opened, len(run.tokens))
		run.tokens = append(run.tokens, token{kind: openToken, tag: tag})
	}
	run.tokens = append(run.tokens, next)
}

func (run *inlineRun) releaseSpace() {
	switch {
	case len(run.tokens) == 0:
	case run.breaks > 0:
		for range run.breaks {
			run.tokens = append(run.tokens, token{kind: breakToken, text: "\n"})
		}
	case run.space != "":
		run.tokens = append(run.tokens, token{kind: textToken, text: run.space})
	}
	run.space, run.breaks = "", 0
}

func (run *inlineRun) addCode(text string) {
	if text != "" {
		run.add(token{kind: codeToken, text: codeSpan(text)})
	}
}

func (run *inlineRun) addLink(opener, closer string, label func()) {
	run.add(token{kind: markupToken, text: opener})
	outer, start := run.inLink, len(run.tokens)
	run.inLink = true
	label()
	run.releaseSpace()
	run.inLink = outer
	// Brackets in pairs need no escape, so such a label is like any other text.
	var text strings.Builder
	for _, t := range run.tokens[start:] {
		if t.kind == labelToken {
			text.WriteString(t.text)
		}
	}
	if plain := text.String(); !outer && len(run.tokens) == start+1 && balanced(plain, '[', ']') &&
		!strings.Contains(plain, "](") && !strings.Contains(plain, "]:") && plain != "" {
		run.tokens[start].kind = textToken
	}
	run.tokens = append(run.tokens, token{kind: markupToken, text: closer})
}

func (run *inlineRun) open(tag string) { run.styles = append(run.styles, tag) }

func (run *inlineRun) close() {
	last := len(run.styles) - 1
	if last < len(run.opened) {
		run.tokens[run.opened[last]].closer = len(run.tokens)
		run.tokens = append(run.tokens, token{kind: closeToken})
		run.opened = run.opened[:last]
	}
	run.styles = run.styles[:last]
}

func (run *inlineRun) markdown(where place) string {
	run.chooseDelimiters()
	var line draft
	for i, t := range run.tokens {
		text := t.text
		switch {
		case t.kind == breakToken && where != inParagraph:
			text = "<br>"
		case t.kind == breakToken && run.tokens[i-1].kind == breakToken:
			text = "\\\n" // Two spaces alone would be a blank line.
		case t.kind == breakToken:
			text = "  \n"
		case t.kind == codeToken && i > 0 && run.tokens[i-1].kind == codeToken:
			text = "<!-- -->" + text // Their backticks would run together.
		}
		if where != inParagraph {
			text = strings.ReplaceAll(text, "\n", " ")
		}
		line.write(text, t.kind)
	}
	return line.escape(where)
}

var delimiters = map[string][]string{"em": {"*", "_"}, "strong": {"**", "__"}, "del": {"~~"}}

// chooseDelimiters gives each style, outermost first, a delimiter that will be read as meant. Where
// Markdown has none, it takes HTML tags.
func (run *inlineRun) chooseDelimiters() {
	tokens := run.tokens
	var enclosing []string
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.kind == closeToken {
			enclosing = enclosing[:len(enclosing)-1]
		}
		if t.kind != openToken {
			continue
		}
		if inner := tokens[i+1]; t.tag == "em" && inner.tag == "strong" && inner.closer == t.closer-1 &&
			run.fits("***", span{i, i + 1, inner.closer, t.closer}, enclosing) {
			tokens[i].text, tokens[t.closer].text = "*", "*"
			tokens[i+1].text, tokens[inner.closer].text = "**", "**"
			enclosing = append(enclosing, "***", "***")
			i++
			continue
		}
		opener, closer := "<"+t.tag+">", "</"+t.tag+">"
		for _, delimiter := range delimiters[t.tag] {
			if run.fits(delimiter, span{i, i, t.closer, t.closer}, enclosing) {
				opener, closer = delimiter, delimiter
				break
			}
		}
		tokens[i].text, tokens[t.closer].text = opener, closer
		enclosing = append(enclosing, opener)
	}
}

// span holds the indexes of the first and last tokens of an opener, and of its closer.
type span struct{ openFirst, openLast, closeFirst, closeLast int }

// fits applies CommonMark's rules for delimiter runs.
func (run *inlineRun) fits(delimiter string, s span, enclosing []string) bool {
	for _, i := range []int{s.openFirst - 1, s.closeLast + 1} {
		if i >= 0 && i < len(run.tokens) && run.tokens[i].kind >= openToken &&
			strings.HasPrefix(run.tokens[i].text, delimiter[:1]) {
			return false
		}
	}
	before, head := run.edge(s.openFirst-1, utf8.DecodeLastRuneInString), run.edge(s.openLast+1, utf8.DecodeRuneInString)
	tail, after := run.edge(s.closeFirst-1, utf8.DecodeLastRuneInString), run.edge(s.closeLast+1, utf8.DecodeRuneInString)
	if !flanks(head, before) || !flanks(tail, after) || delimiter[0] == '_' && (isWord(before) || isWord(after)) {
		return false
	}
	if flanks(before, head) { // The opener could close an enclosing style instead.
		for _, outer := range enclosing {
			if outer[0] == delimiter[0] && len(outer)+len(delimiter) != 3 {
				return false
			}
		}
	}
	return true
}

// edge returns the character at one end of a token. Every delimiter counts as punctuation.
func (run *inlineRun) edge(i int, decode func(string) (rune, int)) rune {
	if i < 0 || i >= len(run.tokens) {
		return ' '
	}
	if run.tokens[i].kind >= openToken {
		return '*'
	}
	r, _ := decode(run.tokens[i].text)
	return r
}

// flanks reports whether a delimiter between inner and outer can apply to inner's side.
func flanks(inner, outer rune) bool {
	return !unicode.IsSpace(inner) && (isWord(inner) || !isWord(outer))
}

func isWord(r rune) bool { return !unicode.IsSpace(r) && !unicode.IsPunct(r) && !unicode.IsSymbol(r) }

package api

import (
	"bytes"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markdown takes TeX's backslashes and stars for its own, and a line that starts with a sign for a list. So formulas
// are found first and masked, byte for byte, and the parser meets each as one word.

var (
	kindFormula = ast.NewNodeKind("Formula")
	// formulaEnds is the key, in a parser's context, of where each formula ends by where it starts.
	formulaEnds = parser.NewContextKey()

	opener    = regexp.MustCompile(`\\begin\{((?:equation|align|gather|multline)\*?)\}|\\.|\$\$?`)
	quoteMark = regexp.MustCompile(`\n[ \t]*>`)
)

// formula is TeX as it was written, with the marks around it.
type formula struct {
	ast.BaseInline
	written text.Segment
}

func (*formula) Kind() ast.NodeKind              { return kindFormula }
func (f *formula) Dump(source []byte, level int) { ast.DumpHelper(f, source, level, nil, nil) }

// parseWithFormulas parses Markdown in which TeX stands between \( \), \[ \], $ $ or $$ $$.
func parseWithFormulas(p parser.Parser, source []byte) ast.Node {
	document := p.Parse(text.NewReader(source))
	if !bytes.ContainsAny(source, `\$`) {
		return document
	}
	ends, masked := findFormulas(source, codeIn(document, len(source))), bytes.Clone(source)
	for start, end := range ends {
		copy(masked[start:end], "$"+strings.Repeat("x", end-start))
	}
	context := parser.NewContext()
	context.Set(formulaEnds, ends)
	document = p.Parse(text.NewReader(masked), parser.WithContext(context))
	copy(masked, source) // a link's destination points into it
	return document
}

// codeIn marks the bytes of a document that are code.
func codeIn(document ast.Node, length int) []bool {
	code := make([]bool, length)
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			code[i] = true
		}
	}
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it gives no error
		if word, is := node.(*ast.Text); is && node.Parent().Kind() == ast.KindCodeSpan {
			mark(word.Segment)
		} else if node.Kind() == ast.KindFencedCodeBlock || node.Kind() == ast.KindCodeBlock {
			for i := range node.Lines().Len() {
				mark(node.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	return code
}

// seeker finds texts from places that never go back, and so reads its source only once for each.
type seeker struct {
	source []byte
	found  map[string]int
}

// next is where a text next starts, or the source's length.
func (s seeker) next(wanted string, from int) int {
	if at, known := s.found[wanted]; !known || at < from {
		s.found[wanted] = len(s.source)
		if i := bytes.Index(s.source[from:], []byte(wanted)); i >= 0 {
			s.found[wanted] = from + i
		}
	}
	return s.found[wanted]
}

func findFormulas(source []byte, code []bool) map[int]int {
	ends, seek, done := map[int]int{}, seeker{source, map[string]int{}}, 0
	for _, match := range opener.FindAllSubmatchIndex(source, -1) {
		start, body := match[0], match[1]
		closer := map[string]string{`\(`: `\)`, `\[`: `\]`, "$": "$", "$$": "$$"}[string(source[start:body])]
		if match[2] >= 0 {
			closer = `\end{` + string(source[match[2]:match[3]]) + "}"
		}
		if closer == "" || start < done || code[start] {
			continue
		}
		// A formula runs into no code, and past an empty line only if its opening mark ends a line.
		ownLines := seek.next("\n", body) == body && body < len(source)
		limit := min(seek.next("`", body), seek.next("\n~~~", body))
		if closer == "$" || closer == "$$" && !ownLines && !atLineStart.Match(source[max(0, start-lookBack):start]) {
			limit = min(limit, seek.next("\n", body))
		} else if !ownLines {
			limit = min(limit, seek.next("\n\n", body))
		}
		switch end := seek.next(closer, body); {
		case closer[0] == '$' && isPriceMark(source, start):
		case end < limit && (closer != "$" || isNoPrice(source, start, end)):
			done = end + len(closer)
			ends[start] = done
		case ownLines && closer != "$" && limit == len(source): // the answer was cut short in it
			done = min(limit, seek.next("\n\n", body))
			ends[start] = done
		}
	}
	return ends
}

// lookBack is how far before a mark its line's indent, or its cell's edge, is looked for.
const lookBack = 16

var (
	atLineStart = regexp.MustCompile(`(\A|\n)[ \t>]*\z`)
	atCellStart = regexp.MustCompile(`\| *\$*\z`)
	priceMark   = regexp.MustCompile(`\A\$+(?:[),]|( *\|))`)
)

// isPriceMark reports whether dollar signs stand by themselves, as in "($$)" or in a table's cell.
func isPriceMark(source []byte, start int) bool {
	mark := priceMark.FindSubmatch(source[start:min(len(source), start+lookBack)])
	return mark != nil && (mark[1] == nil || atCellStart.Match(source[max(0, start-lookBack):start]))
}

// isNoPrice tells the dollar signs around a formula from those of "$5 or $6" and "$HOME/$USER".
func isNoPrice(source []byte, start, end int) bool {
	inWord := func(at int) bool { return at >= 0 && at < len(source) && util.IsAlphaNumeric(source[at]) }
	return !inWord(start-1) && !inWord(end+1) && !util.IsSpace(source[start+1]) && !util.IsSpace(source[end-1]) && source[end-1] != '\\'
}

// formulas is the parser of what has been masked.
type formulas struct{}

func (formulas) Trigger() []byte { return []byte{'$'} }

func (formulas) Parse(_ ast.Node, block text.Reader, context parser.Context) ast.Node {
	ends, _ := context.Get(formulaEnds).(map[int]int)
	_, line := block.PeekLine()
	end, masked := ends[line.Start]
	if !masked {
		return nil
	}
	block.Advance(end - line.Start)
	return &formula{written: text.NewSegment(line.Start, end)}
}

func renderFormula(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	written, class := node.(*formula).written.Value(source), "math display"
	if bytes.HasPrefix(written, []byte(`\(`)) || written[0] == '$' && written[1] != '$' {
		class = "math"
	}
	for outer := node.Parent(); outer != nil; outer = outer.Parent() {
		if outer.Kind() == ast.KindBlockquote {
			written = quoteMark.ReplaceAll(written, []byte("\n"))
		}
	}
	_, err := w.WriteString(`<span class="` + class + `">` + html.EscapeString(string(written)) + "</span>")
	return ast.WalkContinue, err
}

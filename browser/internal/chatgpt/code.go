package chatgpt

import (
	"bytes"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	gmtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// span is a range of bytes.
type span struct{ start, end int }

// spans are in order, and do not overlap.
type spans []span

// around returns the span that holds an offset.
func (s spans) around(offset int) (span, bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].end > offset })
	if i < len(s) && s[i].start <= offset {
		return s[i], true
	}
	return span{}, false
}

// codeParser knows no HTML, so that a tag does not hide the fence below it.
var codeParser = parser.NewParser(
	parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1), util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.NewListParser(), 3), util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5), util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7), util.Prioritized(parser.NewBlockquoteParser(), 8),
		util.Prioritized(parser.NewParagraphParser(), 9),
	),
	parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)),
)

// A writing block's content starts and ends as if on lines of its own, so a fence may touch its tags.
var blockEdges = regexp.MustCompile("(?m)^<WritingBlock" + attributeList + " *>[`~]|[`~]</WritingBlock>")

// In a writing block an indented paragraph is prose, as in a letter.
var writingBlocks = regexp.MustCompile(`(?ms)^<WritingBlock .*?(</WritingBlock>|\z)`)

// escaped matches a phrase in which nothing is markup, and so no backtick starts code.
var escaped = regexp.MustCompile("[^`]<escape>[^<\n]*</escape>|^<escape>[^<\n]*</escape>")

// findCode returns the content of fenced, indented and inline code.
func findCode(text string) spans {
	source := escaped.ReplaceAllFunc([]byte(text), func(phrase []byte) []byte { return bytes.ReplaceAll(phrase, []byte("`"), []byte("'")) })
	var documents spans
	if strings.Contains(text, "<WritingBlock ") {
		for _, block := range writingBlocks.FindAllStringIndex(text, -1) {
			documents = append(documents, span{block[0], block[1]})
		}
		for _, edge := range blockEdges.FindAllStringIndex(text, -1) {
			tag := text[edge[0]:edge[1]]
			if tag[0] == '<' {
				source[edge[1]-2] = '\n'
			} else if strings.HasSuffix(text[:edge[0]], tag[:1]+tag[:1]) {
				source[edge[0]+1] = '\n'
			}
		}
	}
	var found spans
	_ = ast.Walk(codeParser.Parse(gmtext.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := node.Kind(); {
		case !entering:
		case (kind == ast.KindFencedCodeBlock || kind == ast.KindCodeBlock) && node.Lines().Len() > 0:
			lines := node.Lines()
			if _, prose := documents.around(lines.At(0).Start); !prose || kind == ast.KindFencedCodeBlock {
				found = append(found, span{lines.At(0).Start, lines.At(lines.Len() - 1).Stop})
			}
		case kind == ast.KindCodeSpan && node.HasChildren():
			found = append(found, span{node.FirstChild().(*ast.Text).Segment.Start, node.LastChild().(*ast.Text).Segment.Stop})
		}
		return ast.WalkContinue, nil
	})
	return found
}

var backticks = regexp.MustCompile("`{3,}")

func fenced(language, code string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(code, -1) {
		fence = max(fence, run+"`")
	}
	return fence + language + "\n" + strings.TrimSuffix(code, "\n") + "\n" + fence
}

package standin

import (
	"bytes"
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

var (
	kindInlineMath = ast.NewNodeKind("InlineMath")
	kindBlockMath  = ast.NewNodeKind("BlockMath")

	mathClosers = map[string]string{`\(`: `\)`, `\[`: `\]`, `$$`: `$$`}
)

// inlineMath parses TeX whose delimiters are on one line.
type inlineMath struct{}

type inlineMathNode struct {
	ast.BaseInline
	tex     string
	display bool
}

func (*inlineMathNode) Kind() ast.NodeKind              { return kindInlineMath }
func (n *inlineMathNode) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

func (inlineMath) Trigger() []byte { return []byte{'\\', '$'} }

func (inlineMath) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	opener := string(line[:min(2, len(line))])
	closer, ok := mathClosers[opener]
	if !ok {
		return nil
	}
	tex, _, closed := bytes.Cut(line[2:], []byte(closer))
	if !closed {
		return nil
	}
	block.Advance(len(tex) + 4)
	return &inlineMathNode{tex: string(tex), display: opener != `\(`}
}

// blockMath parses display TeX whose delimiters have lines of their own.
type blockMath struct{}

type blockMathNode struct {
	ast.BaseBlock
	closer string
}

func (*blockMathNode) Kind() ast.NodeKind              { return kindBlockMath }
func (*blockMathNode) IsRaw() bool                     { return true }
func (n *blockMathNode) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

func (blockMath) Trigger() []byte                             { return []byte{'\\', '$'} }
func (blockMath) CanInterruptParagraph() bool                 { return true }
func (blockMath) CanAcceptIndentedLine() bool                 { return false }
func (blockMath) Close(ast.Node, text.Reader, parser.Context) {}

func (blockMath) Open(_ ast.Node, reader text.Reader, _ parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	opener := string(bytes.TrimSpace(line))
	if opener != `\[` && opener != `$$` {
		return nil, parser.NoChildren
	}
	reader.AdvanceToEOL()
	return &blockMathNode{closer: mathClosers[opener]}, parser.NoChildren
}

func (blockMath) Continue(node ast.Node, reader text.Reader, _ parser.Context) parser.State {
	line, segment := reader.PeekLine()
	reader.AdvanceToEOL()
	if n, ok := node.(*blockMathNode); ok && string(bytes.TrimSpace(line)) == n.closer {
		return parser.Close
	}
	node.Lines().Append(segment)
	return parser.Continue | parser.NoChildren
}

// math draws TeX in KaTeX's shape: MathML, the source as its annotation, and a second copy for the eye.
func (s style) math(source []byte, n ast.Node) string {
	var tex string
	display := true
	if inline, ok := n.(*inlineMathNode); ok {
		tex, display = inline.tex, inline.display
	} else {
		tex = strings.TrimSuffix(string(n.Lines().Value(source)), "\n")
	}
	glyphs := html.EscapeString(strings.NewReplacer(`\`, "", "{", "", "}", "", "^", "", "_", "").Replace(tex))
	tex = html.EscapeString(tex)
	out := `<span class="katex"><span class="katex-mathml"><math xmlns="http://www.w3.org/1998/Math/MathML"><semantics><mrow><mi>` + glyphs +
		`</mi></mrow><annotation encoding="application/x-tex">` + tex + `</annotation></semantics></math></span>` +
		`<span class="katex-html" aria-hidden="true"><span class="base"><span class="mord">` + glyphs + `</span></span></span></span>`
	if display {
		out = `<span class="katex-display">` + out + `</span>`
	}
	if s.Layout == September {
		out = `<span data-math-source="` + tex + `">` + out + `</span>`
	}
	return out
}

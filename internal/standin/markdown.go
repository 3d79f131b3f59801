package standin

import (
	"bytes"
	"html"
	"net/http"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// style is what the markup of an answer depends on.
type style struct {
	Layout Layout
	Code   CodeStyle
}

// serveRender turns texts into HTML, which the site's page does by itself.
func serveRender(w http.ResponseWriter, r *http.Request) {
	var request struct {
		style
		Texts []struct {
			Text    string
			Sources map[string]Citation
		}
	}
	if !readJSON(w, r, &request) {
		return
	}
	pages := []string{}
	for _, t := range request.Texts {
		pages = append(pages, request.render(t.Text, t.Sources))
	}
	writeJSON(w, http.StatusOK, pages)
}

// render draws Markdown with the site's private-use marks. Its sources go by reference, such as "turn0search0".
func (s style) render(markdown string, sources map[string]Citation) string {
	engine := goldmark.New(
		goldmark.WithExtensions(extension.GFM),
		goldmark.WithParserOptions(parser.WithInlineParsers(util.Prioritized(inlineMath{}, 50)), parser.WithBlockParsers(util.Prioritized(blockMath{}, 50))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(s, 50))),
	)
	var out bytes.Buffer
	// Neither a buffer nor these node renderers can fail.
	_ = engine.Convert([]byte(plainMarks(markdown)), &out)
	return s.cite(out.String(), sources)
}

// RegisterFuncs makes a style a goldmark renderer for the nodes that the site draws in its own way.
func (s style) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	leaf := func(kind ast.NodeKind, draw func(source []byte, n ast.Node) string) {
		r.Register(kind, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				_, _ = w.WriteString(draw(source, n))
			}
			return ast.WalkSkipChildren, nil
		})
	}
	leaf(ast.KindFencedCodeBlock, s.codeBlock)
	leaf(ast.KindCodeBlock, s.codeBlock)
	leaf(kindInlineMath, s.math)
	leaf(kindBlockMath, s.math)
	leaf(ast.KindRawHTML, literalHTML)
	leaf(ast.KindHTMLBlock, literalHTML)
}

// literalHTML shows HTML in an answer as text.
func literalHTML(source []byte, n ast.Node) string {
	if raw, ok := n.(*ast.RawHTML); ok {
		return html.EscapeString(string(raw.Segments.Value(source)))
	}
	lines := string(n.Lines().Value(source))
	if block, ok := n.(*ast.HTMLBlock); ok && block.HasClosure() {
		lines += string(block.ClosureLine.Value(source))
	}
	return "<p>" + html.EscapeString(strings.TrimSuffix(lines, "\n")) + "</p>\n"
}

func (s style) codeBlock(source []byte, n ast.Node) string {
	var language string
	if fenced, ok := n.(*ast.FencedCodeBlock); ok {
		language = html.EscapeString(string(fenced.Language(source)))
	}
	code := html.EscapeString(strings.TrimSuffix(string(n.Lines().Value(source)), "\n"))
	title, body := language, "<code>"+code+"</code>"
	if language != "" {
		body = `<code class="language-` + language + `">` + code + "</code>"
	}
	buttons := `<button type="button" aria-label="Copy">Copy</button>`
	if s.Code != CodePlain {
		body = s.editor(language, strings.Split(code, "\n"))
		if language == "python" {
			title, buttons = "Python", buttons+`<button type="button" aria-label="Run code">Run</button>`
		}
	}
	header := "<div>" + title + "</div><div>" + buttons + "</div>"
	if s.Layout == September {
		return `<div class="code" data-markdown-copy="code-block"><div class="code-head" data-markdown-copy="exclude">` +
			header + `</div><div class="code-body">` + body + "</div></div>\n"
	}
	return `<pre><div class="code"><div class="code-head">` + header + `</div><div class="code-body">` + body + "</div></div></pre>\n"
}

// editor draws escaped lines as CodeMirror does.
func (s style) editor(language string, lines []string) string {
	var out strings.Builder
	for i, line := range lines {
		switch {
		case s.Layout == September && line == "":
			line = `<div class="cm-line"><br></div>`
		case s.Layout == September:
			line = `<div class="cm-line">` + tokens(line) + "</div>"
		case i > 0:
			line = "<br>" + tokens(line)
		default:
			line = tokens(line)
		}
		out.WriteString(line)
	}
	if s.Layout == September {
		return `<div class="cm-editor"><div class="cm-scroller"><div class="cm-content" data-language="` + language + `">` +
			out.String() + "</div></div></div>"
	}
	return `<div id="code-block-viewer" dir="ltr" class="cm-editor"><div class="cm-scroller"><div class="cm-content cm-readonly">` +
		out.String() + "</div></div></div>"
}

// tokens puts a line's indent and its text in separate spans.
func tokens(line string) (spans string) {
	rest := strings.TrimLeft(line, " \t")
	for _, part := range []string{line[:len(line)-len(rest)], rest} {
		if part != "" {
			spans += "<span>" + part + "</span>"
		}
	}
	return spans
}

package api

import (
	"bytes"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// renderLimit is the longest answer that is rendered. A longer one is shown as its source.
const renderLimit = 256 << 10

// markdown has no parser for HTML, so tags are text like any other.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...),
			parser.WithInlineParsers(util.Prioritized(formulas{}, 1), util.Prioritized(twoTildes{extension.NewStrikethroughParser()}, 500)),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.TaskList, extension.Linkify,
		),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(references{}, 1), util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500))),
	)
})

// twoTildes strikes nothing out for a single one, as in "3~5 days".
type twoTildes struct{ parser.InlineParser }

func (p twoTildes) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	if line, _ := block.PeekLine(); !bytes.HasPrefix(line, []byte("~~")) {
		return nil
	}
	return p.InlineParser.Parse(parent, block, context)
}

// render turns an answer into HTML that runs nothing and loads nothing. A formula is text in it, for the page to typeset.
func render(source string) string {
	var page strings.Builder
	if raw := []byte(source); len(raw) > renderLimit || markdown().Renderer().Render(&page, raw, parseWithFormulas(markdown().Parser(), raw)) != nil {
		return "<pre>" + html.EscapeString(source) + "</pre>"
	}
	return page.String()
}

// references draws an image as a link to it, and a link as its text unless it leads to the web or to mail.
type references struct{}

func (references) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(kindFormula, renderFormula)
	registry.Register(ast.KindLink, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		return ast.WalkContinue, anchor(w, util.URLEscape(node.(*ast.Link).Destination, true), "", entering)
	})
	registry.Register(ast.KindImage, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		return ast.WalkContinue, anchor(w, util.URLEscape(node.(*ast.Image).Destination, true), "Image: ", entering)
	})
	registry.Register(ast.KindAutoLink, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		link := node.(*ast.AutoLink)
		return ast.WalkContinue, anchor(w, link.URL(source), string(link.Label(source)), entering)
	})
}

func anchor(w util.BufWriter, destination []byte, label string, entering bool) error {
	markup := "<a>"
	if u, err := url.Parse(string(destination)); err == nil && (u.Scheme == "mailto" || u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")) {
		markup = `<a href="` + html.EscapeString(string(destination)) + `" target="_blank" rel="noopener noreferrer">`
	}
	if markup += html.EscapeString(label); !entering {
		markup = "</a>"
	}
	_, err := w.WriteString(markup)
	return err
}

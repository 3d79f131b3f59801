// Package markdown rebuilds an answer's Markdown from the HTML that a chat page drew for it.
//
// The result is GitHub-flavoured Markdown with TeX between \( \) or \[ \]. It is equal to the
// source when parsed, as far as the page shows the source, with code and TeX byte for byte.
//
// html-to-markdown 2.5 does worse on this package's tests. With plugins for code, formulas, citations, links
// and escapes, it changed the meaning of 555 of TestRoundTrip's 1,000 texts, and of 97 with its lists, quotes
// and emphasis replaced too. It also alters code: it joins spaces, reads U+F002 as a line break, and lets a
// block's later lines fall out of a quote.
package markdown

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// ErrPartial says that the page has drawn only a part of a code block.
var ErrPartial = errors.New("the page shows only a part of a code block")

// ErrDiagram says that the page has drawn a diagram or a formula, and does not hold its source.
var ErrDiagram = errors.New("the page shows a diagram or a formula without its source")

// Rules are CSS selector lists that describe a site's markup. Any may be empty.
type Rules struct {
	// Drop matches what is no part of an answer, besides buttons, icons and hidden text.
	Drop string `json:"drop"`
	// Keep matches what is part of an answer although it would be dropped, such as a file's button.
	Keep string `json:"keep"`
	// CodeBlock matches a code block together with its header. A pre element always is one.
	CodeBlock string `json:"code_block"`
	// CodeBody matches the code within a block. The default is its code element.
	CodeBody string `json:"code_body"`
	// CodeLine matches each line, where a body has an element for each.
	CodeLine string `json:"code_line"`
	// CodeHeader matches the part of a block that names its language. If it is empty, only
	// attributes name a language.
	CodeHeader string `json:"code_header"`
	// CodeGap matches what stands in for lines that are not drawn.
	CodeGap string `json:"code_gap"`
	// Diagram matches a drawn Mermaid diagram, together with its source where the page has that.
	Diagram string `json:"diagram"`
	// Citation matches a citation's link, or an element around it.
	Citation string `json:"citation"`
	// MathSource is no selector, but the name of an attribute that holds a formula's TeX.
	MathSource string `json:"math_source"`
	// Plain matches a body whose text is its source, in an app that draws others as Markdown.
	Plain string `json:"plain"`
	// Verbatim is true of an app that draws no Markdown, so that an answer's text is its source.
	Verbatim bool `json:"verbatim"`
}

// Document is an answer, with its links in reading order.
type Document struct {
	Markdown string
	Links    []Link
}

// Link is a link or a citation.
type Link struct {
	Text, URL string
	Citation  bool
}

// Converter turns one site's HTML into Markdown. It is safe for concurrent use.
type Converter struct {
	drop, keep, codeBlock, codeBody, codeLine, codeHeader, codeGap, diagram, citation, plain cascadia.SelectorGroup

	mathSource string
	verbatim   bool
}

// New compiles rules, and names the one that is not a selector list.
func New(rules Rules) (*Converter, error) {
	c := &Converter{mathSource: rules.MathSource, verbatim: rules.Verbatim}
	for _, rule := range []struct {
		name, selectors string
		into            *cascadia.SelectorGroup
	}{
		{"drop", rules.Drop, &c.drop},
		{"keep", rules.Keep, &c.keep},
		{"code_block", rules.CodeBlock, &c.codeBlock},
		{"code_body", rules.CodeBody, &c.codeBody},
		{"code_line", rules.CodeLine, &c.codeLine},
		{"code_header", rules.CodeHeader, &c.codeHeader},
		{"code_gap", rules.CodeGap, &c.codeGap},
		{"diagram", rules.Diagram, &c.diagram},
		{"plain", rules.Plain, &c.plain},
		{"citation", rules.Citation, &c.citation},
	} {
		if strings.TrimSpace(rule.selectors) == "" {
			continue
		}
		group, err := cascadia.ParseGroup(rule.selectors)
		if err != nil {
			return nil, fmt.Errorf("markdown rule %s: %w", rule.name, err)
		}
		*rule.into = group
	}
	return c, nil
}

// Convert reads the HTML of one or more answer bodies. It refuses HTML nested over 512 deep.
// With ErrDiagram it returns all the rest, whose links are still right.
func (c *Converter) Convert(source string) (Document, error) {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return Document{}, fmt.Errorf("parse the answer's HTML: %w", err)
	}
	if c.verbatim || cascadia.Query(root, c.plain) != nil || c.isBareJSON(root) {
		return Document{Markdown: strings.TrimSpace(c.text(root))}, nil
	}
	if cascadia.Query(root, c.codeGap) != nil {
		return Document{}, ErrPartial
	}
	r := renderer{Converter: c, roles: map[*html.Node]role{}}
	r.classify(root)
	r.document.Markdown = joinBlocks(r.blocks(root), false)
	return r.document, r.err
}

var marked = cascadia.MustCompile(`body :not(div, p, span, br)`)

// isBareJSON reports whether a body is a JSON object or list, with nothing in it that was drawn as Markdown.
func (c *Converter) isBareJSON(root *html.Node) bool {
	text := strings.TrimSpace(c.text(root))
	return strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text)) && !slices.ContainsFunc(cascadia.QueryAll(root, marked), func(n *html.Node) bool {
		return c.text(n) != "" && !c.dropped(n) && c.text(n) != attr(n, "href") // a bare address stays as it is
	})
}

// renderer holds the state of one conversion.
type renderer struct {
	*Converter
	roles     map[*html.Node]role
	document  Document
	listDepth int
	err       error
}

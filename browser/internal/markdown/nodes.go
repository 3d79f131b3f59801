package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// role is what a node is to the answer.
type role int

const (
	roleInline role = iota
	roleDropped
	roleBlock
	roleCode
	roleMath
	roleCitation
)

// classify records the roles of n and what is under it, and reports whether n is laid out as a block.
func (r *renderer) classify(n *html.Node) bool {
	switch {
	case n.Type == html.TextNode:
		return false
	case r.dropped(n):
		if r.roles[n] = roleDropped; n.DataAtom == atom.Svg && attr(n, "aria-roledescription") != "" && !r.drop.Match(n) {
			r.err = ErrDiagram // Mermaid marks its drawings so
		}
		return false
	case r.isMath(n):
		r.roles[n] = roleMath
		return false
	case n.DataAtom == atom.Pre || r.codeBlock.Match(n) || r.diagram.Match(n):
		r.roles[n] = roleCode
		return true
	case r.citation.Match(n):
		r.roles[n] = roleCitation
	}
	block := isBlockTag(n.DataAtom)
	for child := range n.ChildNodes() {
		block = r.classify(child) || block
	}
	if !block || r.roles[n] == roleCitation || n.DataAtom == atom.A {
		return false
	}
	r.roles[n] = roleBlock
	return true
}

func (c *Converter) dropped(n *html.Node) bool {
	if n.Type != html.ElementNode {
		return n.Type == html.CommentNode
	}
	_, unseen := lookup(n, "hidden")
	switch n.DataAtom {
	case atom.Button, atom.Svg, atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Head:
		unseen = true
	default:
		unseen = unseen || hasClass(n, "sr-only")
	}
	return (unseen || c.drop.Match(n)) && !c.keep.Match(n)
}

func isBlockTag(tag atom.Atom) bool {
	switch tag {
	case atom.P, atom.Div, atom.Ul, atom.Ol, atom.Li, atom.Blockquote, atom.Table, atom.Hr,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Section, atom.Article, atom.Main,
		atom.Header, atom.Footer, atom.Aside, atom.Figure, atom.Figcaption, atom.Details, atom.Summary,
		atom.Body, atom.Dl, atom.Dt, atom.Dd, atom.Tr, atom.Td, atom.Th:
		return true
	default:
		return false
	}
}

func lookup(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attr(n *html.Node, name string) string {
	value, _ := lookup(n, name)
	return value
}

func hasClass(n *html.Node, class string) bool {
	classes := attr(n, "class")
	return strings.Contains(classes, class) && slices.Contains(strings.Fields(classes), class)
}

// first returns n or its first descendant that passes the test, or nil.
func first(n *html.Node, test func(*html.Node) bool) *html.Node {
	if test(n) {
		return n
	}
	for below := range n.Descendants() {
		if test(below) {
			return below
		}
	}
	return nil
}

// texts lists the visible text under n, but for that under skip. A br is a newline, and a block starts a line.
func (c *Converter) texts(list []string, n, skip *html.Node) []string {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			list = append(list, child.Data)
		case child == skip || c.dropped(child):
		case child.DataAtom == atom.Br:
			list = append(list, "\n")
		default:
			if len(list) > 0 && isBlockTag(child.DataAtom) && !strings.HasSuffix(list[len(list)-1], "\n") {
				list = append(list, "\n")
			}
			list = c.texts(list, child, skip)
		}
	}
	return list
}

func (c *Converter) text(n *html.Node) string { return strings.Join(c.texts(nil, n, nil), "") }

func (c *Converter) isMath(n *html.Node) bool {
	return n.DataAtom == atom.Math || n.Data == "mjx-container" || hasClass(n, "katex") || isDisplayMath(n) || attr(n, c.mathSource) != ""
}

func isDisplayMath(n *html.Node) bool {
	return hasClass(n, "katex-display") || n.DataAtom == atom.Math && attr(n, "display") == "block"
}

// math returns a formula's TeX between its delimiters, or "" if the page does not hold the TeX.
func (c *Converter) math(n *html.Node) (tex string) {
	if note := first(n, func(n *html.Node) bool { return attr(n, "encoding") == "application/x-tex" }); note != nil {
		tex = c.text(note)
	} else if holder := first(n, func(n *html.Node) bool { return attr(n, c.mathSource) != "" }); holder != nil {
		tex = attr(holder, c.mathSource)
	}
	switch {
	case tex == "":
		return ""
	case first(n, isDisplayMath) == nil:
		return `\(` + tex + `\)`
	case strings.ContainsAny(tex, "\n%"): // A comment would run over a delimiter on its line.
		return "\\[\n" + strings.Trim(tex, "\n") + "\n\\]"
	}
	return `\[` + tex + `\]`
}

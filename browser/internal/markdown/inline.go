package markdown

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func (r *renderer) inlineChildren(run *inlineRun, parent *html.Node) {
	for n := range parent.ChildNodes() {
		r.inline(run, n)
	}
}

// stacked matches the parts of a formula that lose their meaning as a row of characters, as ½ would in "12".
var stacked = cascadia.MustCompile("mfrac, msqrt, mroot, msub, msup, msubsup, munder, mover, munderover, mtable, .vlist")

func (r *renderer) inline(run *inlineRun, n *html.Node) {
	if n.Type == html.TextNode {
		run.addText(n.Data)
		return
	}
	switch r.roles[n] {
	case roleDropped:
	case roleMath:
		if tex := r.math(n); tex != "" {
			run.add(token{kind: texToken, text: tex})
		} else if drawn := cmp.Or(first(n, func(n *html.Node) bool { return n.DataAtom == atom.Math }), n); r.text(drawn) != "" && cascadia.Query(drawn, stacked) == nil {
			run.addText(r.text(drawn))
		} else {
			r.err = ErrDiagram
		}
	case roleCode:
		_, text := r.code(n)
		run.addText(" ")
		run.addCode(strings.TrimSuffix(text, "\n"))
		run.addText(" ")
	case roleCitation:
		r.cite(run, n)
	case roleBlock:
		run.addText(" ")
		r.inlineChildren(run, n)
		run.addText(" ")
	case roleInline:
		r.element(run, n)
	}
}

func (r *renderer) element(run *inlineRun, n *html.Node) {
	span := func(tag string) {
		run.open(tag)
		r.inlineChildren(run, n)
		run.close()
	}
	switch n.DataAtom {
	case atom.Br:
		run.breaks++
	case atom.Strong, atom.B:
		span("strong")
	case atom.Em, atom.I:
		span("em")
	case atom.Del, atom.S, atom.Strike:
		span("del")
	case atom.Sub, atom.Sup, atom.Kbd:
		span(n.Data)
	case atom.Code:
		run.addCode(r.text(n))
	case atom.A:
		r.link(run, n)
	case atom.Img:
		if source := attr(n, "src"); source != "" {
			run.addLink("![", target(source, attr(n, "title")), func() { run.addText(attr(n, "alt")) })
		}
	case atom.Input:
		if attr(n, "type") == "checkbox" {
			box := "[ ]"
			if _, checked := lookup(n, "checked"); checked {
				box = "[x]"
			}
			run.add(token{kind: markupToken, text: box})
			run.addText(" ")
		}
	default:
		r.inlineChildren(run, n)
	}
}

var autolink = regexp.MustCompile(`^https?://[^\x00-\x20<>|]+$`)

func (r *renderer) link(run *inlineRun, n *html.Node) {
	address, ok := lookup(n, "href")
	if !ok || run.inLink {
		r.inlineChildren(run, n)
		return
	}
	text, title := r.text(n), attr(n, "title")
	r.document.Links = append(r.document.Links, Link{Text: strings.Join(strings.Fields(text), " "), URL: address})
	styled := first(n, func(below *html.Node) bool {
		return below != n && below.Type == html.ElementNode && below.DataAtom != atom.Span && below.DataAtom != atom.Svg
	})
	if text == address && title == "" && styled == nil && autolink.MatchString(address) {
		run.add(token{kind: markupToken, text: "<" + address + ">"})
		return
	}
	run.addLink("[", target(address, title), func() { r.inlineChildren(run, n) })
}

// counter is a citation's count of further sources.
var counter = regexp.MustCompile(`\s*\+\d+$`)

// cite writes each link of a citation under its first label. The rest is an icon, a count, and the
// labels of other sources that slide in.
func (r *renderer) cite(run *inlineRun, n *html.Node) {
	address := attr(n, "href")
	if address == "" {
		for child := range n.ChildNodes() {
			r.cite(run, child)
		}
		return
	}
	label := ""
	for _, text := range r.texts(nil, n, nil) {
		label = cmp.Or(label, counter.ReplaceAllString(strings.TrimSpace(text), ""))
	}
	label = cmp.Or(label, address)
	r.document.Links = append(r.document.Links, Link{Text: label, URL: address, Citation: true})
	run.addLink("[", target(address, ""), func() { run.addText(label) })
}

var (
	addressEscapes = strings.NewReplacer(`\`, `\\`, "<", `\<`, ">", `\>`, "\n", "%0A", "\r", "%0D", "\t", "%09")
	titleEscapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "&#10;")
	entities       = regexp.MustCompile(`&(#?[0-9A-Za-z]{1,32};)`)
)

// target is the end of a link. Parentheses are never escaped, since \( would open a formula.
func target(address, title string) string {
	text := addressEscapes.Replace(entities.ReplaceAllString(address, "&amp;$1"))
	if text == "" || strings.Contains(text, " ") || !balanced(text, '(', ')') {
		text = "<" + text + ">"
	}
	if title != "" {
		text += ` "` + titleEscapes.Replace(entities.ReplaceAllString(title, "&amp;$1")) + `"`
	}
	return "](" + text + ")"
}

func balanced(text string, opener, closer byte) bool {
	depth := 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch text[i] {
		case opener:
			depth++
		case closer:
			depth--
		}
	}
	return depth == 0
}

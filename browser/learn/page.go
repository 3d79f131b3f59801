package learn

import (
	"slices"
	"strings"

	"cbq/browser"
)

// frame is a copy of the page as a tree.
type frame struct {
	url, gesture string
	number       int // in the lesson
	nodes        []*node
	alarms       []string
}

type node struct {
	browser.Node
	frame   *frame
	parent  *node
	kids    []*node
	at, end int // its place in the frame, and the place after all that it holds
	depth   int
	index   int  // its place in the corpus
	typed   bool // it lies in a field
	content bool // it is a part of what was said, and so no landmark
}

func newFrame(copied browser.Frame) *frame {
	f := &frame{url: copied.URL, gesture: copied.Gesture, alarms: copied.Alarms}
	for at, one := range copied.Nodes {
		n := &node{Node: one, frame: f, at: at, typed: one.Draft != nil}
		if one.Parent >= 0 {
			n.parent = f.nodes[one.Parent]
			n.parent.kids, n.depth, n.typed = append(n.parent.kids, n), n.parent.depth+1, n.typed || n.parent.typed
		}
		for above := n; above != nil; above = above.parent {
			above.end = at + 1
		}
		f.nodes = append(f.nodes, n)
	}
	return f
}

// fields lists the visible places in which a prompt could be typed.
func (f *frame) fields() []*node {
	return filter(f.nodes, func(n *node) bool { return n.Draft != nil && !n.Unseen && n.Attrs["aria-hidden"] != "true" })
}

// said is the letters of all that the page shows outside its fields.
func (f *frame) said() string {
	return letters(join(filter(f.nodes, func(n *node) bool { return !n.Unseen && !n.typed })))
}

// all is the node with all that it holds.
func (n *node) all() []*node { return n.frame.nodes[n.at:n.end] }

func (n *node) holds(other *node) bool {
	return other != nil && n.frame == other.frame && n.at <= other.at && other.at < n.end
}

func (n *node) text() string { return join(n.all()) }

func (n *node) is(tags ...string) bool { return slices.Contains(tags, n.Tag) }

func (n *node) has(attribute string) bool {
	_, present := n.Attrs[attribute]
	return present
}

// closest returns the node or its nearest ancestor that passes a test, or nil.
func (n *node) closest(test func(*node) bool) *node {
	for n != nil && !test(n) {
		n = n.parent
	}
	return n
}

// climb lists the node and its ancestors, for as long as those pass a test.
func (n *node) climb(test func(*node) bool) []*node {
	chain := []*node{n}
	for n = n.parent; n != nil && test(n); n = n.parent {
		chain = append(chain, n)
	}
	return chain
}

// around is the lowest node that holds all of some nodes of one frame.
func around(nodes ...*node) *node {
	return nodes[0].closest(func(n *node) bool {
		return !slices.ContainsFunc(nodes, func(other *node) bool { return !n.holds(other) })
	})
}

func (n *node) isButton() bool {
	return n.is("button") || n.Attrs["role"] == "button" || n.is("input") && slices.Contains([]string{"submit", "button", "image"}, n.Attrs["type"])
}

// isControl reports whether the node is a button, or is made to look like one.
func (n *node) isControl() bool {
	return n.isButton() || n.Pointer && n.parent != nil && !n.parent.Pointer && !n.is("svg") && n.closest((*node).isButton) == nil
}

func (n *node) disabled() bool { return n.has("disabled") || n.Attrs["aria-disabled"] == "true" }

// isProse reports whether the node is a block of the kind that Markdown is drawn with.
func (n *node) isProse() bool {
	return n.is("p", "ul", "ol", "li", "pre", "blockquote", "table", "thead", "tbody", "tr", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6")
}

func (n *node) isInline() bool {
	return n.is("", "span", "a", "b", "i", "u", "s", "em", "strong", "code", "del", "sub", "sup", "mark", "small", "br")
}

// names is all that an element's attributes call it.
func (n *node) names() string {
	words := []string{n.Tag}
	for name, value := range n.Attrs {
		if name != "style" && name != "d" {
			words = append(words, name, value)
		}
	}
	return strings.Join(words, " ")
}

// shape is equal for nodes that the same line of a page's code has drawn.
func (n *node) shape() string { return n.Tag + " " + n.Attrs["class"] }

// lineage is the shapes of the node and its nearest ancestors.
func (n *node) lineage() (shapes string) {
	for range 3 {
		if n != nil {
			shapes, n = shapes+n.shape()+"<", n.parent
		}
	}
	return shapes
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func firstOf(nodes []*node, test func(*node) bool) *node {
	if i := slices.IndexFunc(nodes, test); i >= 0 {
		return nodes[i]
	}
	return nil
}

func last[T any](items []T) T { return items[len(items)-1] }

// outermost drops each node that lies in another of the list, which is in document order.
func outermost(nodes []*node) (kept []*node) {
	for _, n := range nodes {
		if len(kept) == 0 || !last(kept).holds(n) {
			kept = append(kept, n)
		}
	}
	return kept
}

// within returns a test for lying in any of some nodes.
func within(holders ...*node) func(*node) bool {
	return func(n *node) bool {
		return slices.ContainsFunc(holders, func(holder *node) bool { return holder.holds(n) })
	}
}

// inside lists some nodes with all that they hold.
func inside(holders ...*node) (nodes []*node) {
	for _, holder := range holders {
		nodes = append(nodes, holder.all()...)
	}
	return nodes
}

// join is the text of the text nodes in a list.
func join(nodes []*node) string {
	var text strings.Builder
	for _, n := range nodes {
		text.WriteString(n.Text)
	}
	return text.String()
}

// letters reduces a text to what any way of drawing it keeps.
func letters(text string) string { return strings.ToLower(browser.Letters(text)) }

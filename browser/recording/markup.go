package recording

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"cbq/browser"
)

var (
	// droppedAttribute would run code, load something, or hold what was typed.
	droppedAttribute = regexp.MustCompile(`^(on.*|style|src|srcset|srcdoc|poster|data|action|formaction|content|value|nonce)$`)
	namingAttribute  = regexp.MustCompile(`^(class|role|type|dir|contenteditable|encoding|display|viewBox|data-(testid|test-id|slot|state))$`)
	spokenAttribute  = regexp.MustCompile(`^(title|alt|aria-(label|description|valuetext))$|placeholder`)
	plainName        = regexp.MustCompile(`^[a-zA-Z][\w:.-]*$`)
	drawnPath        = regexp.MustCompile(`^[MmLlHhVvCcSsQqTtAaZze\d\s.,+-]*$`)
)

// markup renders a frame's body as HTML. field is the id of the node in which the prompt was typed.
func (m *mask) markup(frame *browser.Frame, field int64) string {
	built := make([]*html.Node, len(frame.Nodes))
	inButton := make([]bool, len(frame.Nodes))
	for i, node := range frame.Nodes {
		inButton[i] = node.Tag == "button" || node.Parent >= 0 && inButton[node.Parent]
		switch {
		case node.Tag != "":
			built[i] = m.element(frame, node, field)
		case inButton[i]:
			built[i] = &html.Node{Type: html.TextNode, Data: m.label(node.Text)}
		default:
			built[i] = &html.Node{Type: html.TextNode, Data: m.text(node.Text)}
		}
		if node.Parent >= 0 && frame.Nodes[node.Parent].Draft == nil { // a draft is no part of the markup
			built[node.Parent].AppendChild(built[i])
		}
	}
	var text strings.Builder
	if len(built) > 0 {
		_ = html.Render(&text, built[0]) // it stops only at a void element with children
	}
	return text.String()
}

func (m *mask) element(frame *browser.Frame, node browser.Node, field int64) *html.Node {
	element := &html.Node{Type: html.ElementNode, Data: node.Tag}
	set := func(name, value string) { element.Attr = append(element.Attr, html.Attribute{Key: name, Val: value}) }
	for _, name := range slices.Sorted(maps.Keys(node.Attrs)) {
		if plainName.MatchString(name) && !droppedAttribute.MatchString(name) {
			set(name, m.attribute(name, node.Attrs[name]))
		}
	}
	if node.Hidden && (node.Parent < 0 || !frame.Nodes[node.Parent].Hidden) {
		set("style", "display:none")
	}
	if node.ID == field {
		set(FieldMark, "")
	}
	if node.Target && frame.Gesture == "click" {
		set(ClickedMark, "")
	}
	return element
}

func (m *mask) attribute(name, value string) string {
	switch {
	case name == "d" && drawnPath.MatchString(value):
		return value
	case namingAttribute.MatchString(name):
		return m.name(value, m.shown)
	case strings.HasSuffix(name, "href"):
		return m.address(value)
	case spokenAttribute.MatchString(name), strings.ContainsAny(value, " \n") && !strings.HasSuffix(name, "ids"):
		return m.label(value)
	}
	return m.code(value)
}

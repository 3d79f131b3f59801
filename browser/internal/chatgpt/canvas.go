package chatgpt

import (
	"encoding/json"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// Before writing blocks, a model wrote a canvas by calling these tools.
const (
	canvasTools  = "canmore."
	canvasCreate = canvasTools + "create_textdoc"
	canvasUpdate = canvasTools + "update_textdoc"
)

func (m *message) writesCanvas() bool {
	return m.role() == "assistant" && strings.HasPrefix(m.recipient(), canvasTools)
}

// renderCanvas returns the document that a call writes. An update can be read only if it replaces
// the whole, since a pattern applies to a text that the person may have edited meanwhile.
func renderCanvas(call *message, later []*message) rendering {
	var kind string
	if len(later) > 0 && later[0].role() == "tool" {
		if later[0].ending() == stream.Failed {
			return rendering{}
		}
		kind = tree.TextAt(later[0].meta(), "canvas", "textdoc_type")
	}
	var arguments, content any
	_ = json.Unmarshal([]byte(call.text()), &arguments) // What does not parse has no content.
	switch updates := tree.ListAt(arguments, "updates"); {
	case call.recipient() == canvasCreate:
		kind, content = tree.TextAt(arguments, "type"), tree.At(arguments, "content")
	case call.recipient() == canvasUpdate && len(updates) == 1 && tree.TextAt(updates[0], "pattern") == ".*":
		content = tree.At(updates[0], "replacement")
	}
	text, ok := content.(string)
	if !ok {
		return rendering{unknown: call.recipient()}
	}
	if language, isCode := strings.CutPrefix(kind, "code/"); isCode {
		return rendering{text: fenced(language, text)}
	}
	return renderMarkup(text, call, nil)
}

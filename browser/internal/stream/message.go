package stream

import (
	"cmp"
	"strings"
)

// message is one ChatGPT message as one source has built it.
type message struct {
	// root is the tree {message, conversation_id, error}.
	root   any
	source *source
	// damaged is set when a delta that could touch the answer did not apply.
	damaged bool
}

func (m *message) id() string   { return textAt(m.root, "message", "id") }
func (m *message) role() string { return textAt(m.root, "message", "author", "role") }
func (m *message) kind() string { return textAt(m.root, "message", "content", "content_type") }
func (m *message) parts() []any { return listAt(m.root, "message", "content", "parts") }
func (m *message) meta() any    { return at(m.root, "message", "metadata") }

func (m *message) hidden() bool {
	return flagAt(m.meta(), "is_visually_hidden_from_conversation")
}

func (m *message) prose() bool {
	kind := m.kind()
	return kind == "text" || kind == "multimodal_text"
}

// addressesUser tells an answer, shown or not, from reasoning and from a call to a tool.
func (m *message) addressesUser() bool {
	return m.role() == "assistant" && m.prose() &&
		cmp.Or(textAt(m.root, "message", "recipient"), "all") == "all" &&
		textAt(m.root, "message", "channel") != "analysis"
}

func (m *message) isAnswer() bool { return m.addressesUser() && !m.hidden() }

func (m *message) showsImage() bool {
	if m.role() == "user" || m.hidden() {
		return false
	}
	for _, part := range m.parts() {
		if textAt(part, "content_type") == "image_asset_pointer" {
			return true
		}
	}
	return false
}

func (m *message) length() int {
	total := 0
	for _, part := range m.parts() {
		text, _ := asText(part)
		total += len(text)
	}
	return total
}

func (m *message) markdown() string {
	return resolveMarks(joinParts(m.parts()), listAt(m.meta(), "content_references"), m.ending() == Finished)
}

func (m *message) model() string {
	return cmp.Or(textAt(m.meta(), "resolved_model_slug"), textAt(m.meta(), "model_slug"))
}

// ending is the turn's ending, supposing that this message is its last.
func (m *message) ending() Ending {
	status := textAt(m.root, "message", "status")
	if flagAt(m.meta(), "is_error") || status == "failed" || status == "finished_error" {
		return Failed
	}
	switch textAt(m.meta(), "finish_details", "type") {
	case "max_tokens", "length", "interrupted", "content_filter":
		return Cut
	}
	switch status {
	case "finished_partial_completion", "finished_partial", "interrupted", "cancelled", "incomplete":
		return Cut
	case "finished_successfully":
		if flagAt(m.root, "message", "end_turn") {
			return Finished
		}
	}
	return Open
}

// supersedes reports whether m should be shown in place of another copy of the same message. A
// replay takes over only once it has caught up, so that the text does not shrink meanwhile.
func (m *message) supersedes(shown *message) bool {
	if m.source == shown.source || m.ending() != Open {
		return true
	}
	return shown.ending() == Open && m.length() >= shown.length()
}

func joinParts(parts []any) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i], _ = asText(part)
	}
	return strings.Join(texts, "")
}

// touchesAnswer reports whether a change at pointer could alter what the user gets or how the turn ends.
func (m *message) touchesAnswer(pointer string) bool {
	if field, ok := strings.CutPrefix(pointer, "/message/metadata/"); ok {
		field, _, _ = strings.Cut(field, "/")
		switch field {
		case "finish_details", "is_error", "is_visually_hidden_from_conversation":
			return true
		case "content_references":
			return m.addressesUser()
		}
		return false
	}
	if strings.HasPrefix(pointer, "/message/content/") {
		return m.addressesUser()
	}
	return true
}

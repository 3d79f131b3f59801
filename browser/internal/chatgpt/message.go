package chatgpt

import (
	"cmp"
	"slices"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// message is one ChatGPT message, from a record or as one source has built it.
type message struct {
	// root is the tree {message, conversation_id, error}.
	root   any
	source *source
	// damaged is set when a delta that could touch the answer did not apply.
	damaged bool
	// pushed is set on a copy that came in an update to the conversation, outside the turn's stream.
	pushed bool
	// widget is the decoded state of the message's widget, until the message changes.
	widget *any
}

func newMessage(body any, conversationID string, s *source) *message {
	return &message{root: keptFields.prune(map[string]any{"message": body, "conversation_id": conversationID}), source: s}
}

func (m *message) id() string      { return tree.TextAt(m.root, "message", "id") }
func (m *message) role() string    { return tree.TextAt(m.root, "message", "author", "role") }
func (m *message) author() string  { return tree.TextAt(m.root, "message", "author", "name") }
func (m *message) channel() string { return tree.TextAt(m.root, "message", "channel") }
func (m *message) status() string  { return tree.TextAt(m.root, "message", "status") }
func (m *message) kind() string    { return tree.TextAt(m.root, "message", "content", "content_type") }
func (m *message) parts() []any    { return tree.ListAt(m.root, "message", "content", "parts") }
func (m *message) meta() any       { return tree.At(m.root, "message", "metadata") }

func (m *message) recipient() string {
	return cmp.Or(tree.TextAt(m.root, "message", "recipient"), "all")
}

func (m *message) hidden() bool {
	return tree.FlagAt(m.meta(), "is_visually_hidden_from_conversation")
}

func (m *message) isPrompt() bool {
	return m.role() == "user" && !m.hidden() && m.kind() != "user_editable_context"
}

// reasoning covers thoughts, and the remarks that a model makes among them.
func (m *message) reasoning() bool {
	switch m.kind() {
	case "thoughts", "reasoning_recap", "model_editable_context":
		return true
	}
	switch m.channel() {
	case "analysis", "commentary":
		return true
	case "":
		if tree.TextAt(m.meta(), "reasoning_status") == "is_reasoning" && m.ending() != stream.Finished {
			return true
		}
	}
	return tree.FlagAt(m.meta(), "is_thinking_preamble_message")
}

// isAnswer is true of whatever the assistant shows that is not known to be something else.
func (m *message) isAnswer() bool {
	return m.role() == "assistant" && m.recipient() == "all" && !m.reasoning() && !m.hidden()
}

// unknown names what the reader may be shown of this message, and cbq cannot read.
func (m *message) unknown() string {
	switch role := m.role(); {
	case role == "user", role == "system", role == "developer", role == "tool", m.hidden():
		return ""
	case role != "assistant":
		return "role " + role
	case !m.isAnswer():
		return ""
	case m.kind() != "text" && m.kind() != "multimodal_text":
		return cmp.Or(m.kind(), "content_type")
	case m.channel() != "" && m.channel() != "final":
		return "channel " + m.channel()
	case m.parts() == nil && m.ending() == stream.Finished:
		return "parts"
	}
	for _, part := range m.parts() {
		if _, ok := partText(part); !ok && !isPicture(part) {
			return cmp.Or(tree.TextAt(part, "content_type"), "part")
		}
	}
	if reason := m.finishReason(); m.ending() == stream.Finished && reason != "" && reason != "stop" {
		return "ending " + reason
	}
	return ""
}

func partText(part any) (string, bool) {
	if tree.TextAt(part, "content_type") == "audio_transcription" {
		part = tree.At(part, "text")
	}
	return tree.AsText(part)
}

func joinParts(parts []any) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i], _ = partText(part)
	}
	return strings.Join(texts, "")
}

// text is the message as it was written. A call to a tool can have it in place of parts.
func (m *message) text() string {
	return cmp.Or(joinParts(m.parts()), tree.TextAt(m.root, "message", "content", "text"))
}

func (m *message) length() int {
	total := 0
	for _, part := range m.parts() {
		text, _ := partText(part)
		total += len(text)
	}
	return cmp.Or(total, len(tree.TextAt(m.root, "message", "content", "text")))
}

// downgraded reports whether the app says that it gave the prompt to a smaller model, as it does at a limit.
func (m *message) downgraded() bool {
	return slices.ContainsFunc(tree.ListAt(m.meta(), "model_adjustments"), func(note any) bool { return strings.Contains(tree.TextAt(note), ":smaller_model") })
}

func (m *message) model() string {
	return cmp.Or(tree.TextAt(m.meta(), "resolved_model_slug"), tree.TextAt(m.meta(), "model_slug"))
}

func (m *message) finishReason() string { return tree.TextAt(m.meta(), "finish_details", "type") }

// complete reports whether the message was written to its end, as far as it says.
func (m *message) complete() bool {
	ending := m.ending()
	return (m.status() == "finished_successfully" || m.status() == "") && ending != stream.Cut && ending != stream.Failed
}

// ending is the turn's ending, supposing that this message is its last.
func (m *message) ending() stream.Ending {
	status := m.status()
	if tree.FlagAt(m.meta(), "is_error") || status == "failed" || status == "finished_error" || m.kind() == "system_error" {
		return stream.Failed
	}
	switch m.finishReason() {
	case "max_tokens", "length", "interrupted", "content_filter":
		return stream.Cut
	}
	switch status {
	case "finished_partial_completion", "finished_partial", "interrupted", "cancelled", "incomplete":
		return stream.Cut
	case "finished_successfully":
		if tree.FlagAt(m.root, "message", "end_turn") {
			return stream.Finished
		}
	}
	return stream.Open
}

// supersedes reports whether m should be shown in place of another copy of the same message. A
// replay takes over only once it has caught up, so that the text does not shrink meanwhile. What a
// background task pushes is newer than any copy in the stream.
func (m *message) supersedes(shown *message) bool {
	if m.role() == "tool" && (m.pushed || shown.pushed) {
		return m.pushed
	}
	if m.source == shown.source || m.ending() != stream.Open {
		return true
	}
	return shown.ending() == stream.Open && m.length() >= shown.length()
}

// apply carries out one delta, and reports whether it was to a field that is kept.
func (m *message) apply(pointer, op string, value any) bool {
	kept, ok := keptFields.under(pointer)
	if !ok {
		return false
	}
	if deltas, ok := value.([]any); ok && op == "patch" {
		changed := false
		for _, delta := range deltas {
			changed = m.apply(pointer+tree.TextAt(delta, "p"), tree.TextAt(delta, "o"), tree.At(delta, "v")) || changed
		}
		return changed
	}
	m.root, ok = tree.Edit(m.root, pointer, op, kept.prune(value))
	m.widget, m.damaged = nil, m.damaged || !ok && m.touchesAnswer(pointer)
	return true
}

// touchesAnswer reports whether a change to a kept field could alter what the user gets or how the turn ends.
func (m *message) touchesAnswer(pointer string) bool {
	if field, ok := strings.CutPrefix(pointer, "/message/metadata/"); ok {
		switch field, _, _ = strings.Cut(field, "/"); field {
		case "content_references", "model_dil_v2":
			return m.isAnswer()
		case "search_result_groups", "model_slug", "resolved_model_slug", "model_adjustments":
			return false
		}
	}
	if strings.HasPrefix(pointer, "/message/content/") {
		return m.isAnswer() || m.writesCanvas() || m.draws()
	}
	return true
}

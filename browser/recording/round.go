package recording

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"cbq/browser"
)

// ErrOtherText means that a person sent something else than Prompt.
var ErrOtherText = errors.New("another text was sent than the prompt")

// mostAnswering bounds the stages between the send and the end.
const mostAnswering = 10

// Round keeps those frames of a page that show the stages of a round.
type Round struct {
	empty, typed, latest *browser.Frame
	answering            []*browser.Frame
	field                int64  // the id of the node in which the prompt was typed
	other                string // a draft that is not the prompt, as it stood at a gesture
	shape                string // of the last frame that was kept
}

// Add takes the page's next frame.
func (r *Round) Add(frame *browser.Frame) error {
	r.latest = frame
	draft, field := draftOf(frame)
	switch {
	case r.Sent(), r.typed != nil && draft == "" && shows(frame, Prompt):
		if shape := shapeOf(frame); shape != r.shape && len(r.answering) < mostAnswering {
			r.shape, r.answering = shape, append(r.answering, frame)
		}
	case draft == Prompt:
		if r.other = ""; r.typed == nil || frame.Gesture != "" || r.typed.Gesture == "" {
			r.typed, r.field = frame, field
		}
	case draft != "":
		if r.typed = nil; frame.Gesture != "" && !shows(frame, draft) {
			r.other = draft
		}
	case r.other != "" && shows(frame, r.other):
		return ErrOtherText
	case r.typed == nil && field != 0:
		r.empty = frame
	}
	if r.empty == nil && r.typed != nil { // the prompt was there before the watch
		r.empty = r.typed
	}
	return nil
}

// HasField reports whether the page has had a place to type a prompt.
func (r *Round) HasField() bool {
	if r.latest == nil {
		return false
	}
	_, field := draftOf(r.latest)
	return field != 0 || r.empty != nil
}

// Sent reports whether the page has shown the prompt outside its field.
func (r *Round) Sent() bool { return len(r.answering) > 0 }

// SentFrom is the address at which the prompt was typed.
func (r *Round) SentFrom() string { return r.typed.URL }

// Showing changes with the page's text and controls.
func (r *Round) Showing() string { return shapeOf(r.latest) + textOf(r.latest) }

// draftOf returns the prompt if a visible field holds it, or else the longest draft, with its field's id. That is 0 without any.
func draftOf(frame *browser.Frame) (draft string, field int64) {
	for _, node := range frame.Nodes {
		if node.Draft == nil || node.Unseen || draft == Prompt {
			continue
		}
		if text := strings.TrimSpace(*node.Draft); field == 0 || text == Prompt || len(text) > len(draft) {
			draft, field = text, node.ID
		}
	}
	return draft, field
}

// textOf is all that the page shows outside its fields.
func textOf(frame *browser.Frame) string {
	var text strings.Builder
	typed := make([]bool, len(frame.Nodes))
	for i, node := range frame.Nodes {
		if typed[i] = node.Draft != nil || node.Parent >= 0 && typed[node.Parent]; !typed[i] && !node.Unseen {
			text.WriteString(node.Text)
		}
	}
	return text.String()
}

func shows(frame *browser.Frame, text string) bool {
	plain := func(s string) string { return strings.Join(word.FindAllString(s, -1), "") }
	return plain(text) != "" && strings.Contains(plain(textOf(frame)), plain(text))
}

// shapeOf changes with the address, the kinds of button and the parts that the profile knows, but not as an answer grows.
func shapeOf(frame *browser.Frame) string {
	kinds := map[string]bool{frame.URL: true}
	for _, node := range frame.Nodes {
		if node.Tag == "button" && !node.Hidden {
			kinds[node.Attrs["class"]+node.Attrs["aria-label"]+node.Attrs["data-testid"]] = true
		}
		for _, field := range node.Known {
			kinds[field] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(kinds)), "\n")
}

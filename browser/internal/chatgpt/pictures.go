package chatgpt

import (
	"cmp"
	"strings"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

func isPicture(part any) bool { return tree.TextAt(part, "content_type") == "image_asset_pointer" }

func (m *message) imageTask() string { return tree.TextAt(m.meta(), "image_gen_task_id") }

// draws is true of the image tool's messages. Other tools return pictures too, such as the pages of
// a file, but only for the model to look at.
func (m *message) draws() bool {
	return m.role() == "tool" && (m.imageTask() != "" || tree.At(m.meta(), "image_gen_title") != nil ||
		strings.HasPrefix(m.author(), "t2uay3k") || strings.HasPrefix(m.author(), "dalle"))
}

// pictures is what a turn has drawn, and is still drawing.
type pictures struct {
	count  int
	lastID string
	// pending counts the tasks that have brought no picture yet.
	pending int
	// last is true if the turn ends on a picture, where no message need say that it does.
	last bool
	// broken is set if the last attempt to draw was stopped or failed, and no answer says why.
	broken outcome
}

func (t *turn) pictures() pictures {
	var p pictures
	var waiting []string // tasks, oldest first
	drawn, ended := map[string]bool{}, t.closed
	assets := map[string]bool{}
	var broken *message
	for _, m := range t.messages {
		found, task, ending := false, m.imageTask(), m.ending()
		if m.complete() && (m.isAnswer() || m.draws() && !m.hidden()) {
			for _, part := range m.parts() {
				if isPicture(part) {
					found, assets[cmp.Or(tree.TextAt(part, "asset_pointer"), m.id())] = true, true
				}
			}
		}
		switch {
		case found:
			if task == "" && len(waiting) > 0 {
				task, waiting = waiting[0], waiting[1:]
			}
			drawn[task], broken = true, nil
			p.lastID, p.last, ended = m.id(), true, t.closed || ending == stream.Finished
		case m.draws() && (ending == stream.Failed || ending == stream.Cut):
			drawn[task], broken, p.last = true, m, false
		case m.draws() && task != "":
			waiting = append(waiting, task)
		case m.draws():
			p.last = p.last && m.complete()
		case m.role() == "assistant":
			speaks := m.isAnswer() && m.length() > 0
			p.last = p.last && m.complete() && m.recipient() == "all" && !speaks
			ended = ended || ending == stream.Finished
			if speaks && broken != nil && broken.imageTask() == "" {
				broken = nil
			}
		}
	}
	for _, task := range waiting {
		if !drawn[task] {
			p.pending++
		}
	}
	p.count, p.last = len(assets), p.last && ended
	switch {
	case broken == nil || !ended && broken.imageTask() == "": // The model may try again.
	case broken.ending() == stream.Cut:
		p.broken = outcome{ending: stream.Cut}
	default:
		p.broken = outcome{ending: stream.Failed, failure: "image generation failed"}
	}
	return p
}

// outcome corrects what the assistant's own messages say.
func (p pictures) outcome(said outcome) outcome {
	switch {
	case said.ending == stream.Cut || said.ending == stream.Failed:
		return said
	case p.broken.ending != stream.Open:
		return p.broken
	case p.pending > 0:
		return outcome{task: stream.TaskImage}
	case p.last:
		return outcome{ending: stream.Finished}
	}
	return said
}

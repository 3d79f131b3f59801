package chatgpt

import (
	"cmp"
	"strings"

	"cbq/browser/internal/stream"
)

const messageSeparator = "\n\n"

// turn reads a prompt's messages as an answer. Streams and records share it.
type turn struct {
	messages []*message
	// hints are the tools that the prompt's request switched on.
	hints []string
	// closed is true if the server has said that no message follows these, background tasks aside.
	closed bool
	// rendered is the text, until a message changes.
	rendered *rendering
}

// rendering is Markdown, and the name of the first thing that could not be turned into it.
type rendering struct{ text, unknown string }

// outcome is how a turn stands, by its messages or by one of its tasks.
type outcome struct {
	ending  stream.Ending
	task    stream.Task
	failure string
}

// state leaves it to Settle to weigh the damage. It reads the text only once the turn has ended.
func (t *turn) state() stream.State {
	var state stream.State
	var otherModel string
	for _, m := range t.messages {
		state.Damaged = state.Damaged || m.damaged
		state.Unknown = cmp.Or(state.Unknown, m.unknown())
		state.Stated, state.Downgraded = m.status() != "", state.Downgraded || m.downgraded()
		switch {
		case m.isAnswer():
			state.AnswerID, state.Model = m.id(), cmp.Or(m.model(), state.Model)
		case m.role() == "assistant":
			otherModel = cmp.Or(m.model(), otherModel)
		}
		if length := m.length(); length > 0 && (m.isAnswer() || m.writesCanvas()) {
			state.Length += min(state.Length, 1)*len(messageSeparator) + length
		}
	}
	state.Model = cmp.Or(state.Model, otherModel)

	pictures := t.pictures()
	if state.Images = pictures.count; state.Length == 0 && pictures.lastID != "" {
		state.AnswerID = pictures.lastID // A page draws no message that is empty.
	}
	result := pictures.outcome(t.outcome())
	if research := t.research(); research.started {
		result, state.Length = research.outcome(result), 0
		state.Unknown = cmp.Or(state.Unknown, research.unknown())
		if report := research.report(); report != nil {
			state.Research, state.Length, state.Model = true, report.length(), cmp.Or(report.model(), state.Model)
		}
	}
	state.Ending, state.Task, state.Error = result.ending, result.task, result.failure
	if state.Ending == stream.Finished || t.closed && !state.Stated {
		state.Unknown = cmp.Or(state.Unknown, t.render().unknown)
	}
	state.Damaged = state.Damaged || state.Ending == stream.Finished && t.hasGap()
	return state
}

// outcome is what the assistant's last word says. Housekeeping after an answer does not change it.
func (t *turn) outcome() outcome {
	var last *message
	for _, m := range t.messages {
		answered := last != nil && last.isAnswer() && last.ending() != stream.Open
		if m.isAnswer() || m.role() == "assistant" && !answered && (m.ending() != stream.Open || !m.complete()) {
			last = m
		}
	}
	switch {
	case last == nil:
	case last.ending() == stream.Cut:
		return outcome{ending: stream.Cut}
	case last.ending() == stream.Failed && last.isAnswer():
		return outcome{ending: stream.Failed, failure: cmp.Or(stripMarks(last.text()), stream.UnnamedError)}
	case last.ending() == stream.Failed && t.closed:
		return outcome{ending: stream.Failed, failure: stream.UnnamedError}
	case last.ending() == stream.Finished && last.isAnswer():
		return outcome{ending: stream.Finished}
	}
	return outcome{}
}

// hasGap reports whether one source left a message of the answer unfinished, and another went on
// with the next. Either its end was missed, or it belongs to an attempt that was given up.
func (t *turn) hasGap() bool {
	var open *message
	for _, m := range t.messages {
		switch {
		case !m.isAnswer():
		case open != nil && open.source != m.source:
			return true
		case !m.complete() && m.length() > 0:
			open = m
		}
	}
	return false
}

func (t *turn) render() rendering {
	if t.rendered == nil {
		t.rendered = &rendering{}
		if research := t.research(); !research.started {
			*t.rendered = t.renderMessages()
		} else if report := research.report(); report != nil {
			*t.rendered = renderReport(report)
		}
	}
	return *t.rendered
}

func (t *turn) renderMessages() rendering {
	var pieces []string
	var unknown string
	cited := sourcesOf(t.messages)
	document := -1 // the piece that is the canvas
	for i, m := range t.messages {
		var piece rendering
		switch {
		case m.isAnswer():
			piece = renderMessage(m, cited)
		case m.writesCanvas():
			piece = renderCanvas(m, t.messages[i+1:])
		}
		unknown = cmp.Or(unknown, piece.unknown)
		switch {
		case piece.text == "":
			continue
		case m.recipient() == canvasUpdate && document >= 0:
			pieces[document] = piece.text
			continue
		case m.writesCanvas():
			document = len(pieces)
		}
		pieces = append(pieces, piece.text)
	}
	return rendering{strings.Join(pieces, messageSeparator), unknown}
}

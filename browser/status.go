package browser

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/emulation"

	"cbq/browser/site"
	"cbq/tasks"
)

// Status is a page's status, with the view that it was read from.
type Status struct {
	tasks.PageStatus
	Snapshot *Snapshot `json:"-"` // with the last two exchanges
}

// Status reads the page and changes nothing in it. With html the view's last exchange has the markup of
// its answer, without the parts that only report progress. The caller judges that answer; see SetAnswerPhase.
func (t *Tab) Status(ctx context.Context, html bool) (*Status, error) {
	var seen struct {
		Snapshot           *Snapshot
		Hidden, StopSeen   bool
		Turns, Characters  int
		Preview            string
		Attachments, Voice []string
		Artifacts          tasks.ArtifactCounts
		HTML               []string
	}
	args := map[string]any{"html": html}
	err := t.call(ctx, "status", args, &seen)
	if err == nil && seen.Hidden && !t.drawing {
		if err = t.wake(ctx); err == nil {
			err = t.call(ctx, "status", args, &seen)
		}
	}
	if errors.Is(err, ErrChanged) {
		// Only a look can be had of a page that is off the site, or between two documents.
		if seen.Snapshot, err = t.Snapshot(ctx, Query{Tail: 1}); err == nil {
			seen.Snapshot = &Snapshot{URL: seen.Snapshot.URL, Title: seen.Snapshot.Title}
		}
	}
	if err != nil {
		return nil, err
	}

	view := seen.Snapshot
	t.place(view)
	s := &Status{Snapshot: view, PageStatus: tasks.PageStatus{
		Tab: t.id, URL: site.ShownURL(view.URL, view.Route), Title: view.Title, ConversationID: view.Route.ID, Generating: view.Generating, ModelSelection: view.Picker,
		Composer: tasks.ComposerStatus{
			Present: view.Composers > 0, Characters: utf8.RuneCountInString(view.Draft), Draft: preview(view.Draft),
			Attachments: append([]string{}, seen.Attachments...), SendEnabled: view.SendEnabled,
		},
		Turns: seen.Turns, Artifacts: seen.Artifacts, Blocker: (*tasks.BlockerStatus)(view.Blocker), VoiceControls: append([]string{}, seen.Voice...),
	}}
	if ex := view.Last(); ex != nil {
		ex.HTML, ex.Stopped = seen.HTML, ex.Stopped || seen.StopSeen
		s.Latest = &tasks.AnswerStatus{MessageID: ex.Turn.MessageID, Prompt: preview(ex.Prompt), Preview: seen.Preview, Characters: seen.Characters, Error: ex.Error}
		if s.Latest.Phase = tasks.PhaseUnanswered; !s.Generating && s.ConversationID != "" && !view.Shows(s.ConversationID) {
			s.Latest.Phase = tasks.PhaseLoading
		}
	}
	if view.Route.Place == site.SignIn {
		s.Blocker = &tasks.BlockerStatus{Code: tasks.CodeSignInRequired, What: "the sign-in page"}
	}
	s.Phase = s.pagePhase()
	return s, nil
}

// wake has a tab that is behind another draw what it has been holding back.
func (t *Tab) wake(ctx context.Context) error {
	if _, err := send(ctx, t, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		return err
	}
	t.drawing = true
	_, err := t.Screenshot(ctx) // it returns once there has been a frame
	return err
}

// SetAnswerPhase records a judgement of the latest answer, which the page alone cannot give.
func (s *Status) SetAnswerPhase(phase tasks.Phase) {
	s.Latest.Phase = phase
	s.Phase = s.pagePhase()
}

func (s *Status) pagePhase() tasks.Phase {
	switch {
	case s.Blocker != nil:
		return tasks.PhaseBlocked
	case s.Snapshot.Route.Place < site.NewChat && !s.Composer.Present:
		return tasks.PhaseAway
	case s.Generating && s.Latest == nil:
		return tasks.PhaseGenerating
	case !s.Generating && !s.Snapshot.Drawn():
		return tasks.PhaseLoading
	case s.Latest == nil:
		return tasks.PhaseEmpty
	}
	return s.Latest.Phase
}

func preview(text string) string {
	const shown = 200
	start := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*shown)]), " "))
	return string(start[:min(len(start), shown)])
}

// Escape presses Escape if the profile says that this closes the dialog in view, and reports whether it did.
func (t *Tab) Escape(ctx context.Context) (pressed bool, err error) {
	err = t.act(ctx, "escape", nil, &pressed)
	return pressed, err
}

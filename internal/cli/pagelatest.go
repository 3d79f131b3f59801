package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// latestReport is what "page latest" prints.
type latestReport struct {
	ConversationID string                 `json:"conversation_id"`
	MessageID      string                 `json:"message_id"`
	Phase          browser.Phase          `json:"phase"`
	Finished       bool                   `json:"finished"`
	Answer         string                 `json:"answer"`
	PartialAnswer  string                 `json:"partial_answer,omitempty"`
	Artifacts      browser.ArtifactCounts `json:"artifacts"`
}

func (a *app) pageLatestCommand() *cobra.Command {
	var o pageOptions
	var partial bool
	cmd := o.command("latest", "Print the page's latest answer in full; changes nothing", func(ctx context.Context) error {
		return a.printLatest(ctx, &o, partial)
	})
	cmd.Flags().BoolVar(&partial, "partial", false, "also print an answer that is not finished; the exit code still says so")
	return cmd
}

func (a *app) printLatest(ctx context.Context, o *pageOptions, partial bool) error {
	p, err := a.readPage(ctx, o)
	if err != nil {
		return err
	}
	defer p.browser.Close()
	status, text, err := p.latest(ctx)
	if err != nil {
		return err
	}
	report := latestReport{ConversationID: status.ConversationID, Phase: status.Phase, PartialAnswer: text, Artifacts: status.Artifacts}
	if status.Latest != nil {
		report.MessageID, report.Phase = status.Latest.MessageID, status.Latest.Phase
	}
	unfinished := whyUnfinished(status)
	if unfinished == nil {
		report.Finished, report.Answer, report.PartialAnswer = true, text, ""
	}
	switch {
	case a.json:
		err = a.writeJSON(report)
	case report.Finished && text == "":
		a.noteOnlyImage(status.ConversationID)
	case text != "" && (report.Finished || partial):
		err = a.writeText(text)
	}
	return errors.Join(unfinished, err)
}

func (a *app) noteOnlyImage(conversationID string) {
	a.notef("The answer has no text. To save what it shows: cbq page artifacts --conversation %s", conversationID)
}

// whyUnfinished is the exit for a page whose latest answer is not a finished one.
func whyUnfinished(s *browser.Status) error {
	if s.Latest == nil && s.Blocker != nil {
		return troubleExit(s.Blocker.Code, "The page shows %s.", s.Blocker.What)
	}
	switch latest := cmp.Or(s.Latest, &browser.AnswerStatus{}); latest.Phase {
	case browser.PhaseFinished:
		return nil
	case browser.PhaseGenerating:
		return &exitError{exitUnfinished, errors.New("the latest answer is still being written. To wait for it: cbq page watch --wait-ready")}
	case browser.PhaseInterrupted:
		return troubleExit(tasks.CodeAnswerInterrupted, "The latest answer was stopped or cut off before its end.")
	case browser.PhaseError:
		return troubleExit(tasks.CodeAppError, "The app put this in place of the answer: %q.", latest.Error)
	default:
		return troubleExit(tasks.CodeAnswerMissing, "The page shows no finished answer.")
	}
}

// latest reads the latest answer. A finished one is taken from the ledger if a job has proved it so, and
// otherwise from the page once it has stood for the steady window.
func (p *pageReader) latest(ctx context.Context) (*browser.Status, string, error) {
	aside := func(conversation string) (*browser.Status, string, error) {
		read, err := p.readAside(ctx, conversation, map[string]any{"answer": true})
		return read.Status, read.Answer, err
	}
	tab, err := p.choose(ctx)
	if errors.Is(err, errNotShown) {
		return aside(p.options.conversation)
	}
	if err != nil {
		return nil, "", err
	}
	timing := p.site.Timing()
	for still := (steadiness{}); ; {
		status, err := p.status(ctx, tab, true)
		if err != nil {
			return nil, "", err
		}
		ex, wait := status.View.Last(), -still.since(status)
		finished := ex != nil && status.Latest.Phase == browser.PhaseFinished
		if finished && p.ledger != nil {
			if text, ok := p.ledger.RecordedAnswer(ctx, status.ConversationID, ledger.Turn(ex.Turn), ex.AnswerIDs); ok {
				return status, text, nil
			}
		}
		if finished {
			wait += timing.Steady
		} else if status.Phase == browser.PhaseLoading {
			wait += timing.Load
		}
		if wait > 0 {
			if err := awaitChange(ctx, tab, nil, wait); err != nil {
				return nil, "", err
			}
			continue
		}
		if ex == nil {
			return status, "", nil
		}
		text, err := p.site.Markdown(ex)
		if err != nil && finished && status.ConversationID != "" {
			return aside(status.URL) // it has code that must be scrolled through, and this tab is not to be touched
		}
		if !finished {
			err = nil
		}
		return status, text, named(err)
	}
}

// steadiness tells for how long a page has shown the same thing.
type steadiness struct {
	shown string
	from  time.Time
}

func (s *steadiness) since(status *browser.Status) time.Duration {
	shown := status.ConversationID + string(status.Phase)
	if ex := status.View.Last(); ex != nil {
		shown = fmt.Sprint(status.ConversationID, status.Latest.Phase, ex.Turn, ex.Signature)
	}
	if shown != s.shown {
		s.shown, s.from = shown, time.Now()
	}
	return time.Since(s.from)
}

// awaitChange waits for a change of the tab or the ledger, either of which may be nil, for at most limit or a second.
func awaitChange(ctx context.Context, tab *browser.Tab, ledger <-chan struct{}, limit time.Duration) error {
	var page <-chan struct{}
	if tab != nil {
		page = tab.Changed()
	}
	select {
	case <-page:
	case <-ledger:
	case <-time.After(min(limit, time.Second)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

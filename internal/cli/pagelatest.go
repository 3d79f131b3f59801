package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker"
)

// latestReport is what "page latest" prints.
type latestReport struct {
	ConversationID string               `json:"conversation_id"`
	MessageID      string               `json:"message_id"`
	Phase          tasks.Phase          `json:"phase"`
	Finished       bool                 `json:"finished"`
	Proof          tasks.Proof          `json:"proof,omitempty"`
	Answer         string               `json:"answer"`
	PartialAnswer  string               `json:"partial_answer,omitempty"`
	Artifacts      tasks.ArtifactCounts `json:"artifacts"`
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
	reading, err := p.latest(ctx)
	if err != nil {
		return err
	}
	status, text := reading.Status, reading.Answer
	report := latestReport{ConversationID: status.ConversationID, Phase: status.Phase, PartialAnswer: text, Artifacts: status.Artifacts}
	if status.Latest != nil {
		report.MessageID, report.Phase = status.Latest.MessageID, status.Latest.Phase
	}
	unfinished := whyUnfinished(status)
	if unfinished == nil {
		report.Finished, report.Proof, report.Answer, report.PartialAnswer = true, reading.Proof, text, ""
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
	switch latest := cmp.Or(s.Latest, &tasks.AnswerStatus{}); latest.Phase {
	case tasks.PhaseFinished:
		return nil
	case tasks.PhaseGenerating:
		return &exitError{exitUnfinished, errors.New("the latest answer is still being written. To wait for it: cbq page watch --wait-ready")}
	case tasks.PhaseInterrupted:
		return troubleExit(tasks.CodeAnswerInterrupted, "The latest answer was stopped or cut off before its end.")
	case tasks.PhaseError:
		return troubleExit(tasks.CodeAppError, "The app put this in place of the answer: %q.", latest.Error)
	default:
		return troubleExit(tasks.CodeAnswerMissing, "The page shows no finished answer.")
	}
}

// latest reads the latest answer. Where the tab alone cannot prove it, the lane loads the conversation afresh.
func (p *pageReader) latest(ctx context.Context) (worker.Reading, error) {
	tab, err := p.choose(ctx)
	if errors.Is(err, errNotShown) {
		return p.latestAfresh(ctx, p.options.conversation)
	}
	if err != nil {
		return worker.Reading{}, err
	}
	reading, err := p.reader().Latest(ctx, tab, false, func(limit time.Duration) error { return awaitChange(ctx, tab, nil, limit) })
	switch {
	case err != nil:
		return reading, named(err)
	case reading.Unsure:
		return p.latestAfresh(ctx, reading.Status.URL)
	case !reading.OnPage():
		return reading, nil
	}
	reading.Answer, err = reading.Status.Snapshot.Last().Markdown(p.site)
	switch {
	case err == nil || reading.Proof == "":
		return reading, nil
	case reading.Status.ConversationID != "":
		return p.latestAfresh(ctx, reading.Status.URL) // it has code that must be scrolled through, and this tab is not to be touched
	}
	return reading, named(err)
}

func (p *pageReader) latestAfresh(ctx context.Context, conversation string) (worker.Reading, error) {
	read, err := p.readInScratchTab(ctx, conversation, map[string]any{"answer": true})
	return read.Reading, err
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

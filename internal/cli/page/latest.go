package page

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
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

func latestCommand(a *app.App) *cobra.Command {
	var o Options
	var partial bool
	cmd := o.command("latest", "Print the page's latest answer in full; changes nothing", func(ctx context.Context) error {
		return printLatest(ctx, a, &o, partial)
	})
	cmd.Flags().BoolVar(&partial, "partial", false, "also print an answer that is not finished; the exit code still says so")
	return cmd
}

func printLatest(ctx context.Context, a *app.App, o *Options, partial bool) error {
	reading, err := readOnce(ctx, a, o, tasks.PageReadArgs{Answer: true}, func(p *pageReader, tab *browser.Tab) (tasks.PageReading, error) { return p.latest(ctx, tab) })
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
	case a.JSON:
		err = a.WriteJSON(report)
	case report.Finished && text == "":
		outcome.NoteOnlyImage(a, status.ConversationID)
	case text != "" && (report.Finished || partial):
		err = a.WriteText(text)
	}
	return errors.Join(unfinished, err)
}

// whyUnfinished is the exit for a page whose latest answer is not a finished one.
func whyUnfinished(s tasks.PageStatus) error {
	if s.Latest == nil && s.Blocker != nil {
		return app.TroubleExit(s.Blocker.Code, "The page shows %s.", s.Blocker.What)
	}
	switch latest := cmp.Or(s.Latest, &tasks.AnswerStatus{}); latest.Phase {
	case tasks.PhaseFinished:
		return nil
	case tasks.PhaseGenerating:
		return &app.ExitError{Code: app.ExitUnfinished, Cause: errors.New("the latest answer is still being written. To wait for it: cbq page watch --wait-ready")}
	case tasks.PhaseInterrupted:
		return app.TroubleExit(tasks.CodeAnswerInterrupted, "The latest answer was stopped or cut off before its end.")
	case tasks.PhaseError:
		return app.TroubleExit(tasks.CodeAppError, "The app put this in place of the answer: %q.", latest.Error)
	default:
		return app.TroubleExit(tasks.CodeAnswerMissing, "The page shows no finished answer.")
	}
}

// latest reads the latest answer. Where the tab alone cannot prove it, the lane loads the conversation afresh.
func (p *pageReader) latest(ctx context.Context, tab *browser.Tab) (read tasks.PageReading, err error) {
	reading, err := p.reader.Latest(ctx, tab, false, func(limit time.Duration) error { return awaitChange(ctx, tab, nil, limit) })
	switch {
	case err != nil:
		return read, err
	case reading.Unsure:
		return p.readThroughLane(ctx, reading.Status.URL, tasks.PageReadArgs{Answer: true})
	case reading.OnPage():
		reading.Answer, err = reading.Status.Snapshot.Last().Markdown(p.site)
	}
	switch {
	case err == nil || reading.Proof == "":
		return tasks.PageReading{Status: reading.Status.PageStatus, Answer: reading.Answer, Proof: reading.Proof}, nil
	case reading.Status.ConversationID != "":
		return p.readThroughLane(ctx, reading.Status.URL, tasks.PageReadArgs{Answer: true}) // it has code that must be scrolled through, and this tab is not to be touched
	}
	return read, err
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

package round

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cbq/browser"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/witness"
)

// quotedMost is how many characters of a question a job's message shows.
const quotedMost = 1500

// wantedTools is what must be on when the prompt is sent: the job's tool, or nothing.
func (r *Round) wantedTools() []string { return strings.Fields(r.Job.RoundTool()) }

// toolNotice is the page's notice that the round's tool is used up, or nil. It stops no other job.
func (r *Round) toolNotice(view *browser.Snapshot) *browser.Blocker {
	if text := view.ToolNotices[r.Job.RoundTool()]; text != "" {
		return &browser.Blocker{Code: tasks.CodeUsageLimit, What: "a notice that the tool is used up", Text: text}
	}
	return nil
}

// checkToolOffered refuses a tool that the profile lacks, or that the open conversation says is used up.
func (r *Round) checkToolOffered(view *browser.Snapshot) error {
	switch tool, notice := r.Job.RoundTool(), r.toolNotice(view); {
	case tool != "" && !r.Site.HasTool(tool):
		return hold.New(tasks.CodeToolUnavailable, "Nothing was sent: the site profile %s has no tool %s (page.tools.kinds.%[2]s).", r.Site.Name, tool)
	case notice != nil:
		return hold.New(tasks.CodeToolLimited, "Nothing was sent: the page says %q.", notice.Text)
	}
	return nil
}

// setTool leaves the job's tool on, and no other. It comes after the typing, which takes any pill out of the editor.
func (r *Round) setTool(ctx context.Context) (err error) {
	tool, view := r.Job.RoundTool(), r.Tabs.Snapshot
	stray := func(v *browser.Snapshot) int {
		return slices.IndexFunc(v.Tools, func(on string) bool { return on != tool })
	}
	if stray(view) >= 0 {
		if err = r.Tabs.Active.DropTools(ctx, tool); err == nil {
			view, err = r.Tabs.Await(ctx, draftQuery, draftLimit, func(v *browser.Snapshot) bool { return stray(v) < 0 })
		}
		if err != nil {
			return err
		}
		if at := stray(view); at >= 0 {
			return hold.New(tasks.CodeControlMissing, "Nothing was sent: the page has a tool on (%s) that the job did not ask for, and cbq could not switch it off (page.tools).", view.Tools[at])
		}
	}
	if tool == "" || len(view.Tools) > 0 {
		return nil
	}
	err = r.Tabs.Active.ChooseTool(ctx, tool)
	if h := hold.Of(err); h != nil && (h.Code == tasks.CodeToolUnavailable || h.Code == tasks.CodeToolLimited) {
		return r.giveUp(h)
	}
	if err == nil { // the menu lingers for a moment
		view, err = r.Tabs.Await(ctx, draftQuery, r.Timing.Ready, func(v *browser.Snapshot) bool { return len(v.Tools) > 0 && v.Blocker == nil })
	}
	if err == nil && view.Blocker == nil && !slices.Contains(view.Tools, tool) {
		return hold.New(tasks.CodeToolUnavailable, "Nothing was sent: cbq chose the tool %s, and the composer does not show it as on.", tool)
	}
	return err
}

// checkToolSet makes sure that the view which the commit will compare has just the job's tool on.
func (r *Round) checkToolSet(ready *browser.Snapshot) error {
	if !slices.Equal(ready.Tools, r.wantedTools()) {
		return fmt.Errorf("%w: a tool was switched on or off", browser.ErrChanged)
	}
	return nil
}

// checkHints holds a job whose request, as the page sent it or the app saved it, did not have just the job's tool.
func (f *follower) checkHints(s *witness.Sighting) *hold.Error {
	hints := s.Recorded.Hints
	if s.Streamed.Seen {
		hints = f.Tabs.LaneTab.SentHints(f.Job.OpenRound().ID)
	}
	sent := f.Site.ToolsOfHints(hints)
	if hints == nil && !s.Streamed.Seen || slices.Equal(sent, f.wantedTools()) || f.Job.Attempt.Waives(tasks.CodeWrongTool) {
		return nil
	}
	h := hold.New(tasks.CodeWrongTool, "The job asked for %s, and the page sent the prompt with %s.", cmp.Or(f.Job.RoundTool(), "no tool"), cmp.Or(strings.Join(sent, " and "), "none"))
	h.Objects = true
	return h
}

// checkYield holds a job whose tool gave words in place of its report or picture. If a person has said to take
// those, it notes what they are.
func (f *follower) checkYield(s *witness.Sighting, stored *rounds.Answer) *hold.Error {
	tool, server, attempt := f.Job.RoundTool(), s.Server(), f.Job.Attempt
	switch {
	case tool != tasks.ToolResearch && tool != tasks.ToolImage, server.Research, server.Images > 0:
		return nil
	case attempt.Waives(tasks.CodeResearchQuestion):
		stored.Note = "This is not the report: Deep Research asked a question first."
		return nil
	case attempt.Waives(tasks.CodeUsageLimit), attempt.Waives(tasks.CodeWrongTool):
		return nil
	case f.Site.IsLimitNotice(stored.Text), len(stored.Text) < quotedMost && f.Site.ToolOfNotice(stored.Text) == tool:
		h := f.limitNotice(stored.Text)
		if h.Kept { // the model has spoken, so the limit is not the chat's
			h.Code = tasks.CodeToolLimited
		}
		return h
	case tool == tasks.ToolImage:
		return nil // the page may have a picture that the server did not announce
	}
	h := hold.New(tasks.CodeResearchQuestion, "Deep Research has not started. It replied with a question, or a remark, which is kept as the partial answer.")
	h.Detail, h.Objects, h.ConversationOnly = fmt.Sprintf(" It says: %.*q", quotedMost, stored.Text), true, true
	return h
}

// serverSources are the pages that serverText cites.
func (r *Round) serverSources(s *witness.Sighting) []tasks.Source {
	if s.Recorded.Heard {
		return s.Recorded.Sources
	}
	return r.Tabs.LaneTab.StreamSources(r.Job.OpenRound().ID)
}

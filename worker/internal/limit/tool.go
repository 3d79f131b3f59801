package limit

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// Admit holds a job whose tool is used up, before the page is touched, and readies the run of one that has waited.
func Admit(r *run.Run) error {
	tool, open := r.Job.RoundTool(), r.Job.OpenRound() != nil
	if allowance := r.Tabs.State.Allowances[tool]; !open && allowance.UsedUp() {
		return untilReset(hold.New(tasks.CodeToolLimited, "Nothing was sent."), tool, allowance, time.Local)
	}
	if r.Job.Code == tasks.CodeToolLimited {
		r.Reload, r.LimitExpired = true, r.LimitExpired || open
	}
	return nil
}

// untilReset makes a hold leave the lane to other jobs until a tool is back.
func untilReset(h *hold.Error, tool string, allowance ledger.Allowance, zone *time.Location) *hold.Error {
	h.Code, h.DueAt, h.ResumeAt = tasks.CodeToolLimited, allowance.ResetAt, allowance.ResetAt
	h.Message += fmt.Sprintf(" The tool %s is used up, and only its jobs wait. cbq looks again at %s.", tool, allowance.ResetAt.In(zone).Format(timeLayout))
	return h
}

// noteReported records what the latest stream has said of the tools.
func noteReported(ctx context.Context, r *run.Run) {
	if r.Tabs.LaneTab == nil {
		return
	}
	reported := map[string]ledger.Allowance{}
	for tool, a := range r.Tabs.LaneTab.TakeAllowances() {
		reported[tool] = ledger.Allowance{Remaining: a.Remaining, ResetAt: a.ResetAt, ReportedAt: time.Now().UTC()}
	}
	if len(reported) > 0 {
		_ = note(ctx, r, reported) // without it, the app tells the next job that needs to know
	}
}

func note(ctx context.Context, r *run.Run, reported map[string]ledger.Allowance) error {
	known := map[string]ledger.Allowance{}
	maps.Copy(known, r.Tabs.State.Allowances)
	maps.Copy(known, reported)
	r.Tabs.State.Allowances = known
	return lanes.NoteAllowances(ctx, r.Ledger, r.Lane, reported)
}

// toolOf names the tool whose limit a hold is for, or is "" if the limit is the chat's.
func toolOf(ctx context.Context, r *run.Run, h *hold.Error) string {
	own := r.Job.RoundTool()
	if h.Code == tasks.CodeToolLimited || r.Tabs.State.Allowances[own].UsedUp() {
		return own
	}
	if own != "" && !h.Kept && r.Job.OpenRound() != nil && r.Tabs.Snapshot != nil && r.Tabs.Snapshot.Blocker == nil && r.Site.ToolOfNotice(h.Message) == "" {
		// The app's refusal can be heard before the page has drawn the notice that says which limit it is.
		view, err := r.Tabs.Await(ctx, browser.Query{Tail: 1}, r.Timing.Steady, func(v *browser.Snapshot) bool { return v.ToolNotices[own] != "" || v.Blocker != nil })
		if err == nil && view.ToolNotices[own] != "" {
			h.Message += fmt.Sprintf(" The page says %q.", view.ToolNotices[own])
		}
	}
	return r.Site.ToolOfNotice(h.Message)
}

// nextGuess is how long to wait for a tool whose limit names no time. Each try may cost a job its prompt, so the wait
// doubles from one job to the next.
func nextGuess(last ledger.Allowance, first time.Duration, now time.Time) time.Duration {
	if !last.Guessed || now.Sub(last.ResetAt) > longestBackoff {
		return first
	}
	return min(2*last.ResetAt.Sub(last.ReportedAt), longestBackoff)
}

// forTool records that a tool is used up, and makes a hold for that one of the job alone.
func forTool(ctx context.Context, r *run.Run, h *hold.Error, tool string, now time.Time) error {
	allowance := r.Tabs.State.Allowances[tool]
	if last := allowance; !last.UsedUp() {
		allowance = ledger.Allowance{ResetAt: statedReset(r, h, now).UTC(), ReportedAt: now.UTC()}
		if !allowance.UsedUp() {
			allowance.ResetAt, allowance.Guessed = now.Add(nextGuess(last, r.Timing.LimitBackoff, now)).UTC(), true
		}
		if err := note(ctx, r, map[string]ledger.Allowance{tool: allowance}); err != nil {
			return err
		}
	}
	round := r.Job.OpenRound()
	if round == nil || h.Kept && round.ConversationID != "" {
		return untilReset(h, tool, allowance, now.Location())
	}
	// Whether the app kept the prompt must be found out before other chats bury it, so the lane waits for that.
	wait := r.Timing.Accept
	if r.Stream().Status == http.StatusTooManyRequests {
		wait = r.Timing.Steady
	}
	h.Code, h.ResumeAt = tasks.CodeToolLimited, now.Add(wait).UTC()
	h.Limit = ledger.Limit{Active: true, Until: h.ResumeAt, Stated: true, Count: r.Job.Limit.Count + 1}
	return h
}

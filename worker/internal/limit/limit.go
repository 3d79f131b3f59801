// Package limit waits out the app's usage limits.
package limit

import (
	"context"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/round"
	"cbq/worker/internal/run"
)

// longestBackoff bounds the wait for a limit that names no reset time.
const longestBackoff = time.Hour

const timeLayout = "2006-01-02 15:04:05 -07:00"

// Timed gives an outcome that is a hold for a limit the time at which to look again. Whatever the outcome, it
// records what the run has heard of the tools' allowances.
func Timed(ctx context.Context, r *run.Run, outcome error) error {
	noteReported(ctx, r)
	h := hold.Of(outcome)
	if h != nil && h.LimitExpired && r.Job.Code == tasks.CodeToolLimited {
		h.ConversationOnly = true // the tool's other jobs have waited for this moment
	}
	if h == nil || !h.DueAt.IsZero() || h.Code != tasks.CodeUsageLimit && h.Code != tasks.CodeModelLimited && h.Code != tasks.CodeToolLimited {
		return outcome
	}
	now := time.Now()
	if r.Tabs.Snapshot != nil {
		now = now.In(time.FixedZone("browser", r.Tabs.Snapshot.UTCOffset))
	}
	until := statedReset(r, h, now)
	switch tool := toolOf(ctx, r, h); {
	case tool == "":
	case tool == r.Job.RoundTool(), h.Kept:
		return forTool(ctx, r, h, tool, now)
	default:
		until = time.Time{} // that is the reset of a tool which the job does not use
	}
	limit := ledger.Limit{Active: true, Until: until.UTC(), Stated: until.After(now), Count: r.Job.Limit.Count + 1}
	if !limit.Stated {
		limit.Until = backOff(r, now, r.Job.Limit.Count)
	}
	h.Limit, h.ResumeAt = limit, limit.Until
	h.Message += " cbq looks again at " + limit.Until.In(now.Location()).Format(timeLayout) + "."
	return h
}

// statedReset is the time that a hold's notice names, or zero. A notice that was in the tab before the job may be
// of any day, so its time of day counts only once a fresh page shows it.
func statedReset(r *run.Run, h *hold.Error, now time.Time) time.Time {
	old := r.Job.OpenRound() == nil && r.Tabs.Snapshot != nil && r.Tabs.Snapshot.Document != r.Tabs.Loaded
	if _, when := promised(h.Message); old && timeOfDay.MatchString(when) {
		return time.Time{}
	}
	return resetTime(h.Message, now)
}

// backOff is when to try again, after so many tries, under a limit that names no reset time.
func backOff(r *run.Run, now time.Time, tries int) time.Time {
	return now.Add(min(r.Timing.LimitBackoff<<min(tries, 16), longestBackoff)).UTC()
}

// WaitOut serves a job that has met a limit. Until the reset it only looks; then it reloads and goes on.
func WaitOut(ctx context.Context, r *run.Run, proceed func() error) error {
	limit, open := r.Job.Limit, r.Job.OpenRound()
	waiting := time.Now().Before(limit.Until) && !r.Job.Attempt.UserConfirmed
	switch {
	case open != nil && (open.Stage == tasks.StageBranch || r.Job.Attempt.UserConfirmed) && !waiting:
		return proceed()
	case open == nil && !waiting:
		r.Reload, r.LimitExpired = true, true
		return proceed()
	case open == nil && (limit.Stated || r.Job.Code == tasks.CodeModelLimited), open != nil && open.Stage == tasks.StageBranch:
		return hold.ErrUnchanged
	}

	err := r.Tabs.Use(ctx, r.Job.Attempt.Tab, r.Conversation.ID)
	if err == nil {
		err = r.Tabs.LeaseConversation(ctx, r.Conversation.ID)
	}
	switch {
	case err != nil:
	case !waiting:
		return round.New(r).SettleAfterLimit(ctx)
	case open != nil:
		err = round.New(r).SettleHere(ctx) // the answer may come after all
	default:
		if _, err = r.Tabs.Look(ctx, browser.Query{Tail: 1}); err == nil && r.Tabs.Snapshot.Drawn() && r.Tabs.Snapshot.Blocker == nil && r.Tabs.Snapshot.Composers > 0 {
			return proceed() // a person has cleared the notice
		}
	}
	if waiting && r.Job.Limit.Active && hold.Of(err) != nil {
		return hold.ErrUnchanged
	}
	return err
}

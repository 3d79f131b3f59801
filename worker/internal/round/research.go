package round

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/witness"
)

const (
	// researchGaps and researchStalls stretch a profile's look_again and stall for work that takes up to half an hour.
	researchGaps   = 8
	researchStalls = 12
	// stepsShown bounds the steps of a plan in a job's message.
	stepsShown = 12
)

// needsNoTab reports whether all that is left of the turn is research, which goes on in the app's server.
func (f *follower) needsNoTab(s *witness.Sighting) bool {
	if f.Job.Attempt.Looks > 0 {
		return true
	}
	acknowledged := !s.Streamed.Flowing && s.Page != answer.PageWriting || f.Tabs.Active != f.Tabs.LaneTab
	return s.Server().Task == tasks.ToolResearch && acknowledged && !s.Unbound && !s.App.DiesWithPage
}

// leaveResearch gives the lane to other conversations until the next look. The evidence has stood for so long.
func (f *follower) leaveResearch(ctx context.Context, s *witness.Sighting, stood time.Duration) (time.Duration, error) {
	if left := f.Timing.Steady - stood; s.Server().Task == "" && left > 0 { // the record may be on its way
		return left, nil
	}
	if err := f.leaveTurn(ctx, s); err != nil {
		return 0, err
	}
	if h := f.checkHints(s); h != nil {
		return 0, h
	}
	return 0, f.researching(describePlan(s.Recorded.Plan))
}

// researching is the hold of a job between two looks at its research.
func (r *Round) researching(progress, detail string) *hold.Error {
	h := hold.New(tasks.CodeResearching, "Deep Research is at work, and the lane goes on meanwhile.")
	took, timeout := time.Since(r.Job.OpenRound().StartedAt), time.Duration(r.Job.TimeoutMS)*time.Millisecond
	if stall := researchStalls * r.Timing.Stall; took > stall {
		h = hold.New(tasks.CodeAnswerStalled, "Deep Research has not ended after %s. cbq keeps looking, and will collect the report.", stall)
	} else if timeout > 0 && took > timeout {
		h = hold.New(tasks.CodeResponseTimeout, "Deep Research has taken longer than the job's timeout of %s. The report will be collected.", timeout)
	}
	looks := r.Job.Attempt.Looks
	h.Message, h.Detail, h.Looks = h.Message+progress, detail, looks+1
	h.DueAt = time.Now().Add(min(researchGaps*r.Timing.LookAgain<<min(looks, 16), longestLoadGap)).UTC()
	return h
}

// describePlan says how far a plan has got, and then lists its steps.
func describePlan(plan []browser.PlanStep) (progress, detail string) {
	if len(plan) == 0 {
		return "", ""
	}
	var steps []string
	done := 0
	for _, step := range plan {
		state := "to come"
		if step.Done {
			state, done = "done", done+1
		} else if step.Begun {
			state = "now"
		}
		steps = append(steps, fmt.Sprintf("%.120q (%s)", step.Text, state))
	}
	return fmt.Sprintf(" It has done %d of %d steps.", done, len(plan)), " Plan: " + strings.Join(steps[:min(len(steps), stepsShown)], ", ") + "."
}

// lookAtResearch loads the conversation in a tab of cbq's own, and stores the report if it is there. A look that
// learns nothing leaves the lane again.
func (r *Round) lookAtResearch(ctx context.Context) error {
	if r.MayLoadNow = r.MayLoadNow || r.Job.DueAt != nil; !r.MayLoad() {
		return hold.ErrUnchanged
	}
	view, err := r.Tabs.Look(ctx, browser.Query{Tail: 1})
	if err != nil {
		return err
	}
	// Another tab would only sidestep such a notice. One of a usage limit is about sending.
	if view.Blocker.Bars() && view.Blocker.Code != tasks.CodeUsageLimit {
		return view.Blocker.Trouble()
	}
	if err = r.Tabs.UseScratch(ctx); err == nil {
		err = r.awaitTurnIn(ctx, r.Job.OpenRound().ConversationID)
	}
	switch h := hold.Of(err); {
	case h != nil && h.Code == tasks.CodeConversationNotFound:
		missing := r.notFound(r.Tabs.Snapshot)
		missing.Message += " " + h.Message
		return missing
	case r.Job.Status.NeedsPerson(), r.Brief:
	case errors.Is(err, hold.ErrUnchanged), h != nil && !h.Kept && (h.Code == tasks.CodePageLoadFailed || h.Code == tasks.CodeUsageLimit):
		return r.researching(" The app would not show it at the latest look.", "")
	}
	return err
}

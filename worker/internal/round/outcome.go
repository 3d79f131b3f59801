package round

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/witness"
)

// act carries out an outcome whose window has passed.
func (f *follower) act(ctx context.Context, view *browser.Snapshot, index int, s *witness.Sighting, o answer.Outcome) error {
	switch o.Step {
	case answer.Store:
		return f.store(ctx, view, index, s, o.Proof)
	case answer.Fail:
		h := f.appError(s)
		if h.Code.Status() == tasks.StatusFailed && s.Unbound && s.Stream != answer.Failed && s.Streamed.Status < http.StatusBadRequest && !s.App.DiesWithPage {
			// A page shows the same when only its connection broke, so the chat must be found and its record read.
			return f.Uncertain(hold.Doubt(tasks.CodeNewSessionIDUncertain, "The new chat shows an error and has no id, and its server has not said that it failed. %s", h.Message))
		}
		if err := f.leaveTurn(ctx, s); err != nil || h.Code != tasks.CodeAppError {
			return cmp.Or(err, error(h))
		}
		return cmp.Or(f.attestVersion(ctx, view, s.Exchange.Turn), error(h))
	case answer.Interrupted:
		return cmp.Or(f.leaveTurn(ctx, s), error(f.interruption(ctx, s)))
	case answer.Replaced:
		h := hold.New(tasks.CodeAnswerInterrupted, "The page shows another answer than the one that was written for this job, which is kept as the partial answer. To take the page's, run cbq resolve with --sent.")
		h.Interrupted, h.Partial = true, f.serverText(s)
		return h
	case answer.Unproved:
		h := hold.New(tasks.CodeAnswerInterrupted, "cbq did not witness the end of this answer, and in this app one that ended early looks like any other. If the page's answer is whole, run cbq resolve with --sent.")
		if !f.Job.Attempt.Interrupted { // else a whole answer must outgrow the part that is kept
			h.Partial = f.textSoFar(ctx)
		}
		return h
	case answer.Alarmed:
		h := hold.New(tasks.CodeAnswerInterrupted, "The app gave what looks like an error during this answer: %q. If the page's answer is whole, run cbq resolve with --sent. "+
			"If true answers come so, add %q to the profile (page.alarms.usual).", s.Raised().Words, s.Raised().Mark)
		h.Objects, h.Partial = true, f.textSoFar(ctx)
		return cmp.Or(f.leaveTurn(ctx, s), error(h))
	case answer.Illegible:
		return hold.New(tasks.CodeAnswerUnreadable, "The report is finished, but %s, and the page does not show it as text.", illegible(s.Server()))
	case answer.Oversized:
		h := hold.New(tasks.CodeAnswerTooLarge, "The answer's stream is larger than %d MiB, or its saved conversation than %d MiB, and cbq reads no more than that.", browser.MaxReplySize>>20, browser.MaxRecordSize>>20)
		h.Objects = true
		return h
	case answer.Blocked:
		if view.Blocker.Code == tasks.CodeUsageLimit && s.Page == answer.PageIdle {
			return f.limitNotice(view.Blocker.Text)
		}
		return view.Blocker.Trouble()
	case answer.NoChatID:
		return f.noStableID()
	}
	return hold.New(tasks.CodeAnswerMissing, "The prompt was sent, but the app is idle and shows no finished answer to it.")
}

// leaveTurn tells the lane's tab that the turn is over, if that tab may not know.
func (f *follower) leaveTurn(ctx context.Context, s *witness.Sighting) error {
	if f.Tabs.Active == f.Tabs.LaneTab && s.Page != answer.PageWriting && (s.Page == answer.PageFinished || s.Record == answer.Unheard) {
		return nil
	}
	if err := f.Tabs.LaneTab.TurnEnded(ctx, s.Exchange); ctx.Err() != nil {
		return err
	}
	return nil // a tab that has gone, or has left the site, shows nothing stale
}

func (f *follower) appError(s *witness.Sighting) *hold.Error {
	words := cmp.Or(s.PageWords(), f.errorBefore, s.Failure())
	if f.Site.IsLimitNotice(words) || f.Site.ToolOfNotice(words) != "" || s.Streamed.Status == http.StatusTooManyRequests {
		return f.limitNotice(words)
	}
	if tool := f.Job.RoundTool(); tool != "" { // the ladder would spend its ration again
		return hold.New(tasks.CodeToolFailed, "The tool %s ended with an error: %q.", tool, words)
	}
	return hold.New(tasks.CodeAppError, "The app answered with an error: %q.", words)
}

// limitNotice is the hold for a turn that the app kept, and answered with a notice of a limit.
func (r *Round) limitNotice(words string) *hold.Error {
	if r.LimitExpired || r.Job.Attempt.LimitExpired {
		h := hold.New(tasks.CodeAnswerMissing, "The app kept the prompt but did not answer it, because of a usage limit that should have passed by now. It is not sent again unless you retry.")
		h.LimitExpired = true
		return h
	}
	h := hold.New(tasks.CodeUsageLimit, "The app kept the prompt, and gave a usage limit notice in place of the answer (%q).", words)
	h.Kept = true
	return h
}

func (f *follower) interruption(ctx context.Context, s *witness.Sighting) *hold.Error {
	what, partial := "The answer was stopped or cut off before its end.", f.Job.PartialAnswer
	switch {
	case f.Job.Attempt.Interrupted && s.Stump:
		what = "The page still shows only the interrupted answer."
	case s.Record == answer.Cut:
		partial = s.Recorded.Text
	case s.Stream == answer.Dropped && s.Page == answer.PageFinished && !s.StopPressed:
		what = "The connection broke in the middle of the answer, and the app has no more of it."
		fallthrough
	default:
		partial = f.textSoFar(ctx)
	}
	h := hold.New(tasks.CodeAnswerInterrupted, "%s What there is of it is kept as the partial answer. Continue or regenerate it in the page, or retry the job.", what)
	h.Interrupted, h.Partial = true, partial
	return h
}

// illegible says why the server's copy of an answer cannot be stored.
func illegible(reply browser.Reply) string {
	switch {
	case reply.Unknown != "":
		return fmt.Sprintf("it has a part that cbq does not know (%q)", reply.Unknown)
	case reply.Finished:
		return "cbq found no text in it"
	}
	return "a part of it was lost or garbled"
}

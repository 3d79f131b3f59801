package worker

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

const (
	// writingRest spaces out looks while the page redraws many times a second and no stream says when to look.
	writingRest = 50 * time.Millisecond
	// longestLoadGap bounds the gap between two fresh loads for one answer. The site answers frequent ones with 429.
	longestLoadGap = 2 * time.Minute
)

var (
	// errStillWriting ends a brief run that found the answer unfinished.
	errStillWriting = errors.New("the answer is still being written")
	// errRedrawn means that the page changed between two looks that had to agree.
	errRedrawn = errors.New("the page was redrawn")
)

// follower watches the answer of an accepted round. It gathers the evidence and keeps the clocks; answer.Decide
// says what follows.
type follower struct {
	*run
	seen  standing
	since time.Time // when seen last changed

	progress [3]int // the most that the stream, the record and the page have shown
	movedAt  time.Time

	nextLoad time.Time
	loadGap  time.Duration

	waited      bool   // an earlier run has waited for an idle page already
	reopened    bool   // an interrupted answer has been taken up
	errorBefore string // what an earlier page showed in place of the answer
}

// standing is what must stay the same for a window to pass.
type standing struct {
	answer.Evidence
	signature string
	movedAt   time.Time
	missing   bool
}

// follow watches an accepted round's turn until its answer is finished, or provably will not be.
func (r *run) follow(ctx context.Context) error {
	f := &follower{run: r, waited: r.held(), movedAt: time.Now(), progress: [3]int{-1, -1, -1}}
	if r.job.Code == tasks.CodeAnswerStalled {
		f.movedAt = time.Time{}
	}
	for {
		wait, err := f.step(ctx)
		switch {
		case errors.Is(err, errRedrawn):
			f.seen = standing{}
			wait = writingRest
		case err != nil || r.job.OpenRound() == nil:
			return err
		}
		if err := r.pause(ctx, wait, r.page.Changed()); err != nil {
			return err
		}
	}
}

// step looks once, and either acts or says how long to wait at most.
func (f *follower) step(ctx context.Context) (time.Duration, error) {
	view, index, err := f.findTurn(ctx)
	if err != nil {
		return 0, err
	}
	if f.job.Attempt.Interrupted && !f.job.Attempt.Renewed && !f.reopened {
		return 0, f.reopen(ctx, index >= 0 && index == len(view.Exchanges)-1 && view.Generating)
	}
	if index < 0 {
		// A page may drop its turns for a moment while it redraws.
		if left := f.timing.Steady - f.stood(standing{missing: true}); left > 0 && (f.shows(view) || view.Route.Place == browser.Provisional) {
			return left, nil
		}
		return 0, f.notFound(view)
	}

	s, err := f.gather(ctx, view, index)
	if err != nil {
		return 0, err
	}
	outcome := answer.Decide(s.Evidence)
	left := f.window(outcome) - f.stood(standing{Evidence: s.Evidence, signature: s.exchange.Signature, movedAt: f.movedAt})
	switch {
	case outcome.Step.Working() && f.brief:
		return 0, errStillWriting
	case outcome.Step.Working(), outcome.Step == answer.LoadAfresh:
		if left = max(left, time.Until(f.nextLoad)); left <= 0 {
			return 0, f.loadAfresh(ctx, outcome.Step.Working())
		}
		return left, f.whileUnsettled(ctx, outcome.Step.Working())
	case left > 0:
		return left, nil
	}
	return 0, f.act(ctx, view, index, &s, outcome)
}

// findTurn looks at the page, and returns the place of the round's turn in it, or -1.
func (f *follower) findTurn(ctx context.Context) (view *browser.View, index int, err error) {
	view, err = f.look(ctx, browser.Query{Since: browser.Turn(f.job.Attempt.Turn), Draft: !f.job.HasDraft()})
	if err == nil {
		// A page restores a draft some time after its load, perhaps over one that the send has erased.
		err = f.keepDraft(ctx, view)
	}
	if err != nil || !f.shows(view) {
		return view, -1, err
	}
	index, tier := attest(view, f.job.Attempt, f.prompt)
	if index >= 0 {
		err = f.accept(ctx, view, index, tier)
	}
	return view, index, err
}

// gather adds to what the witnesses say of the turn all that is known of its round.
func (f *follower) gather(ctx context.Context, view *browser.View, index int) (sighting, error) {
	attempt, stream := f.job.Attempt, f.answerStream()
	fresh := view.Document == f.loaded && view.Document != attempt.Document && view.WroteAt.IsZero()
	s := sight(f.Site, view, index, stream, f.recordSince(ctx, stream, fresh && index == len(view.Exchanges)-1))
	s.Fresh, s.Unbound = fresh, f.job.OpenRound().ConversationID == ""
	s.Watched = view.Document == attempt.Document && (stream.Typed || !view.WroteAt.IsZero())
	s.Confirmed = attempt.Waives(tasks.CodeAnswerInterrupted)
	s.Notice = s.Notice && !attempt.Waives(tasks.CodeUsageLimit)
	s.ErrorBefore = f.errorBefore != ""
	if s.Page == answer.PageError || s.Notice {
		f.errorBefore = s.pageWords()
	}
	f.noteProgress([3]int{stream.Activity, s.record.Activity + s.record.Length, s.exchange.Length})

	// Only these rare cases need the page's text before the end.
	if part := attempt.Interrupted || s.Stream == answer.Dropped && stream.Length > 0; s.Other || part && s.Page == answer.PageFinished {
		shown, err := f.textOnPage(ctx)
		if err != nil {
			return s, err
		}
		before := f.serverText(&s)
		if s.Other = s.Other && (browser.Extends(shown, before) || browser.Extends(before, shown)); attempt.Interrupted {
			before = f.job.PartialAnswer
		}
		s.Stump = part && !browser.Extends(shown, before)
	}
	return s, nil
}

// answerStream is the round's stream, unless a person has since had the turn answered anew or overruled it.
func (r *run) answerStream() browser.Stream {
	s := r.stream()
	if r.job.Attempt.Interrupted || r.job.Attempt.Waives(tasks.CodeAnswerTooLarge) {
		s.Reply = browser.Reply{}
	}
	return s
}

// recordSince is the round's turn in a record that the page has loaded since the stream's latest event. newest
// means that the turn is the conversation's last, by which it is found in a page that has no message ids.
func (r *run) recordSince(ctx context.Context, stream browser.Stream, newest bool) browser.Recorded {
	round, id := r.job.OpenRound(), r.job.Attempt.Turn.MessageID
	if id == "" {
		id = stream.MessageID
	}
	if word := wordOf(stream.Reply); word == answer.Finished || word == answer.Cut || word == answer.Failed || id == "" && !newest {
		return browser.Recorded{}
	}
	record := r.page.Recorded(ctx, round.ConversationID, id)
	switch {
	case record.TooLarge && r.job.Attempt.Waives(tasks.CodeAnswerTooLarge), record.Asked.Before(r.tab.StreamMovedAt(round.ID)),
		record.TooLarge && record.Asked.Before(round.StartedAt), id == "" && !record.TooLarge && !r.prompt.Is(&browser.Exchange{Prompt: record.Prompt}):
		return browser.Recorded{}
	}
	return record
}

// noteProgress counts only what goes beyond all that a witness has shown before, since a fresh page starts over.
func (f *follower) noteProgress(now [3]int) {
	for i, most := range f.progress {
		if now[i] > most && most >= 0 {
			f.movedAt = time.Now()
		}
		f.progress[i] = max(most, now[i])
	}
}

// stood returns for how long things have been as they are now.
func (f *follower) stood(now standing) time.Duration {
	if now != f.seen || f.since.IsZero() {
		f.seen, f.since = now, time.Now()
	}
	return time.Since(f.since)
}

func (f *follower) window(o answer.Outcome) time.Duration {
	if f.waited && (o.Step == answer.Missing || o.Step == answer.NoChatID) {
		return 0
	}
	return windowOf(f.timing, o.After)
}

func windowOf(timing browser.Timing, window answer.Window) time.Duration {
	return [...]time.Duration{
		answer.AtOnce: 0, answer.Moment: timing.Steady / 4, answer.Steady: timing.Steady,
		answer.Idle: timing.Idle, answer.StableID: timing.StableID, answer.Forever: forever,
	}[window]
}

// reopen takes up an interrupted answer. Only a person's word, or the sight of the app at work on it again,
// allows that.
func (f *follower) reopen(ctx context.Context, atWork bool) error {
	if !atWork && !f.job.Attempt.Vouched {
		return errUnchanged
	}
	f.reopened = true
	if err := f.page.ForgetStop(ctx, browser.Turn(f.job.Attempt.Turn)); err != nil || !atWork {
		return err
	}
	return f.ledger.Resume(ctx, f.job)
}

// loadAfresh opens the conversation in a tab of cbq's own, which makes the page load its record. If the page
// does not come, the lane's tab is watched until the next try.
func (f *follower) loadAfresh(ctx context.Context, working bool) error {
	if !working && !f.job.Followed() && !f.mayLoad() {
		return errUnchanged
	}
	f.loadGap = min(max(2*f.loadGap, f.timing.LookAgain), longestLoadGap)
	f.nextLoad, f.seen = time.Now().Add(f.loadGap), standing{}
	if err := f.useOwnTab(ctx); err != nil {
		return err
	}
	view, err := f.load(ctx, browser.Query{Tail: 1}, f.job.OpenRound().ConversationID, f.conversation.URL)
	switch h := asHold(err); {
	case err == nil && view.Last() != nil:
		return nil
	case err == nil && !working && view.Blocker.Code != tasks.CodeUsageLimit:
		return view.Blocker.Trouble()
	case err != nil && (h == nil || !working && h.Code == tasks.CodeSignInRequired):
		return err
	case f.brief || !f.job.Followed():
		return errUnchanged
	}
	return f.closeOwnTab(ctx)
}

// whileUnsettled keeps the job's status true, and its listeners told, while the answer has no end yet.
func (f *follower) whileUnsettled(ctx context.Context, working bool) error {
	if !working && !f.job.Followed() {
		return nil
	}
	f.waited = false
	round := f.job.OpenRound()
	timeout := time.Duration(f.job.TimeoutMS) * time.Millisecond
	var err error
	switch {
	case timeout > 0 && time.Since(round.StartedAt) > timeout:
		err = f.record(ctx, holdf(tasks.CodeResponseTimeout, "The answer has taken longer than the job's timeout of %s. It is still being written, and will be collected.", timeout).Hold)
	case time.Since(f.movedAt) > f.timing.Stall:
		err = f.record(ctx, holdf(tasks.CodeAnswerStalled, "The answer has not ended, and nothing has moved for over %s. cbq keeps looking, and will collect it.", f.timing.Stall).Hold)
	case f.held():
		err = f.ledger.Resume(ctx, f.job)
	}
	if err != nil || f.seen.Page != answer.PageWriting && f.seen.Stream != answer.Open {
		return err
	}
	if f.seen.Stream == answer.Open && f.page.Stream(round.ID).Heard {
		return f.pause(ctx, 5*writingRest, f.tab.Ended())
	}
	if time.Now().After(f.live.next) {
		f.broadcast(ctx, func() string { return f.textSoFar(ctx) })
	}
	return f.pause(ctx, writingRest, f.tab.Ended())
}

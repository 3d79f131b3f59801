package round

import (
	"context"
	"errors"
	"math"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

const (
	// writingRest spaces out looks while the page redraws many times a second and no stream says when to look.
	writingRest = 50 * time.Millisecond
	// longestLoadGap bounds the gap between two fresh loads for one answer. The site answers frequent ones with 429.
	longestLoadGap = 2 * time.Minute
)

var (
	// ErrStillWriting ends a brief run that found the answer unfinished.
	ErrStillWriting = errors.New("the answer is still being written")
	// errRedrawn means that the page changed between two looks that had to agree.
	errRedrawn = errors.New("the page was redrawn")
)

// follower watches the answer of an accepted round. It gathers the evidence and keeps the clocks; answer.Decide
// says what follows.
type follower struct {
	*Round
	watch *run.Watch
	seen  standing
	since time.Time // when seen last changed
	ended time.Time // since when nobody has been at work on the answer

	waited      bool   // an earlier run has waited for an idle page already
	reopened    bool   // an interrupted answer has been taken up
	rechecking  bool   // the lane's tab has been left for a fresh look, though it may be healthy
	errorBefore string // what an earlier page showed in place of the answer
}

// standing is what must stay the same for a window to pass.
type standing struct {
	answer.Evidence
	signature string
	movedAt   time.Time
	missing   bool
}

// follow watches an accepted round's turn until its answer is finished, or provably will not be. first, if
// set, is a look that has just been taken.
func (r *Round) follow(ctx context.Context, first *browser.Snapshot) error {
	f := &follower{Round: r, watch: &r.Tries.Watch, waited: r.Held()}
	if id := r.Job.OpenRound().ID; f.watch.Round != id {
		*f.watch = run.Watch{Round: id, Progress: [3]int{-1, -1, -1}}
		if r.Job.Code != tasks.CodeAnswerStalled {
			f.watch.MovedAt = time.Now()
		}
	}
	for ; ; first = nil {
		wait, err := f.step(ctx, first)
		switch {
		case errors.Is(err, errRedrawn):
			f.seen = standing{}
			wait = writingRest
		case err != nil || r.Job.OpenRound() == nil:
			return err
		}
		if err := r.Pause(ctx, wait, r.Tabs.Active.Changed()); err != nil {
			return err
		}
	}
}

// step looks once, and either acts or says how long to wait at most.
func (f *follower) step(ctx context.Context, view *browser.Snapshot) (time.Duration, error) {
	view, index, err := f.findTurn(ctx, view)
	if err != nil {
		return 0, err
	}
	if f.rechecking && (index < 0 && f.Stream().Open || f.Tabs.LaneTab.StreamMovedAt(f.watch.Round).After(f.watch.LoadedAt)) {
		f.rechecking = false
		return 0, f.Tabs.CloseScratch(ctx)
	}
	if f.Job.Attempt.Interrupted && !f.Job.Attempt.Renewed && !f.reopened {
		return 0, f.reopen(ctx, index >= 0 && index == len(view.Exchanges)-1 && view.Generating)
	}
	if index < 0 {
		// A page may drop its turns for a moment while it redraws.
		if left := f.Timing.Steady - f.stood(standing{missing: true}); left > 0 && (f.shows(view) || view.Route.Place == site.Provisional) {
			return left, nil
		}
		return 0, f.notFound(view)
	}

	s, err := f.gather(ctx, view, index)
	if err != nil {
		return 0, err
	}
	outcome := answer.Decide(s.Evidence)
	stood := f.stood(standing{Evidence: s.Evidence, signature: s.Exchange.Signature, movedAt: f.watch.MovedAt})
	left := f.window(outcome) - stood
	if err := f.watchRest(ctx, outcome); err != nil {
		return 0, err
	}
	switch {
	case outcome.Step.Working() && f.Brief:
		return 0, ErrStillWriting
	case outcome.Step.Working() && f.needsNoTab(&s):
		return f.leaveResearch(ctx, &s, stood)
	case outcome.Step.Working(), outcome.Step == answer.LoadAfresh:
		// Only news lifts a hold. A page that merely has yet to see the end says no more than it did before.
		news := outcome.Step.Working() && (s.Page == answer.PageWriting || s.Stream == answer.Open || s.Fresh)
		followed, pacing := news || f.Job.Followed(), f.watch.LoadGap-time.Since(f.watch.LoadedAt)
		switch {
		case left <= 0 && (pacing <= 0 || f.Brief && f.Tabs.Loaded == ""):
			return 0, f.loadAfresh(ctx, outcome.Step.Working())
		case followed && !f.Brief:
			return max(left, pacing), f.whileUnsettled(ctx)
		case pacing > left && !f.Brief, outcome.Step == answer.Wait:
			return 0, hold.ErrUnchanged
		}
		return max(left, pacing), nil
	case left > 0:
		return left, nil
	}
	return 0, f.act(ctx, view, index, &s, outcome)
}

// findTurn looks at the page unless it is given a view, and returns the place of the round's turn in it, or -1.
func (f *follower) findTurn(ctx context.Context, view *browser.Snapshot) (_ *browser.Snapshot, index int, err error) {
	if view == nil {
		q := browser.Query{Since: browser.Turn(f.Job.Attempt.Turn), Draft: !f.Job.HasDraft(), CoverIfIdle: true}
		if s := f.Stream(); s.Finished && s.Over() {
			q.Expect = browser.ExpectIdle
		}
		view, err = f.Tabs.Look(ctx, q)
	}
	if err == nil {
		// A page restores a draft some time after its load, perhaps over one that the send has erased.
		err = f.KeepDraft(ctx, view)
	}
	if err != nil || !f.shows(view) {
		return view, -1, err
	}
	index, tier := attest(view, f.Job.Attempt, f.Prompt)
	if index >= 0 {
		err = f.accept(ctx, view, index, tier)
	}
	return view, index, err
}

// The places in a watch's Progress.
const (
	ofStream = iota
	ofRecord
	ofPage
)

// noteProgress counts only what goes beyond all that a witness has shown before, since a fresh page starts over.
func (f *follower) noteProgress(now [3]int) {
	for i, most := range f.watch.Progress {
		if now[i] > most && most >= 0 {
			if f.watch.MovedAt = time.Now(); i != ofRecord { // news that came without a load
				f.watch.LoadGap = min(f.watch.LoadGap, f.Timing.LookAgain)
			}
		}
		f.watch.Progress[i] = max(most, now[i])
	}
}

func (f *follower) stalled() bool { return time.Since(f.watch.MovedAt) > f.Timing.Stall }

// watchRest says so if the page will not come to rest, though the app has stopped working on the answer.
func (f *follower) watchRest(ctx context.Context, o answer.Outcome) error {
	if f.ended.IsZero() || o.Step.Working() || o.Step == answer.LoadAfresh {
		f.ended = time.Now()
	} else if time.Since(f.ended) > f.Timing.Stall+f.window(o) {
		return f.Record(ctx, hold.New(tasks.CodeAnswerStalled, "The answer has ended, but the page has gone on changing it for over %s. cbq will collect it once it stands still.", f.Timing.Stall).Hold)
	}
	return nil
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
	return [...]time.Duration{
		answer.AtOnce: 0, answer.Moment: f.Timing.Steady / 4, answer.Steady: f.Timing.Steady,
		answer.Idle: f.Timing.Idle, answer.StableID: f.Timing.StableID, answer.Forever: math.MaxInt64,
	}[o.After]
}

// reopen takes up an interrupted answer. Only a person's word, or the sight of the app at work on it again,
// allows that.
func (f *follower) reopen(ctx context.Context, atWork bool) error {
	if !atWork && !f.Job.Attempt.UserConfirmed {
		return hold.ErrUnchanged
	}
	f.reopened = true
	f.watch.MovedAt, f.watch.LoadGap, f.watch.Progress = time.Now(), 0, [3]int{}
	if err := f.Tabs.Active.ForgetStop(ctx, browser.Turn(f.Job.Attempt.Turn)); err != nil || !atWork {
		return err
	}
	return rounds.Resume(ctx, f.Ledger, f.Job)
}

// loadAfresh opens the conversation in a tab of cbq's own, which makes the page load its record. If the page
// does not come, the lane's tab is watched until the next try.
func (f *follower) loadAfresh(ctx context.Context, working bool) error {
	f.MayLoadNow, f.rechecking = true, f.rechecking || working && f.Tabs.Active == f.Tabs.LaneTab
	f.watch.LoadGap = min(max(2*f.watch.LoadGap, f.Timing.LookAgain), longestLoadGap)
	f.watch.LoadedAt, f.seen = time.Now(), standing{}
	if err := f.Tabs.UseScratch(ctx); err != nil {
		return err
	}
	view, err := f.Tabs.Load(ctx, browser.Query{Tail: 1}, f.Job.OpenRound().ConversationID, f.Conversation.URL)
	switch h := hold.Of(err); {
	case err == nil && view.Last() != nil:
		return nil
	case err == nil && !working && view.Blocker.Code != tasks.CodeUsageLimit:
		return view.Blocker.Trouble()
	case err != nil && (h == nil || !working && h.Code == tasks.CodeSignInRequired):
		return err
	case f.Brief || !f.Job.Followed():
		return hold.ErrUnchanged
	}
	f.rechecking = false
	return f.Tabs.CloseScratch(ctx)
}

// whileUnsettled keeps the job's status true, and its listeners told, while the answer has no end yet.
func (f *follower) whileUnsettled(ctx context.Context) error {
	f.waited = false
	round := f.Job.OpenRound()
	timeout := time.Duration(f.Job.TimeoutMS) * time.Millisecond
	var err error
	switch {
	case timeout > 0 && time.Since(round.StartedAt) > timeout:
		err = f.Record(ctx, hold.New(tasks.CodeResponseTimeout, "The answer has taken longer than the job's timeout of %s. It is still being written, and will be collected.", timeout).Hold)
	case f.stalled():
		err = f.Record(ctx, hold.New(tasks.CodeAnswerStalled, "The answer has not ended, and nothing has moved for over %s. cbq keeps looking, and will collect it.", f.Timing.Stall).Hold)
	case f.Held():
		err = rounds.Resume(ctx, f.Ledger, f.Job)
	}
	if err != nil || f.seen.Page != answer.PageWriting && f.seen.Stream != answer.Open {
		return err
	}
	if f.seen.Stream == answer.Open && f.Tabs.Active.Stream(round.ID).Heard {
		return f.Pause(ctx, 5*writingRest, f.Tabs.LaneTab.Ended())
	}
	f.Broadcast(ctx, func() string { return f.textSoFar(ctx) })
	return f.Pause(ctx, writingRest, f.Tabs.LaneTab.Ended())
}

package worker

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// writingRest spaces out looks while the page redraws many times a second and no stream says when to look.
const writingRest = 50 * time.Millisecond

// errStillWriting ends a brief run that found the answer unfinished.
var errStillWriting = errors.New("the answer is still being written")

// sight is a verdict with what it was about, to tell whether it has stood still.
type sight struct {
	verdict   verdict
	signature string
	missing   bool
}

func (r *run) sightOf(view *browser.View, index int, s browser.Stream) sight {
	v := judge(view, index, s)
	if v == looksWhole && r.job.Attempt.BrokenOff {
		v = brokenOff
	}
	return sight{verdict: v, signature: view.Exchanges[index].Signature}
}

// follow watches an accepted round's turn until its answer is finished, or provably will not be.
func (r *run) follow(ctx context.Context) error {
	var seen sight
	since, again := time.Now(), r.held()
	for {
		view, err := r.look(ctx, browser.Query{Since: browser.Turn(r.job.Attempt.Turn), Draft: !r.job.HasDraft()})
		if err == nil {
			// A page restores a draft some time after its load, perhaps over one that the send has erased.
			err = r.keepDraft(ctx, view)
		}
		if err != nil {
			return err
		}
		now, index := sight{missing: true}, -1
		if r.shows(view) {
			var tier string
			if index, tier = attest(view, r.job.Attempt, r.prompt); index >= 0 {
				if err := r.accept(ctx, view, index, tier); err != nil {
					return err
				}
				now = r.sightOf(view, index, r.witness())
			}
		}
		if now != seen {
			seen, since = now, time.Now()
		}

		wait, err := r.weigh(ctx, view, index, now, again)
		if err != nil {
			return err
		}
		if wait -= time.Since(since); wait <= 0 {
			if err := r.decide(ctx, view, index, now); !errors.Is(err, errRedrawn) {
				return err
			}
			seen = sight{missing: true}
		}
		if now.verdict == writing && !now.missing {
			again = false
			if err := r.whileWriting(ctx); err != nil {
				return err
			}
		}
		if err := r.pause(ctx, wait, r.page.Changed()); err != nil {
			return err
		}
	}
}

// witness is the stream, as far as it speaks of the answer that the run's page shows.
func (r *run) witness() browser.Stream {
	s := r.stream()
	// A stream that ended because its page went says nothing of how the answer ended.
	if r.job.Attempt.Interrupted || (r.strayed || s.Orphaned && !s.Flowing) && !s.Finished && !s.Cut {
		return browser.Stream{}
	}
	return s
}

// weigh says for how long a sight must stand before it is acted on. again is set on a later look at a job
// that was already waited for.
func (r *run) weigh(ctx context.Context, view *browser.View, index int, now sight, again bool) (time.Duration, error) {
	round := r.job.OpenRound()
	if r.job.Attempt.Interrupted && !r.job.Attempt.Renewed && !r.reopened {
		return forever, r.reopen(ctx, !now.missing && now.verdict == writing)
	}
	switch {
	case now.missing && !r.shows(view) && view.Route.Place != browser.Provisional:
		return 0, nil
	case now.missing:
		return r.timing.Steady, nil // a page may drop its turns for a moment while it redraws
	case now.verdict == writing && r.brief:
		return 0, errStillWriting
	case now.verdict == writing:
		return forever, nil
	case now.verdict == errored && (view.Exchanges[index].Error == "" || round.ConversationID == ""):
		return r.timing.Steady, nil // the page may have better words for it, or an id for the chat
	case now.verdict == errored:
		return 0, nil
	case now.verdict == silent && r.Site.IsLimitNotice(view.Exchanges[index].Short):
		return r.timing.Steady, nil
	case view.Blocker != nil && !view.Blocker.Closable && (now.verdict == silent || round.ConversationID == ""):
		return r.timing.Steady, nil
	case again && (now.verdict == silent || round.ConversationID == ""):
		return 0, nil
	case round.ConversationID == "":
		return r.timing.StableID, nil
	case now.verdict == silent:
		return r.timing.Idle, nil
	case now.verdict.needsSteadiness():
		return r.timing.Steady, nil
	}
	return 0, nil
}

// reopen takes up an interrupted answer. Only a person's word, or the sight of the app at work on it again,
// allows that.
func (r *run) reopen(ctx context.Context, atWork bool) error {
	if !atWork && !r.job.Attempt.Vouched {
		return errUnchanged
	}
	r.reopened = true
	if err := r.page.ForgetStop(ctx, browser.Turn(r.job.Attempt.Turn)); err != nil || !atWork {
		return err
	}
	return r.ledger.Resume(ctx, r.job)
}

// whileWriting keeps the job's status true while its answer is being written.
func (r *run) whileWriting(ctx context.Context) error {
	round := r.job.OpenRound()
	timeout := time.Duration(r.job.TimeoutMS) * time.Millisecond
	var err error
	switch {
	case timeout > 0 && time.Since(round.StartedAt) > timeout:
		err = r.record(ctx, holdf(tasks.CodeResponseTimeout, "The answer has taken longer than the job's timeout of %s. It is still being written, and will be collected.", timeout).Hold)
	case r.held():
		err = r.ledger.Resume(ctx, r.job)
	}
	if err != nil {
		return err
	}
	switch s := r.page.Stream(round.ID); {
	case s.Finished || s.Cut:
		return nil // the page is about to agree
	case s.Readable:
		return r.pause(ctx, 5*writingRest, r.page.Ended())
	}
	if time.Now().After(r.live.next) {
		r.broadcast(ctx, func() string { return r.textSoFar(ctx) })
	}
	return r.pause(ctx, writingRest, r.page.Ended())
}

// textSoFar is the best text that there is of an unfinished answer.
func (r *run) textSoFar(ctx context.Context) string {
	if s := r.witness(); s.Length > 0 {
		return r.tab.StreamText()
	}
	view, index, err := r.reread(ctx, browser.Turn(r.job.Attempt.Turn))
	if err != nil {
		return ""
	}
	text, _ := r.Site.Markdown(&view.Exchanges[index]) // what cannot be read yet is left out
	return text
}

// errRedrawn means that the page changed between two looks that had to agree.
var errRedrawn = errors.New("the page was redrawn")

// reread looks at the round's turn again, with text and markup back to since.
func (r *run) reread(ctx context.Context, since browser.Turn) (*browser.View, int, error) {
	view, err := r.look(ctx, browser.Query{Since: since, Text: true, HTML: true})
	if err != nil {
		return nil, 0, err
	}
	index, _ := attest(view, r.job.Attempt, r.prompt)
	if index < 0 || !r.shows(view) {
		return nil, 0, errRedrawn
	}
	return view, index, nil
}

// decide acts on a sight that has stood long enough.
func (r *run) decide(ctx context.Context, view *browser.View, index int, now sight) error {
	if now.missing {
		r.strayed = true
		return r.notFound(view)
	}
	ex, s := &view.Exchanges[index], r.witness()
	switch {
	case now.verdict == errored:
		h := r.appError(ex, s)
		if h.Code == tasks.CodeAppError && !h.doubtful {
			return cmp.Or(r.attestVersion(ctx, view, ex.Turn), error(h))
		}
		return h
	case r.Site.IsLimitNotice(ex.Short) && !r.job.Attempt.Waives(tasks.CodeUsageLimit):
		return r.limitNotice(ex.Short)
	case view.Blocker != nil && view.Blocker.Code == tasks.CodeUsageLimit && now.verdict == silent:
		return r.limitNotice(view.Blocker.Text)
	case view.Blocker != nil && !view.Blocker.Closable && now.verdict == silent:
		return view.Blocker.Trouble()
	case r.job.OpenRound().ConversationID == "":
		return r.noStableID()
	case now.verdict == silent:
		return doubtf(tasks.CodeAnswerMissing, "The prompt was sent, but the app is idle and shows no finished answer to it.")
	case now.verdict == interrupted:
		return r.interruption(ctx, "The answer was stopped or cut off before its end.")
	case now.verdict == brokenOff && r.page == r.tab && (s.Length > 0 || view.Document == r.job.Attempt.Document):
		h := r.interruption(ctx, "The connection broke in the middle of the answer.")
		h.doubtful = true
		if !r.job.Attempt.BrokenOff { // the stream, which alone says so, dies with the worker
			return cmp.Or(r.ledger.BreakOff(ctx, r.job, h.Partial), error(h))
		}
		return h
	}
	if err := r.checkModel(ctx, s); err != nil {
		return err
	}
	if err := r.attestVersion(ctx, view, ex.Turn); err != nil {
		return err
	}
	return r.collect(ctx, view, index, now)
}

func (r *run) appError(ex *browser.Exchange, s browser.Stream) *hold {
	words := ex.Error
	if words == "" {
		words = s.Failure
	}
	if r.Site.IsLimitNotice(words) || s.Status == http.StatusTooManyRequests {
		return r.limitNotice(words)
	}
	h := holdf(tasks.CodeAppError, "The app answered with an error: %q.", words)
	// A page shows the same when only its connection broke, and the server may have gone on.
	h.doubtful = r.page == r.tab && s.Readable && s.Failure == "" && r.job.OpenRound().ConversationID != ""
	return h
}

func (r *run) interruption(ctx context.Context, what string) *hold {
	h := holdf(tasks.CodeAnswerInterrupted, "%s What there is of it is kept as the partial answer. Continue or regenerate it in the page, or retry the job.", what)
	h.Interrupted, h.Partial = true, r.textSoFar(ctx)
	return h
}

// collect stores a finished answer with any turns that the transcript lacks.
func (r *run) collect(ctx context.Context, view *browser.View, index int, now sight) error {
	attempt, s := r.job.Attempt, r.witness()
	answer := ledger.Answer{Proof: tasks.ProofStream, ID: s.AnswerID, Model: s.Model}
	answer.Mismatch = r.job.ModelRequested != "" && s.Model != "" && s.Asked != "" && s.Asked != "auto" && s.Model != s.Asked
	gap := !attempt.NewChat && attempt.Baseline != r.conversation.Last && !r.conversation.SyncedDuring(r.job.OpenRound()) &&
		(attempt.Version == 0 || attempt.Replaces != r.conversation.Last)
	var err error
	if now.verdict != proved || gap {
		if gap {
			view, index, err = r.reread(ctx, browser.Turn(r.conversation.Last))
		}
		if !gap || errors.Is(err, errRedrawn) { // the transcript's last turn may come after ours
			view, index, err = r.reread(ctx, browser.Turn(attempt.Turn))
		}
		if err != nil {
			return err
		}
		if r.sightOf(view, index, s) != now {
			return errRedrawn
		}
	}
	if gap {
		answer.Before, answer.Gap = r.missedTurns(view, index)
	}
	if now.verdict == proved {
		answer.Text = r.tab.StreamText()
		return r.finish(ctx, answer, &view.Exchanges[index])
	}

	ex := &view.Exchanges[index]
	if answer.Text, err = r.page.WholeMarkdown(ctx, ex); err != nil {
		return err
	}
	streamed, empty := r.tab.StreamText(), answer.Text == "" && !r.pictured(ctx, ex.Turn)
	switch {
	case empty && view.Blocker != nil:
		return view.Blocker.Trouble()
	case empty:
		return doubtf(tasks.CodeAnswerMissing, "The prompt was sent, and the app shows a finished turn with nothing in it.")
	case now.verdict == replaced && (browser.Extends(answer.Text, streamed) || browser.Extends(streamed, answer.Text)):
		return r.interruption(ctx, "The page shows another answer than the one that was written for this job. To take the page's, run cbq resolve with --sent.")
	case now.verdict == brokenOff && !browser.Extends(answer.Text, cmp.Or(streamed, r.job.PartialAnswer)):
		return r.interruption(ctx, "The connection broke in the middle of the answer, and the app has no more of it.")
	case attempt.Interrupted && !browser.Extends(answer.Text, r.job.PartialAnswer):
		h := r.interruption(ctx, "The page still shows only the interrupted answer.")
		h.Partial = r.job.PartialAnswer
		return h
	case r.Site.AnswersDieWithPage() && view.Document != attempt.Document && !attempt.Waives(tasks.CodeAnswerInterrupted) && !s.Finished:
		h := holdf(tasks.CodeAnswerInterrupted, "The page was reloaded or closed before the answer was seen to finish, and in this app that ends an answer. If the page's answer is whole, run cbq resolve with --sent.")
		h.Partial = answer.Text
		return h
	}
	answer.Proof, answer.ID = tasks.ProofDOM, lastOf(ex.AnswerIDs)
	return r.finish(ctx, answer, ex)
}

func lastOf(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return ids[len(ids)-1]
}

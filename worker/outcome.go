package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

// act carries out an outcome whose window has passed.
func (f *follower) act(ctx context.Context, view *browser.View, index int, s *sighting, o answer.Outcome) error {
	switch o.Step {
	case answer.Store:
		return f.store(ctx, view, index, s, o.Proof)
	case answer.Fail:
		h := f.appError(s)
		if err := f.leaveTurn(ctx, s); err != nil || h.Code != tasks.CodeAppError {
			return cmp.Or(err, error(h))
		}
		return cmp.Or(f.attestVersion(ctx, view, s.exchange.Turn), error(h))
	case answer.Interrupted:
		return cmp.Or(f.leaveTurn(ctx, s), error(f.interruption(ctx, s)))
	case answer.Replaced:
		h := holdf(tasks.CodeAnswerInterrupted, "The page shows another answer than the one that was written for this job, which is kept as the partial answer. To take the page's, run cbq resolve with --sent.")
		h.Interrupted, h.Partial = true, f.serverText(s)
		return h
	case answer.Unproved:
		h := holdf(tasks.CodeAnswerInterrupted, "cbq did not witness the end of this answer, and in this app one that ended early looks like any other. If the page's answer is whole, run cbq resolve with --sent.")
		if !f.job.Attempt.Interrupted { // else a whole answer must outgrow the part that is kept
			h.Partial = f.textSoFar(ctx)
		}
		return h
	case answer.Illegible:
		return holdf(tasks.CodeAnswerUnreadable, "The report is finished, but %s, and the page does not show it as text.", illegible(s.server()))
	case answer.Oversized:
		h := holdf(tasks.CodeAnswerTooLarge, "The answer's stream is larger than %d MiB, or its saved conversation than %d MiB, and cbq reads no more than that.", browser.MaxReplySize>>20, browser.MaxRecordSize>>20)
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
	return holdf(tasks.CodeAnswerMissing, "The prompt was sent, but the app is idle and shows no finished answer to it.")
}

// leaveTurn tells the lane's tab that the turn is over, if that tab may not know.
func (f *follower) leaveTurn(ctx context.Context, s *sighting) error {
	if f.page == f.tab && s.Page != answer.PageWriting && (s.Page == answer.PageFinished || s.Record == answer.Unheard) {
		return nil
	}
	if err := f.tab.TurnEnded(ctx, s.exchange); ctx.Err() != nil {
		return err
	}
	return nil // a tab that has gone, or has left the site, shows nothing stale
}

// pageWords is what the page shows in place of an answer.
func (s *sighting) pageWords() string {
	if s.Notice && s.exchange.Error == "" {
		return s.exchange.Short
	}
	return s.exchange.Error
}

// failure is the app's words for a turn that failed.
func (s *sighting) failure() string { return cmp.Or(s.pageWords(), s.stream.Failure, s.record.Failure) }

func (f *follower) appError(s *sighting) *hold {
	words := cmp.Or(s.pageWords(), f.errorBefore, s.failure())
	if f.Site.IsLimitNotice(words) || s.stream.Status == http.StatusTooManyRequests {
		return f.limitNotice(words)
	}
	return holdf(tasks.CodeAppError, "The app answered with an error: %q.", words)
}

func (f *follower) interruption(ctx context.Context, s *sighting) *hold {
	what, partial := "The answer was stopped or cut off before its end.", f.job.PartialAnswer
	switch {
	case f.job.Attempt.Interrupted && s.Stump:
		what = "The page still shows only the interrupted answer."
	case s.Record == answer.Cut:
		partial = s.record.Text
	case s.Stream == answer.Dropped && s.Page == answer.PageFinished && !s.StopPressed:
		what = "The connection broke in the middle of the answer, and the app has no more of it."
		fallthrough
	default:
		partial = f.textSoFar(ctx)
	}
	h := holdf(tasks.CodeAnswerInterrupted, "%s What there is of it is kept as the partial answer. Continue or regenerate it in the page, or retry the job.", what)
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

// serverText is the answer as the server last gave it.
func (r *run) serverText(s *sighting) string {
	if s.record.Heard {
		return s.record.Text
	}
	return r.streamText()
}

// textSoFar is the best text that there is of an unfinished answer.
func (r *run) textSoFar(ctx context.Context) string {
	if s := r.answerStream(); s.Length > 0 && !s.Damaged {
		return r.streamText()
	}
	text, _ := r.textOnPage(ctx)
	return text
}

// textOnPage leaves out what cannot be read yet.
func (r *run) textOnPage(ctx context.Context) (string, error) {
	view, index, err := r.reread(ctx, browser.Turn(r.job.Attempt.Turn))
	if err != nil {
		return "", err
	}
	text, _ := r.Site.Markdown(&view.Exchanges[index])
	return text, nil
}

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

// store ends the job with its answer, and with any turns that the transcript lacks.
func (f *follower) store(ctx context.Context, view *browser.View, index int, s *sighting, proof tasks.Proof) error {
	attempt, server, asked := f.job.Attempt, s.server(), s.stream.Asked
	stored := ledger.Answer{Proof: proof, ID: server.AnswerID, Model: cmp.Or(server.Model, s.stream.Model), Text: f.serverText(s)}
	stored.Mismatch = f.job.ModelRequested != "" && stored.Model != "" && asked != "" && asked != "auto" && stored.Model != asked
	if proof == tasks.ProofDOM {
		if err := f.takeFromPage(ctx, view, s, &stored); err != nil {
			return err
		}
	}
	if err := f.leaveTurn(ctx, s); err != nil {
		return err
	}
	if h := cmp.Or(f.checkPrompt(s), f.checkModel(stored.Model, asked)); h != nil {
		h.Partial = stored.Text
		return h
	}
	if err := f.attestVersion(ctx, view, s.exchange.Turn); err != nil {
		return err
	}

	c := f.conversation
	if !attempt.NewChat && attempt.Baseline != c.Last && !c.SyncedDuring(f.job.OpenRound()) && (attempt.Version == 0 || attempt.Replaces != c.Last) {
		var err error
		if view, index, err = f.reread(ctx, browser.Turn(c.Last)); errors.Is(err, errRedrawn) { // the transcript's last turn may come after ours
			view, index, err = f.reread(ctx, browser.Turn(attempt.Turn))
		}
		if err != nil {
			return err
		}
		stored.Before, stored.Gap = f.missedTurns(ctx, view, index)
	}
	return f.finish(ctx, stored, view.Exchanges[index].Turn, server.Images)
}

// takeFromPage rebuilds the answer from a page that is still as it was judged.
func (f *follower) takeFromPage(ctx context.Context, judged *browser.View, s *sighting, stored *ledger.Answer) error {
	view, index, err := f.reread(ctx, browser.Turn(f.job.Attempt.Turn))
	if err != nil {
		return err
	}
	ex := &view.Exchanges[index]
	if view.Document != judged.Document || ex.Signature != s.exchange.Signature || pageOf(view, ex, ex == view.Last()) != answer.PageFinished {
		return errRedrawn
	}
	if server := s.server(); server.Ended {
		stored.Note = "The answer was rebuilt from the page. The server sent it, but " + illegible(server) + "."
	}
	stored.ID = lastOf(ex.AnswerIDs)
	stored.Text, err = f.page.WholeMarkdown(ctx, ex)
	return err
}

// checkPrompt holds a job whose prompt the page changed on its way to the server.
func (f *follower) checkPrompt(s *sighting) *hold {
	given := cmp.Or(f.tab.SentText(f.job.OpenRound().ID), s.record.Prompt)
	if given == "" || samePrompt(given, f.text()) || f.job.Attempt.Waives(tasks.CodePromptAltered) {
		return nil
	}
	h := holdf(tasks.CodePromptAltered, "The page did not send the prompt as it was typed. The answer to what it sent is kept as the partial answer.")
	h.Objects = true
	return h
}

// checkModel holds a job whose answer came from a lesser model than the one that it asked for.
func (r *run) checkModel(answered, asked string) *hold {
	if r.job.ModelRequested == "" || r.job.AllowDowngrade || r.AllowDowngrade || r.job.Attempt.Waives(tasks.CodeModelDowngraded) || answered == "" || !r.Site.Lesser(answered, asked) {
		return nil
	}
	h := holdf(tasks.CodeModelDowngraded, "The page asked for %s, but %s answered. That answer is kept as the partial answer.", cmp.Or(asked, r.job.ModelRequested), answered)
	h.Model = answered
	return h
}

func lastOf(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return ids[len(ids)-1]
}

package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

// climb takes a job that has an incident, and no open round, through its present stage. The ledger moves it
// to the next one, in the step that records a proved failure.
func (r *run) climb(ctx context.Context) error {
	if r.job.StageRan() {
		return notApplicable("this stage of the incident has run already")
	}
	r.reload = true
	if _, err := r.take(ctx, keys.IncidentLease(r.job.Incident.ID), tasks.CodeConversationBusy, "This incident is in another lane's hands"); err != nil {
		return err
	}
	opened, err := r.enter(ctx)
	if opened == nil {
		return err
	}
	view, err := r.await(ctx, browser.Query{Text: true, Chats: true}, r.timing.Steady, func(v *browser.View) bool {
		return v.Last() != nil && r.ending(ctx, v, len(v.Exchanges)-1) != answer.Missing && (len(v.Chats) > 0 || r.job.Stage() != tasks.StageBranch)
	})
	if err != nil && !errors.Is(err, errOverdue) {
		return err
	}
	if !view.Shows(r.conversation.ID) || view.Last() == nil {
		return browser.ErrChanged
	}
	ladder, last := r.job.Ladder, view.Last()
	s := sightAsShown(ctx, r.Site, r.page, view, len(view.Exchanges)-1)
	failed := answer.Decide(s.Evidence).Step == answer.Fail && !r.Site.IsLimitNotice(s.failure())
	switch {
	case ladder.Failed != ledger.Turn{} && !last.Turn.Is(browser.Turn(ladder.Failed)):
		return notApplicable("the failed turn is no longer the conversation's last")
	case ladder.Climbs() && !failed && !ladder.Frozen && r.job.Kind != tasks.KindPrompt && !r.job.Urgent:
		return r.complete(ctx, func() (any, error) { return map[string]bool{"needed": false}, nil })
	case ladder.Climbs() && !failed:
		return notApplicable("the conversation's last turn does not show the app's error")
	case !ladder.Frozen:
		err = r.freeze(ctx, view)
	}
	switch {
	case err != nil:
	case ladder.Stage == tasks.StageEdit:
		err = r.edit(ctx, view)
	case ladder.Stage == tasks.StageResend:
		return r.compose(ctx, opened)
	default:
		err = r.branch(ctx, view)
	}
	if h := asHold(err); h != nil && r.job.OpenRound() == nil && (h.Code == tasks.CodeControlMissing || h.Code == tasks.CodeControlAmbiguous) {
		return holdf(tasks.CodeRecoveryControlMissing, "Stage %d changed nothing. %s", ladder.Stage, h.Message)
	}
	return err
}

// ending says how the exchange at index stands, by the page in hand and its record.
func (r *run) ending(ctx context.Context, view *browser.View, index int) answer.Step {
	return answer.Decide(sightAsShown(ctx, r.Site, r.page, view, index).Evidence).Step
}

func notApplicable(why string) *hold {
	return holdf(tasks.CodeRecoveryNotApplicable, "Nothing was changed: %s.", why)
}

// freeze records the prompt and the turns that the incident works from.
func (r *run) freeze(ctx context.Context, view *browser.View) error {
	ladder, last := r.job.Ladder, view.Last()
	var source ledger.Source
	if ladder.Stage == tasks.StageEdit {
		source.Failed = ledger.Turn(last.Turn)
	}
	anchor := r.anchorIn(ctx, view, ladder.From)
	if anchor == nil && ladder.From != "" {
		return notApplicable("the page shows no finished answer that is " + ladder.From)
	}
	if anchor != nil {
		source.Anchor, source.AnchorAnswer = ledger.Turn(anchor.Turn), cmp.Or(lastOf(anchor.AnswerIDs), anchor.Turn.TurnID)
	}
	if r.job.Prompt == "" && ladder.Stage != tasks.StageBranch {
		if last.Folded {
			if err := r.page.Unfold(ctx, last.Turn); err != nil {
				return err
			}
			whole, err := r.look(ctx, browser.Query{Tail: 1, Text: true})
			if err != nil {
				return err
			}
			if whole.Last() == nil || whole.Last().Folded {
				return browser.ErrChanged
			}
			last = whole.Last()
		}
		if source.Prompt = last.Prompt; source.Prompt == "" {
			return notApplicable("the last turn has no text")
		}
	}
	err := r.ledger.Freeze(ctx, r.job, source)
	r.prompt = browser.NewPrompt(r.text())
	return err
}

// anchorIn finds the good answer to branch from: the latest, the one with an id, or else the nearest before
// the last prompt.
func (r *run) anchorIn(ctx context.Context, view *browser.View, from string) *browser.Exchange {
	exchanges := view.Exchanges
	for i, ex := range slices.Backward(exchanges) {
		wanted := ex.Turn.MessageID == from || ex.Turn.TurnID == from || slices.Contains(ex.AnswerIDs, from)
		switch from {
		case "latest":
			wanted = true
		case "", "prior-assistant":
			wanted = i < len(exchanges)-1
		}
		if wanted && !ex.Hollow && r.ending(ctx, view, i) == answer.Store {
			return &exchanges[i]
		}
	}
	return nil
}

// edit is stage 1: it sends the last prompt again, with a suffix, as a new version of its turn.
func (r *run) edit(ctx context.Context, view *browser.View) error {
	last := view.Last()
	if r.prompt.Is(&browser.Exchange{Prompt: r.job.Prompt}) {
		return holdf(tasks.CodeEditNotDistinct, "Nothing was changed: with the suffix %q the page would show the same text, so the edit could not be told from the prompt.", r.job.Ladder.Suffix)
	}
	attempt := ledger.Attempt{Tab: r.page.ID(), Document: view.Document, Replaces: ledger.Turn(last.Turn)}
	if n := len(view.Exchanges); n > 1 {
		attempt.Baseline = ledger.Turn(view.Exchanges[n-2].Turn)
	}
	var err error
	if attempt.Version, _, err = r.page.Versions(ctx, last.Turn); err != nil {
		return err
	}
	held, err := r.page.OpenEditor(ctx, last.Turn)
	if err == nil && !browser.NewPrompt(r.job.Prompt).Is(&browser.Exchange{Prompt: held}) {
		err = holdf(tasks.CodeEditEditorMismatch, "Nothing was changed: the turn's editor holds %d bytes that are not the prompt's %d.", len(held), len(r.job.Prompt))
	}
	if err != nil {
		_ = r.page.CloseEditor(ctx) // the first fault is the one to report
		return err
	}
	return r.play(ctx, attempt, func(round string) error {
		if err := r.page.TypeEdit(ctx, round, r.text()); err != nil {
			return err
		}
		note, err := r.writeAhead(ctx)
		if err != nil {
			return err
		}
		return r.page.CommitEdit(ctx, view, note)
	})
}

// attestVersion makes sure, before an edit's outcome counts, that its turn went from version K to K+1 and
// that the new version holds the edited prompt.
func (r *run) attestVersion(ctx context.Context, view *browser.View, turn browser.Turn) error {
	attempt := r.job.Attempt
	if attempt.Version == 0 || attempt.Waives(tasks.CodeEditVersionUnverified) {
		return nil
	}
	if !r.mayLoad() {
		return errUnchanged
	}
	if view.Blocker != nil { // perhaps the viewer, left open by a worker that died
		if _, err := r.clear(ctx, browser.Query{Tail: 1}, view); err != nil {
			return err
		}
	}
	count, current, err := r.page.Versions(ctx, turn)
	if h := asHold(err); h != nil {
		return doubtf(tasks.CodeEditVersionUnverified, "The edit shows as a turn, but its version could not be read. %s", h.Message)
	}
	if err == nil && (count != attempt.Version+1 || !r.prompt.Within(current)) {
		return doubtf(tasks.CodeEditVersionUnverified, "The edit shows as a turn, but the page does not show it as version %d: it counts %d.", attempt.Version+1, count)
	}
	return err
}

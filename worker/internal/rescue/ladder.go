// Package rescue climbs the recovery ladder, and takes the second looks that a person asks for.
package rescue

import (
	"cmp"
	"context"
	"slices"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/recovery"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/round"
	"cbq/worker/internal/run"
	"cbq/worker/internal/witness"
)

// rescuer is a round of the ladder.
type rescuer struct{ *round.Round }

func newRescuer(r *run.Run) rescuer {
	stage := rescuer{round.New(r)}
	if r.Job.Stage() == tasks.StageBranch {
		stage.Find = stage.settleBranch
	}
	return stage
}

// Settle is round's Settle for a round of any stage.
func Settle(ctx context.Context, r *run.Run) error { return newRescuer(r).Settle(ctx) }

// NextStage takes a job that has an incident, and no open round, through its present stage. The ledger moves it
// to the next one, in the step that records a proved failure.
func NextStage(ctx context.Context, r *run.Run) error { return newRescuer(r).nextStage(ctx) }

func (r rescuer) nextStage(ctx context.Context) error {
	if r.Job.StageRan() {
		return notApplicable("this stage of the incident has run already")
	}
	if tasks.IsTabChat(r.Conversation.ID) {
		return notApplicable("the conversation has no address, so it cannot be loaded to confirm that its turn failed")
	}
	r.Reload = true
	if _, err := r.Tabs.Take(ctx, keys.IncidentLease(r.Job.Incident.ID), tasks.CodeConversationBusy, "This incident is in another lane's hands"); err != nil {
		return err
	}
	opened, err := r.OpenConversation(ctx)
	if opened == nil {
		return err
	}
	view, err := r.Tabs.Await(ctx, browser.Query{Text: true, Chats: true}, r.Timing.Steady, func(v *browser.Snapshot) bool {
		return v.Last() != nil && ending(ctx, r.Run, v, len(v.Exchanges)-1) != answer.Missing && (len(v.Chats) > 0 || r.Job.Stage() != tasks.StageBranch)
	})
	if err != nil {
		return err
	}
	if !view.Shows(r.Conversation.ID) || view.Last() == nil {
		return browser.ErrChanged
	}
	ladder, last := r.Job.Ladder, view.Last()
	s := witness.AsShown(ctx, r.Site, r.Tabs.Active, view, len(view.Exchanges)-1)
	failed := answer.Decide(s.Evidence).Step == answer.Fail && !r.Site.IsLimitNotice(s.Failure())
	switch {
	case ladder.Failed != ledger.Turn{} && !last.Turn.Is(browser.Turn(ladder.Failed)):
		return notApplicable("the failed turn is no longer the conversation's last")
	case ladder.Climbs() && !failed && !ladder.Frozen && r.Job.Kind != tasks.KindPrompt && !r.Job.Urgent:
		return r.Complete(ctx, func() (any, error) { return map[string]bool{"needed": false}, nil })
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
		return r.Compose(ctx, opened)
	default:
		err = r.branch(ctx, view)
	}
	if h := hold.Of(err); h != nil && r.Job.OpenRound() == nil && (h.Code == tasks.CodeControlMissing || h.Code == tasks.CodeControlAmbiguous) {
		return hold.New(tasks.CodeRecoveryControlMissing, "Stage %d changed nothing. %s", ladder.Stage, h.Message)
	}
	return err
}

// ending says how the exchange at index stands, by the page in hand and its record.
func ending(ctx context.Context, r *run.Run, view *browser.Snapshot, index int) answer.Step {
	return answer.Decide(witness.AsShown(ctx, r.Site, r.Tabs.Active, view, index).Evidence).Step
}

func notApplicable(why string) *hold.Error {
	return hold.New(tasks.CodeRecoveryNotApplicable, "Nothing was changed: %s.", why)
}

// freeze records the prompt and the turns that the incident works from.
func (r rescuer) freeze(ctx context.Context, view *browser.Snapshot) error {
	ladder, last := r.Job.Ladder, view.Last()
	var source recovery.Source
	if ladder.Stage == tasks.StageEdit {
		source.Failed = ledger.Turn(last.Turn)
	}
	anchor := r.anchorIn(ctx, view, ladder.From)
	if anchor == nil && ladder.From != "" {
		return notApplicable("the page shows no finished answer that is " + ladder.From)
	}
	if anchor != nil {
		source.Anchor, source.AnchorAnswer = ledger.Turn(anchor.Turn), cmp.Or(anchor.AnswerID(), anchor.Turn.TurnID)
	}
	if r.Job.Prompt == "" && ladder.Stage != tasks.StageBranch {
		if last.Folded {
			if err := r.Tabs.Active.Unfold(ctx, last.Turn); err != nil {
				return err
			}
			whole, err := r.Tabs.Look(ctx, browser.Query{Tail: 1, Text: true})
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
	err := recovery.Freeze(ctx, r.Ledger, r.Job, source)
	r.Prompt = browser.NewPrompt(r.Text())
	return err
}

// anchorIn finds the good answer to branch from: the latest, the one with an id, or else the nearest before
// the last prompt.
func (r rescuer) anchorIn(ctx context.Context, view *browser.Snapshot, from string) *browser.Exchange {
	exchanges := view.Exchanges
	for i, ex := range slices.Backward(exchanges) {
		wanted := ex.Turn.MessageID == from || ex.Turn.TurnID == from || slices.Contains(ex.AnswerIDs, from)
		switch from {
		case "latest":
			wanted = true
		case "", "prior-assistant":
			wanted = i < len(exchanges)-1
		}
		if wanted && !ex.Hollow && ending(ctx, r.Run, view, i) == answer.Store {
			return &exchanges[i]
		}
	}
	return nil
}

// edit is stage 1: it sends the last prompt again, with a suffix, as a new version of its turn.
func (r rescuer) edit(ctx context.Context, view *browser.Snapshot) error {
	last := view.Last()
	if r.Prompt.Is(&browser.Exchange{Prompt: r.Job.Text(0)}) {
		return hold.New(tasks.CodeEditNotDistinct, "Nothing was changed: with the suffix %q the page would show the same text, so the edit could not be told from the prompt.", r.Job.Ladder.Suffix)
	}
	attempt := ledger.Attempt{Tab: r.Tabs.Active.ID(), Document: view.Document, Replaces: ledger.Turn(last.Turn)}
	if n := len(view.Exchanges); n > 1 {
		attempt.Baseline = ledger.Turn(view.Exchanges[n-2].Turn)
	}
	var err error
	if attempt.Version, _, err = r.Tabs.Active.Versions(ctx, last.Turn); err != nil {
		return err
	}
	held, err := r.Tabs.Active.OpenEditor(ctx, last.Turn)
	if err == nil && !browser.NewPrompt(r.Job.Text(0)).Is(&browser.Exchange{Prompt: held}) {
		err = hold.New(tasks.CodeEditEditorMismatch, "Nothing was changed: the turn's editor holds %d bytes that are not the prompt's %d.", len(held), len(r.Job.Text(0)))
	}
	if err != nil {
		_ = r.Tabs.Active.CloseEditor(ctx) // the first fault is the one to report
		return err
	}
	return r.Start(ctx, attempt, func(id string) error {
		if err := r.Tabs.Active.TypeEdit(ctx, id, r.Text()); err != nil {
			return err
		}
		note, err := r.WriteAhead(ctx)
		if err != nil {
			return err
		}
		return r.Tabs.Active.CommitEdit(ctx, view, note)
	})
}

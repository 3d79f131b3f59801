package round

import (
	"context"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// settleAfresh looks for the round in a newly loaded page. It uses a tab of its own, because the
// person's may hold the only copy of something. If that tells no more, doubt stands.
func (r *Round) settleAfresh(ctx context.Context, doubt *hold.Error) error {
	if r.Tabs.Snapshot.Blocker.Bars() && !r.Brief {
		return doubt // another tab would only sidestep the notice
	}
	// A tab with nothing in it, or only the browser's error page, is nobody's to lose.
	before := r.Tabs.Snapshot
	if before.Route.Place != site.Blank {
		if err := r.Tabs.UseScratch(ctx); err != nil {
			return err
		}
	}
	var err error
	if id := r.Job.OpenRound().ConversationID; id != "" {
		err = r.awaitTurnIn(ctx, id)
	} else {
		err = r.searchChats(ctx, doubt)
	}
	switch h := hold.Of(err); {
	case h == nil:
	case h.Code == tasks.CodeConversationNotFound:
		missing := r.notFound(r.Tabs.Snapshot)
		missing.Message += " " + h.Message
		return missing
	case h.Code == doubt.Code && r.Tabs.Active != r.Tabs.LaneTab:
		r.Tabs.Active, r.Tabs.Snapshot = r.Tabs.LaneTab, before // the evidence is in the tab where it happened
	}
	return err
}

func (r *Round) awaitTurnIn(ctx context.Context, id string) error {
	view, err := r.Tabs.Load(ctx, r.searchQuery(), id, r.Conversation.URL)
	if err != nil {
		return err
	}
	if view.Blocker != nil && view.Last() == nil {
		return view.Blocker.Trouble()
	}
	return r.searchBack(ctx, r.awaitTurn(ctx))
}

// searchBack takes over where awaitTurn did not find the round's turn in a page that cbq has just loaded.
// Later turns may have pushed it, and its baseline, out of the part of the thread that is mounted.
func (r *Round) searchBack(ctx context.Context, outcome error) error {
	view := r.Tabs.Snapshot
	if h := hold.Of(outcome); h == nil || !h.Doubtful || !r.shows(view) || view.Blocker != nil || r.Site.Page.Thread.Whole {
		return outcome
	}
	attempt := r.attempt()
	turn, baseline := browser.Turn(attempt.Turn), browser.Turn(attempt.Baseline)
	if view.Index(turn) >= 0 || view.Index(baseline) >= 0 || attempt.Turn == (ledger.Turn{}) && attempt.NewChat {
		return outcome
	}
	passed, err := r.Tabs.WalkBack(ctx, view, false, func(ex *browser.Exchange) bool { return ex.Turn.Is(turn) || ex.Turn.Is(baseline) })
	if err != nil {
		return err
	}
	index, tier := attest(passed, attempt, r.Prompt)
	if index < 0 {
		if r.unclicked && !attempt.NewChat && absent(passed, attempt, r.Prompt) {
			return r.abort(ctx, passed)
		}
		return outcome
	}
	if err := r.accept(ctx, passed, index, tier); err != nil {
		return err
	}
	turn = passed.Exchanges[index].Turn
	if view, err = r.Tabs.Look(ctx, r.searchQuery()); err == nil && view.Index(turn) < 0 {
		_, err = r.Tabs.WalkBack(ctx, view, false, func(ex *browser.Exchange) bool { return ex.Turn.Is(turn) })
	}
	if err != nil {
		return err
	}
	return r.follow(ctx, nil)
}

// SettleAfterLimit reloads, and finds out whether the app kept the turn that met the limit.
func (r *Round) SettleAfterLimit(ctx context.Context) error {
	q := r.searchQuery()
	q.Text, q.Disarm = true, true
	view, err := r.Tabs.Look(ctx, q)
	if err != nil {
		return err
	}
	if view.Generating || !r.MayLoad() {
		if err = r.SettleHere(ctx); hold.Of(err) != nil {
			return hold.ErrUnchanged
		}
		return err
	}
	if err := r.KeepDraft(ctx, view); err != nil {
		return err
	}
	r.LimitExpired = true
	if r.inTabChat() {
		return r.settleTabChatAfterLimit(ctx, view)
	}
	id := r.Job.OpenRound().ConversationID
	if id == "" {
		return r.searchChats(ctx, r.Uncertain(hold.New(tasks.CodeAttributionUnverified, "The prompt met a usage limit in a new chat, and nothing proves whether the app kept it.")))
	}
	if view, err = r.Tabs.Load(ctx, q, id, r.Conversation.URL); err != nil {
		return err
	}
	if view.Blocker != nil && !view.Blocker.Closable {
		return view.Blocker.Trouble()
	}
	if index, _ := attest(view, r.attempt(), r.Prompt); index < 0 && r.shows(view) && absent(view, r.Job.Attempt, r.Prompt) {
		return r.reject(ctx)
	}
	return r.answeredAfterLimit(r.awaitTurn(ctx))
}

// answeredAfterLimit names the limit as the reason why a turn that the app kept has no answer.
func (r *Round) answeredAfterLimit(outcome error) error {
	if h := hold.Of(outcome); h != nil && h.Code == tasks.CodeAnswerMissing {
		return r.limitNotice("")
	}
	return outcome
}

func (r *Round) reject(ctx context.Context) error {
	return rounds.Reject(ctx, r.Ledger, r.Job, "The app refused the prompt because of a usage limit, and after the reset it has no turn with it.")
}

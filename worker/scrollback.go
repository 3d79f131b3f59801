package worker

import (
	"context"

	"cbq/browser"
	"cbq/internal/ledger"
)

// pursueBack takes over where pursue did not find the round's turn in a page that cbq has just loaded.
// Later turns may have pushed it, and its baseline, out of the part of the thread that is mounted.
func (r *run) pursueBack(ctx context.Context, outcome error) error {
	view := r.view
	if h := asHold(outcome); h == nil || !h.doubtful || !r.shows(view) || view.Blocker != nil || r.Site.MountsWhole() {
		return outcome
	}
	attempt := r.attempt()
	turn, baseline := browser.Turn(attempt.Turn), browser.Turn(attempt.Baseline)
	if view.Index(turn) >= 0 || view.Index(baseline) >= 0 || attempt.Turn == (ledger.Turn{}) && attempt.NewChat {
		return outcome
	}
	passed, err := r.walkBack(ctx, view, false, func(ex *browser.Exchange) bool { return ex.Turn.Is(turn) || ex.Turn.Is(baseline) })
	if err != nil {
		return err
	}
	index, tier := attest(passed, attempt, r.prompt)
	if index < 0 {
		if r.unclicked && !attempt.NewChat && absent(passed, attempt, r.prompt) {
			return r.abort(ctx, passed)
		}
		return outcome
	}
	if err := r.accept(ctx, passed, index, tier); err != nil {
		return err
	}
	turn = passed.Exchanges[index].Turn
	if view, err = r.look(ctx, r.searchQuery()); err == nil && view.Index(turn) < 0 {
		_, err = r.walkBack(ctx, view, false, func(ex *browser.Exchange) bool { return ex.Turn.Is(turn) })
	}
	if err != nil {
		return err
	}
	return r.follow(ctx)
}

package round

import (
	"slices"

	"cbq/browser"
	"cbq/internal/ledger"
)

// The tiers of attestation, strongest first.
const (
	byMessageID  = "message_id"
	byTurnID     = "testid_hash"
	byUniqueText = "unique_text_hash"
)

// attest finds a round's turn among a view's exchanges, by identity and never by count. It returns -1 if
// the view does not prove which it is. The view must reach back to the attempt's baseline, with text,
// unless the turn has been seen before.
func attest(view *browser.Snapshot, attempt ledger.Attempt, prompt browser.Prompt) (index int, tier string) {
	turn := browser.Turn(attempt.Turn)
	if i := view.Index(turn); i >= 0 {
		if view.Exchanges[i].Turn.MessageID != "" && turn.MessageID != "" {
			return i, byMessageID
		}
		return i, byTurnID
	}
	pageHasIDs := slices.ContainsFunc(view.Exchanges, func(ex browser.Exchange) bool { return ex.Turn.MessageID != "" })
	if turn.Digest != "" || turn.MessageID != "" && pageHasIDs {
		return -1, "" // it has a name and is not here; one with the same words would be its twin
	}

	later, known := afterBaseline(view, attempt)
	var matches []int
	for i := range later {
		if prompt.Is(&later[i]) {
			matches = append(matches, len(view.Exchanges)-len(later)+i)
		}
	}
	// The commit made sure that nothing stood between the baseline and the click.
	next := len(view.Exchanges) - len(later)
	if known && len(matches) > 0 && (matches[0] == next || len(matches) == 1 && !attempt.NewChat) {
		return matches[0], byUniqueText
	}
	return -1, ""
}

// afterBaseline returns the exchanges that are newer than the attempt, and whether the view can tell.
func afterBaseline(view *browser.Snapshot, attempt ledger.Attempt) (later []browser.Exchange, known bool) {
	edits := attempt.Replaces != ledger.Turn{}
	i := view.Index(browser.Turn(attempt.Baseline))
	switch {
	case attempt.NewChat, edits && attempt.Baseline == ledger.Turn{}:
		later, known = view.Exchanges, view.Whole
	case i >= 0:
		later, known = view.Exchanges[i+1:], true
	}
	// The turn that an edit is to replace is no newer for being in its editor.
	if edits && len(later) > 0 && (view.Editing || later[0].Turn.Is(browser.Turn(attempt.Replaces))) {
		later = later[1:]
	}
	return later, known
}

// absent reports whether a view proves that no turn since the baseline holds the prompt, not even among
// other words.
func absent(view *browser.Snapshot, attempt ledger.Attempt, prompt browser.Prompt) bool {
	later, known := afterBaseline(view, attempt)
	if !known || view.Generating && len(later) == 0 {
		return false
	}
	return !slices.ContainsFunc(later, func(ex browser.Exchange) bool { return prompt.MayBe(&ex) })
}

// NewSince returns the chats that a sidebar lists and that were made after an earlier listing. Chats
// below the last of the earlier ones were not listed then only because they are old.
func NewSince(listed, earlier []string) []string {
	var fresh, above []string
	for _, id := range listed {
		if slices.Contains(earlier, id) {
			fresh = slices.Clone(above)
		} else {
			above = append(above, id)
		}
	}
	return fresh
}

package round

import (
	"context"
	"slices"

	"cbq/browser"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// chatsSearched is how many of the newest chats are opened in search of one whose tab is gone.
const chatsSearched = 10

// checkClaim returns nil if the conversation in view, whose first turn has the round's prompt, is the one
// that the round started and not its twin.
func (r *Round) checkClaim(ctx context.Context, view *browser.Snapshot, tier string) error {
	attempt, id := r.Job.Attempt, view.Route.ID
	taken, err := r.Ledger.Started(ctx, id)
	if err != nil {
		return err
	}
	// A tab chat whose turn has been seen is known by that turn, whatever a person has clicked since.
	touched := view.Touched && (!tasks.IsTabChat(id) || !attempt.UserConfirmed && attempt.Turn.Digest == "")
	ledHere := view.Document == attempt.Document && view.ClickedRound == r.Job.OpenRound().ID && !touched && !slices.Contains(attempt.Chats, id)
	if !taken && (tier == byMessageID || id == attempt.Candidate || id == r.found || ledHere) {
		return nil
	}
	return r.Uncertain(hold.Doubt(tasks.CodeAttributionUnverified, "A chat starts with the same prompt, but nothing proves that it is the one that this job started."))
}

// searchChats looks among the newest chats for the one that the round started.
func (r *Round) searchChats(ctx context.Context, doubt *hold.Error) error {
	if id := r.Job.Attempt.Candidate; id != "" {
		// Another job may have proved it to be its own since it was named.
		if taken, err := r.Ledger.Started(ctx, id); err != nil {
			return err
		} else if !taken {
			return r.awaitTurnIn(ctx, id)
		}
	}
	listed, err := r.ListChats(ctx)
	if err != nil {
		return err
	}
	// The order matters: a rival that has made no claim yet has no chat in the list, and one whose claim
	// has gone has bound its chat.
	rival, err := rounds.Rival(ctx, r.Ledger, r.Job)
	if err != nil {
		return err
	}
	older := func(id string) bool { return slices.Contains(r.Job.Attempt.Chats, id) }
	// A list with none of the chats that were there before has not loaded, or is another account's.
	complete := len(r.Job.Attempt.Chats) == 0 || slices.ContainsFunc(listed, older)
	fresh := NewSince(listed, r.Job.Attempt.Chats)
	candidates, shown := fresh, len(listed)
	if len(r.Job.Attempt.Chats) == 0 || r.attempt().Turn.MessageID != "" {
		candidates = slices.DeleteFunc(listed, older)
	}

	var matches []string
	complete = complete && len(candidates) <= chatsSearched
	for _, id := range candidates[:min(len(candidates), chatsSearched)] {
		view, err := r.OpenCandidate(ctx, id)
		if err != nil {
			return err
		}
		if view == nil {
			continue
		}
		index, tier := attest(view, r.attempt(), r.Prompt)
		switch {
		case tier == byMessageID:
			return r.awaitTurn(ctx)
		case index >= 0:
			matches = append(matches, id)
			complete = complete && len(view.Exchanges) == 1 // a longer one may be an old chat that moved up
		case r.attempt().Turn.MessageID == "":
			complete = complete && absent(view, r.Job.Attempt, r.Prompt)
		}
	}
	// An empty list may be a closed sidebar, and none is known to have a project's chats.
	unsent := r.Job.Attempt.Refused || shown > 0 && r.Job.Project == ""
	switch {
	case len(matches) == 0 && complete && r.unclicked:
		return r.abort(ctx, nil)
	case len(matches) == 0 && complete && r.LimitExpired && !r.Job.Attempt.Kept && unsent:
		return r.reject(ctx)
	case len(matches) == 1 && complete && rival == "" && (slices.Contains(fresh, matches[0]) || r.Job.Attempt.UserConfirmed):
		r.found = matches[0]
		return r.awaitTurnIn(ctx, r.found)
	case len(matches) > 0:
		doubt = r.Uncertain(hold.New(tasks.CodeAttributionUnverified, "These chats start with the same prompt, but nothing proves which, if any, this job started: %v.", matches))
		doubt.Unseen = true
	}
	return doubt
}

// ListChats reads the sidebar of a freshly loaded page.
func (r *Round) ListChats(ctx context.Context) ([]string, error) {
	q := browser.Query{Tail: 1, Chats: true}
	view, err := r.Tabs.Load(ctx, q, "", "")
	if err != nil {
		return nil, err
	}
	if view.Blocker != nil && len(view.Chats) == 0 {
		return nil, view.Blocker.Trouble()
	}
	// An empty sidebar looks like one that is still loading, unless it is known to have had chats.
	limit := r.Timing.Steady
	if len(r.Job.Attempt.Chats) > 0 {
		limit = r.Timing.Load
	}
	view, err = r.Tabs.Await(ctx, q, limit, func(v *browser.Snapshot) bool { return len(v.Chats) > 0 })
	if err != nil {
		return nil, err
	}
	return view.Chats, nil
}

// OpenCandidate loads a chat, or returns nil if it is another job's or no longer exists.
func (r *Round) OpenCandidate(ctx context.Context, id string) (*browser.Snapshot, error) {
	if taken, err := r.Ledger.Started(ctx, id); taken || err != nil {
		return nil, err
	}
	if r.Tabs.Snapshot.Generating { // a page that is writing an answer is never navigated
		if err := r.Tabs.UseScratch(ctx); err != nil {
			return nil, err
		}
	}
	view, err := r.Tabs.Load(ctx, r.searchQuery(), id, "")
	if h := hold.Of(err); h != nil && h.Code == tasks.CodeConversationNotFound {
		return nil, nil
	}
	if err == nil && view.Blocker != nil && view.Last() == nil {
		return nil, view.Blocker.Trouble()
	}
	return view, err
}

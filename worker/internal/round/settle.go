package round

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/tab"
)

// Settle finds out from the page what became of the job's open round, and follows it to its end. It is the
// same just after the click, after a crash and at every later look. It never sends.
func (r *Round) Settle(ctx context.Context) error {
	if r.Job.Attempt.Objected() {
		return hold.ErrUnchanged
	}
	round := r.Job.OpenRound()
	if r.Tabs.Active == nil {
		if err := r.Tabs.Use(ctx, r.Job.Attempt.Tab, round.ConversationID); err != nil {
			return r.keepDoubt(err)
		}
	}
	if err := r.Tabs.LeaseConversation(ctx, round.ConversationID); err != nil {
		return r.keepDoubt(err)
	}
	if r.Find != nil {
		return r.keepDoubt(r.Find(ctx))
	}
	if r.Job.Attempt.Looks > 0 {
		return r.keepDoubt(r.lookAtResearch(ctx))
	}
	err := r.SettleHere(ctx)
	doubt := hold.Of(err)
	if doubt == nil || !doubt.Doubtful {
		return r.keepDoubt(err)
	}
	if r.inTabChat() {
		return r.settleTabChat(ctx, doubt)
	}
	if !r.MayLoad() {
		return hold.ErrUnchanged
	}
	return r.keepDoubt(r.settleAfresh(ctx, doubt))
}

// keepDoubt keeps a passing trouble, such as a browser that is away, from hiding why a job needs a person.
func (r *Round) keepDoubt(err error) error {
	h := hold.Of(err)
	if h != nil && h.Code.Status() == tasks.StatusWaiting && !r.Brief && (r.Job.Uncertain() || r.Job.Attempt.Interrupted && !r.Job.Attempt.Renewed) {
		return hold.ErrUnchanged
	}
	return err
}

// SettleHere settles the round from the tab as it stands.
func (r *Round) SettleHere(ctx context.Context) error {
	q := r.searchQuery()
	if q.Disarm = true; r.Stream().Typed && r.Job.Attempt.Turn.Digest == "" {
		q.Expect = browser.ExpectTurn
	}
	view, err := r.Tabs.Look(ctx, q)
	if err != nil {
		return err
	}
	round := r.Job.OpenRound()
	if view.Document != "" && view.Document == r.Job.Attempt.Document {
		r.unclicked = view.ClickedRound != round.ID && round.AcceptedAt == nil
	} else {
		r.unclicked = round.State == tasks.RoundPrepared
	}
	r.unclicked = r.unclicked && !r.Stream().Seen
	if view.Route.Place == site.SignIn {
		return tab.ErrSignIn
	}
	return r.awaitTurn(ctx)
}

// searchQuery reads all that is needed to look for the round's turn.
func (r *Round) searchQuery() browser.Query {
	attempt := r.Job.Attempt
	return browser.Query{Since: browser.Turn(attempt.Baseline), Text: attempt.Turn.Digest == "", Draft: true, Chats: attempt.NewChat, CoverIfIdle: attempt.Turn.Digest == ""}
}

// attempt is the job's, with the id of its turn if only the page's request has shown that so far.
func (r *Round) attempt() ledger.Attempt {
	attempt := r.Job.Attempt
	if attempt.Turn == (ledger.Turn{}) {
		attempt.Turn.MessageID = r.Stream().MessageID
	}
	return attempt
}

// shows reports whether a view is of the place where the round's turn would be.
func (r *Round) shows(view *browser.Snapshot) bool {
	if id := r.Job.OpenRound().ConversationID; id != "" {
		return view.Shows(id)
	}
	if view.Route.Place == site.Conversation {
		return view.Shows(view.Route.ID)
	}
	return view.Route.Place >= site.NewChat && view.Document == r.Job.Attempt.Document
}

// awaitTurn looks for the round's turn in the run's page, from the latest look with searchQuery on, and then collects the answer.
func (r *Round) awaitTurn(ctx context.Context) error {
	// Only the document that was clicked in may still be about to draw the turn.
	limit := r.Timing.Load
	if r.Tabs.Snapshot.Document == r.Job.Attempt.Document && r.Job.OpenRound().AcceptedAt == nil {
		limit = r.Timing.Accept
	}
	index, tier := -1, ""
	view, err := r.Tabs.AwaitFromLatest(ctx, r.searchQuery(), r.Patience(limit), func(v *browser.Snapshot) bool {
		if index = -1; r.shows(v) {
			index, tier = attest(v, r.attempt(), r.Prompt)
		}
		pending := v.Document == r.Job.Attempt.Document && !r.unclicked && r.Job.OpenRound().AcceptedAt == nil && r.shows(v) &&
			(v.Blocker == nil || v.Blocker.Mute()) && r.Stream().Status < http.StatusBadRequest
		return index >= 0 || v.Drawn() && !pending
	})
	if err != nil {
		return err
	}
	if s := r.Stream(); r.sentElsewhere(s) {
		return r.Uncertain(hold.New(tasks.CodeSendUncertain, "The page sent the prompt to conversation %q, which is not the job's.", s.SentTo))
	}
	switch {
	case index >= 0:
		if err := r.accept(ctx, view, index, tier); err != nil {
			return err
		}
		return r.follow(ctx, view)
	case r.unclicked && r.shows(view) && view.Drawn() && view.Route.Place != site.Provisional && (r.Job.Attempt.NewChat == (view.Route.ID == "")) && absent(view, r.Job.Attempt, r.Prompt):
		return r.abort(ctx, view)
	}
	return r.notFound(view)
}

// notFound is the hold for a round whose turn a view does not show.
func (r *Round) notFound(view *browser.Snapshot) (h *hold.Error) {
	round, s := r.Job.OpenRound(), r.Stream()
	// A request that the server is still working on may yet become a turn.
	defer func() { h.Unseen = !s.Flowing }()
	why, blocker := "", cmp.Or(view.Blocker, r.toolNotice(view))
	if blocker != nil {
		why = " The page shows " + blocker.What + "."
	}
	switch {
	case !r.LimitExpired && (s.Status == http.StatusTooManyRequests || blocker != nil && blocker.Code == tasks.CodeUsageLimit) && r.Job.Attempt.Looks == 0:
		if blocker != nil {
			why = fmt.Sprintf(" The page says %q.", blocker.Text)
		}
		h = r.Uncertain(hold.New(tasks.CodeUsageLimit, "The prompt met a usage limit, and the page shows no turn for it.%s If the app has none after the reset, it is sent again.", why))
		h.Uncertain = false // time will tell
		// Where no response was heard, the page that sent the prompt has taken it back, or never drawn it.
		h.Refused = s.Status >= http.StatusBadRequest || s.Status == 0 && view.Document == r.Job.Attempt.Document && view.Route.Place != site.Conversation && !view.Touched
		return h
	case round.AcceptedAt != nil && round.ConversationID != "":
		return hold.Doubt(tasks.CodeTurnMissing, "The page showed the prompt as a turn, but the conversation does not show that turn now.%s", why)
	case round.AcceptedAt != nil && view.Route.Place == site.Conversation && view.Drawn():
		return r.Uncertain(hold.Doubt(tasks.CodeAttributionMismatch, "The prompt started a new chat, but the conversation that the tab shows does not hold its turn.%s", why))
	case round.AcceptedAt != nil:
		return r.Uncertain(hold.Doubt(tasks.CodeAttributionUnverified, "The prompt started a new chat, but its page went before the chat had an id, and none of the newest chats is provably that one.%s", why))
	}
	return r.Uncertain(hold.Doubt(tasks.CodeSendUncertain, "The prompt may have been sent, but the page shows no turn that is provably it.%s", why))
}

// Uncertain makes a hold say that nobody knows whether the prompt was sent.
func (r *Round) Uncertain(h *hold.Error) *hold.Error {
	h.Uncertain = true
	if r.Job.Attempt.Turn == (ledger.Turn{}) {
		h.MessageID = r.Stream().MessageID
	}
	return h
}

// abort ends a round that is proved unsent. It takes out of the composer only text that cbq put there.
func (r *Round) abort(ctx context.Context, view *browser.Snapshot) error {
	var err error
	switch {
	case view == nil || view.Blocker != nil:
	case view.Editing && r.Job.Stage() == tasks.StageEdit:
		err = r.Tabs.Active.CloseEditor(ctx)
	case view.Draft != "" && strings.HasPrefix(r.Text(), view.Draft):
		err = r.Tabs.Active.ClearDraft(ctx, view.Draft)
	}
	if err == nil && view != nil && view.Blocker == nil && view.Document == r.Job.Attempt.Document {
		_, err = r.clearChips(ctx, view, false)
	}
	if err != nil && hold.Of(err) == nil { // what cannot be tidied is the next round's to deal with
		return err
	}
	return rounds.Abort(ctx, r.Ledger, r.Job, "Send was never clicked, and the conversation has no turn with the prompt.")
}

// accept records the round's turn, and binds a new chat as soon as the view proves which it is.
func (r *Round) accept(ctx context.Context, view *browser.Snapshot, index int, tier string) error {
	round := r.Job.OpenRound()
	seen := rounds.Sighting{Turn: ledger.Turn(view.Exchanges[index].Turn), By: tier}
	binds := round.ConversationID == "" && view.Route.Place == site.Conversation
	switch {
	case binds:
		if err := r.checkClaim(ctx, view, tier); err != nil {
			return err
		}
		if err := r.Tabs.LeaseConversation(ctx, view.Route.ID); err != nil {
			return err
		}
		seen.ConversationID, seen.URL = view.Route.ID, view.URL
	case round.State == tasks.RoundAccepted:
		return nil
	case round.AcceptedAt != nil && round.ConversationID == "":
		return r.noStableID()
	}
	if err := rounds.Accept(ctx, r.Ledger, r.Job, seen); err != nil || !binds {
		return err
	}
	if r.Conversation.ID = seen.ConversationID; !r.inTabChat() {
		r.Tabs.Chats = append([]string{seen.ConversationID}, r.Tabs.Chats...)
	}
	return r.Tabs.Active.NoteConversation(ctx, round.ID, seen.ConversationID)
}

func (r *Round) noStableID() *hold.Error {
	h := hold.New(tasks.CodeNewSessionIDUncertain, "The prompt shows in a new chat, but the app has not given that chat an id. The tab is not reloaded, since that could lose the chat.")
	h.Doubtful = r.Job.Attempt.UserConfirmed
	return r.Uncertain(h)
}

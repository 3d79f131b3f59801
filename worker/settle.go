package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cbq/browser"
	"cbq/internal/crashpoint"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// settle finds out from the page what became of the job's open round, and follows it to its end. It is the
// same just after the click, after a crash and at every later look. It never sends.
func (r *run) settle(ctx context.Context) error {
	if crashpoint.Off("write-ahead") && r.page == nil && r.job.OpenRound().State == tasks.RoundPrepared {
		return r.ledger.Abort(ctx, r.job, "no record of a send")
	}
	if r.job.Attempt.Objected() {
		return errUnchanged
	}
	round := r.job.OpenRound()
	if r.page == nil {
		if err := r.useTab(ctx, r.job.Attempt.Tab, round.ConversationID); err != nil {
			return r.keepDoubt(err)
		}
	}
	if err := r.leaseThread(ctx, round.ConversationID); err != nil {
		return r.keepDoubt(err)
	}
	if round.Stage == tasks.StageBranch {
		return r.keepDoubt(r.settleBranch(ctx))
	}
	err := r.settleHere(ctx)
	doubt := asHold(err)
	if doubt == nil || !doubt.doubtful {
		return r.keepDoubt(err)
	}
	if !r.mayLoad() {
		return errUnchanged
	}
	return r.keepDoubt(r.settleAfresh(ctx, doubt))
}

// keepDoubt keeps a passing trouble, such as a browser that is away, from hiding why a job needs a person.
func (r *run) keepDoubt(err error) error {
	h := asHold(err)
	if h != nil && h.Code.Status() == tasks.StatusWaiting && !r.brief && (r.job.Uncertain() || r.job.Attempt.Interrupted && !r.job.Attempt.Renewed) {
		return errUnchanged
	}
	return err
}

// settleHere settles the round from the tab as it stands.
func (r *run) settleHere(ctx context.Context) error {
	q := r.searchQuery()
	q.Disarm = true
	view, err := r.look(ctx, q)
	if err != nil {
		return err
	}
	round := r.job.OpenRound()
	if view.Document != "" && view.Document == r.job.Attempt.Document {
		r.unclicked = view.Witness != round.ID && round.AcceptedAt == nil
	} else {
		r.unclicked = round.State == tasks.RoundPrepared
	}
	r.unclicked = r.unclicked && !r.stream().Seen
	if view.Route.Place == browser.SignIn {
		return errSignIn
	}
	return r.pursue(ctx)
}

// searchQuery reads all that is needed to look for the round's turn.
func (r *run) searchQuery() browser.Query {
	attempt := r.job.Attempt
	return browser.Query{Since: browser.Turn(attempt.Baseline), Text: attempt.Turn.Digest == "", Draft: true, Chats: attempt.NewChat}
}

// stream is what the round's own tab has heard.
func (r *run) stream() browser.Stream { return r.tab.Stream(r.job.OpenRound().ID) }

// streamText is the text that it has heard, if the job has an open round.
func (r *run) streamText() string {
	if round := r.job.OpenRound(); round != nil && r.tab != nil {
		return r.tab.StreamText(round.ID)
	}
	return ""
}

// attempt is the job's, with the id of its turn if only the page's request has shown that so far.
func (r *run) attempt() ledger.Attempt {
	attempt := r.job.Attempt
	if attempt.Turn == (ledger.Turn{}) {
		attempt.Turn.MessageID = r.stream().MessageID
	}
	return attempt
}

// shows reports whether a view is of the place where the round's turn would be.
func (r *run) shows(view *browser.View) bool {
	if id := r.job.OpenRound().ConversationID; id != "" {
		return view.Shows(id) || crashpoint.Off("attestation") && view.Route.Place == browser.Conversation
	}
	if view.Route.Place == browser.Conversation {
		return view.Shows(view.Route.ID)
	}
	return view.Route.Place >= browser.NewChat && view.Document == r.job.Attempt.Document
}

// pursue looks for the round's turn in the run's page, and then collects the answer.
func (r *run) pursue(ctx context.Context) error {
	// Only the document that was clicked in may still be about to draw the turn.
	limit := r.timing.Load
	if r.view.Document == r.job.Attempt.Document && r.job.OpenRound().AcceptedAt == nil {
		limit = r.timing.Accept
	}
	index, tier := -1, ""
	view, err := r.await(ctx, r.searchQuery(), r.patience(limit), func(v *browser.View) bool {
		if index = -1; r.shows(v) {
			index, tier = attest(v, r.attempt(), r.prompt)
		}
		pending := v.Document == r.job.Attempt.Document && !r.unclicked && r.job.OpenRound().AcceptedAt == nil && r.shows(v) &&
			v.Blocker == nil && r.stream().Status < http.StatusBadRequest
		return index >= 0 || v.Drawn() && !pending
	})
	if err != nil && !errors.Is(err, errOverdue) {
		return err
	}
	if s, id := r.stream(), r.job.OpenRound().ConversationID; s.MessageID != "" && s.SentTo != id && (s.SentTo != "" || !r.job.Attempt.NewChat) {
		return r.uncertain(holdf(tasks.CodeSendUncertain, "The page sent the prompt to conversation %q, which is not the job's.", s.SentTo))
	}
	switch {
	case index >= 0:
		if err := r.accept(ctx, view, index, tier); err != nil {
			return err
		}
		return r.follow(ctx)
	case r.unclicked && r.shows(view) && view.Drawn() && view.Route.Place != browser.Provisional && (r.job.Attempt.NewChat == (view.Route.ID == "")) && absent(view, r.job.Attempt, r.prompt):
		return r.abort(ctx, view)
	}
	return r.notFound(view)
}

// notFound is the hold for a round whose turn a view does not show.
func (r *run) notFound(view *browser.View) (h *hold) {
	round, s := r.job.OpenRound(), r.stream()
	// A request that the server is still working on may yet become a turn.
	defer func() { h.unseen = !s.Flowing }()
	why := ""
	if view.Blocker != nil {
		why = " The page shows " + view.Blocker.What + "."
	}
	switch {
	case !r.outwaited && (s.Status == http.StatusTooManyRequests || view.Blocker != nil && view.Blocker.Code == tasks.CodeUsageLimit):
		if view.Blocker != nil {
			why = fmt.Sprintf(" The page says %q.", view.Blocker.Text)
		}
		h = r.uncertain(holdf(tasks.CodeUsageLimit, "The prompt met a usage limit, and the page shows no turn for it.%s If the app has none after the reset, it is sent again.", why))
		h.Uncertain = false // time will tell
		return h
	case round.AcceptedAt != nil && round.ConversationID != "":
		return doubtf(tasks.CodeTurnMissing, "The page showed the prompt as a turn, but the conversation does not show that turn now.%s", why)
	case round.AcceptedAt != nil && view.Route.Place == browser.Conversation && view.Drawn():
		return r.uncertain(doubtf(tasks.CodeAttributionMismatch, "The prompt started a new chat, but the conversation that the tab shows does not hold its turn.%s", why))
	case round.AcceptedAt != nil:
		return r.uncertain(doubtf(tasks.CodeAttributionUnverified, "The prompt started a new chat, but its page went before the chat had an id, and none of the newest chats is provably that one.%s", why))
	}
	return r.uncertain(doubtf(tasks.CodeSendUncertain, "The prompt may have been sent, but the page shows no turn that is provably it.%s", why))
}

func (r *run) uncertain(h *hold) *hold {
	h.Uncertain = true
	if r.job.Attempt.Turn == (ledger.Turn{}) {
		h.MessageID = r.stream().MessageID
	}
	return h
}

// abort ends a round that is proved unsent. It takes out of the composer only text that cbq put there.
func (r *run) abort(ctx context.Context, view *browser.View) error {
	var err error
	switch {
	case view == nil || view.Blocker != nil:
	case view.Editing && r.job.Stage() == tasks.StageEdit:
		err = r.page.CloseEditor(ctx)
	case view.Draft != "" && strings.HasPrefix(r.text(), view.Draft):
		err = r.page.ClearDraft(ctx, view.Draft)
	}
	if err == nil && view != nil && view.Blocker == nil && view.Document == r.job.Attempt.Document {
		_, err = r.clearChips(ctx, view, false)
	}
	if err != nil && asHold(err) == nil { // what cannot be tidied is the next round's to deal with
		return err
	}
	return r.ledger.Abort(ctx, r.job, "Send was never clicked, and the conversation has no turn with the prompt.")
}

// accept records the round's turn, and binds a new chat as soon as the view proves which it is.
func (r *run) accept(ctx context.Context, view *browser.View, index int, tier string) error {
	round := r.job.OpenRound()
	seen := ledger.Sighting{Turn: ledger.Turn(view.Exchanges[index].Turn), By: tier}
	binds := round.ConversationID == "" && view.Route.Place == browser.Conversation
	switch {
	case binds:
		if err := r.checkClaim(ctx, view, tier); err != nil {
			return err
		}
		if err := r.leaseThread(ctx, view.Route.ID); err != nil {
			return err
		}
		seen.ConversationID, seen.URL = view.Route.ID, view.URL
	case round.State == tasks.RoundAccepted:
		return nil
	case round.AcceptedAt != nil && round.ConversationID == "":
		return r.noStableID()
	}
	if err := r.ledger.Accept(ctx, r.job, seen); err != nil || !binds {
		return err
	}
	r.chats = append([]string{seen.ConversationID}, r.chats...)
	return r.page.NoteConversation(ctx, round.ID, seen.ConversationID)
}

func (r *run) noStableID() *hold {
	h := holdf(tasks.CodeNewSessionIDUncertain, "The prompt shows in a new chat, but the app has not given that chat an id. The tab is not reloaded, since that could lose the chat.")
	h.doubtful = r.job.Attempt.Vouched
	return r.uncertain(h)
}

// settleAfresh looks for the round in a newly loaded page. It uses a tab of its own, because the
// person's may hold the only copy of something. If that tells no more, doubt stands.
func (r *run) settleAfresh(ctx context.Context, doubt *hold) error {
	if r.view.Blocker.Bars() && !r.brief {
		return doubt // another tab would only sidestep the notice
	}
	// A tab with nothing in it, or only the browser's error page, is nobody's to lose.
	before := r.view
	if before.Route.Place != browser.Blank {
		if err := r.useOwnTab(ctx); err != nil {
			return err
		}
	}
	var err error
	if id := r.job.OpenRound().ConversationID; id != "" {
		err = r.pursueIn(ctx, id)
	} else {
		err = r.searchChats(ctx, doubt)
	}
	switch h := asHold(err); {
	case h == nil:
	case h.Code == tasks.CodeConversationNotFound:
		missing := r.notFound(r.view)
		missing.Message += " " + h.Message
		return missing
	case h.Code == doubt.Code && r.page != r.tab:
		r.page, r.view = r.tab, before // the evidence is in the tab where it happened
	}
	return err
}

func (r *run) pursueIn(ctx context.Context, id string) error {
	view, err := r.load(ctx, r.searchQuery(), id, r.conversation.URL)
	if err != nil {
		return err
	}
	if view.Blocker != nil && view.Last() == nil {
		return view.Blocker.Trouble()
	}
	return r.pursueBack(ctx, r.pursue(ctx))
}

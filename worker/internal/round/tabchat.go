package round

import (
	"cmp"
	"context"

	"cbq/browser"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// inTabChat reports whether the job's conversation has no address, or is sure to get none. Such a one is never loaded:
// its tab is all there is.
func (r *Round) inTabChat() bool {
	c := r.Conversation
	return tasks.IsTabChat(c.ID) || c.ID == "" && (c.Temporary || !r.Site.HasAddresses())
}

// checkOptions refuses a job that asks for what the app lacks.
func (r *Round) checkOptions() error {
	switch {
	case r.Conversation.Temporary && r.Site.TemporaryAddress() == "":
		return hold.New(tasks.CodeOptionUnavailable, "Nothing was sent: the site profile knows no temporary chats (routes.start_temporary).")
	case r.Job.Archive && !r.Site.CanArchive():
		return hold.New(tasks.CodeOptionUnavailable, "Nothing was sent: the site profile knows no way to archive a conversation (page.archive).")
	}
	return nil
}

// startOver gives a tab chat's first job a new chat, if it is to be sent again and nothing came of the old one.
func (r *Round) startOver(ctx context.Context) (err error) {
	if c := r.Conversation; !tasks.IsTabChat(c.ID) || c.FirstJob != r.Job.ID || c.Turns > 0 || r.Job.Ladder != nil {
		return nil
	}
	if err = rounds.Unbind(ctx, r.Ledger, r.Job); err == nil {
		r.Conversation, err = r.Ledger.Conversation(ctx, r.Job.ConversationKey)
	}
	return err
}

// whereSeen is the address at which the job's conversation was seen, or is to be started.
func (r *Round) whereSeen() string {
	if r.Conversation.Temporary {
		return r.Site.TemporaryAddress()
	}
	return r.Conversation.URL
}

// showTabChat is showConversation for a tab chat that has begun. A person can put another chat in its place
// without changing address or document, so the page must have a turn that is known to be this one's.
func (r *Round) showTabChat(ctx context.Context) (*browser.Snapshot, error) {
	c, q := r.Conversation, r.openQuery()
	there := func(v *browser.Snapshot) bool { return v.Shows(c.ID) && v.Index(q.Since) >= 0 }
	view, err := r.Tabs.Look(ctx, q)
	if err == nil && view.Shows(c.ID) && !there(view) && !r.Held() {
		if _, err = r.Tabs.Active.ScrollToEnd(ctx); err == nil {
			view, err = r.Tabs.Await(ctx, q, r.Timing.Steady, there)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case !there(view):
		h := hold.New(tasks.CodeConversationLost, "Nothing was sent: the conversation has no address, and its tab was closed or reloaded, or shows another chat.")
		if c.Alias == "" {
			h.Message += " cbq gives such a tab to the next job, unless its conversation has an alias or a follow-up queued."
		}
		return nil, h
	}
	if r.Reload && r.LimitExpired && showsLimit(view) || view.Blocker == nil && r.toolNotice(view) != nil {
		if view, err = r.outliveLimit(ctx, q); err != nil {
			return nil, err
		}
	}
	return r.Tabs.Clear(ctx, q, view)
}

func showsLimit(view *browser.Snapshot) bool {
	return view.Blocker != nil && view.Blocker.Code == tasks.CodeUsageLimit
}

// outliveLimit takes the place of the reload that would rid another conversation of an old limit's banner. The banner
// stops counting if a new chat, in a tab of cbq's own, has none.
func (r *Round) outliveLimit(ctx context.Context, q browser.Query) (*browser.Snapshot, error) {
	if !r.MayLoad() {
		return nil, hold.ErrUnchanged
	}
	if err := r.Tabs.UseScratch(ctx); err != nil {
		return nil, err
	}
	fresh, err := r.Tabs.Load(ctx, browser.Query{Tail: 1}, "", r.whereSeen())
	switch err = cmp.Or(err, r.Tabs.CloseScratch(ctx)); {
	case err != nil:
		return nil, err
	case fresh.Blocker.Bars():
		return nil, fresh.Blocker.Trouble()
	case r.toolNotice(fresh) != nil:
		return nil, r.checkToolOffered(fresh)
	}
	if err := r.Tabs.Active.OutliveLimits(ctx); err != nil {
		return nil, err
	}
	return r.Tabs.Look(ctx, q)
}

// knownTurn is the latest turn that the job's conversation is known to have.
func (r *Round) knownTurn() browser.Turn {
	return browser.Turn(cmp.Or(r.Conversation.Last, r.Conversation.Opening))
}

// settleTabChat takes over where the tab leaves a tab chat's round in doubt. There is nowhere else to look.
func (r *Round) settleTabChat(ctx context.Context, doubt *hold.Error) error {
	view, round := r.Tabs.Snapshot, r.Job.OpenRound()
	switch same := view.Document != "" && view.Document == r.Job.Attempt.Document; {
	case same && r.unclicked && (view.TabChat == "" || absent(view, r.Job.Attempt, r.Prompt)):
		return r.abort(ctx, nil)
	case same && view.TabChat != "" && view.Last() != nil:
		return doubt
	}
	const gone = "the conversation has no address, and its tab was closed or reloaded, or has left it"
	if round.State == tasks.RoundAccepted && round.ConversationID != "" {
		h := hold.New(tasks.CodeConversationLost, "The prompt was sent, but %s. It is not sent again unless you retry.", gone)
		h.Partial = r.StreamText()
		return h
	}
	h := r.Uncertain(hold.New(tasks.CodeConversationLost, "The prompt may have been sent, but %s.", gone))
	h.Unseen = true
	return h
}

// settleTabChatAfterLimit is SettleAfterLimit without the reload. The page that sent the prompt takes its turn back
// if the app has refused it.
func (r *Round) settleTabChatAfterLimit(ctx context.Context, view *browser.Snapshot) error {
	attempt := r.Job.Attempt
	if index, _ := attest(view, r.attempt(), r.Prompt); index >= 0 || attempt.Kept || view.Document != attempt.Document ||
		view.Touched || !r.shows(view) || !absent(view, attempt, r.Prompt) {
		return r.answeredAfterLimit(r.Settle(ctx))
	}
	if !attempt.NewChat && showsLimit(view) {
		if _, err := r.outliveLimit(ctx, browser.Query{Tail: 1}); err != nil {
			return err
		}
	}
	if err := r.reject(ctx); err != nil || !attempt.NewChat {
		return err
	}
	_, err := r.Tabs.Load(ctx, browser.Query{Tail: 1}, "", r.whereSeen()) // the limit's notice goes with the page
	return err
}

// sentElsewhere reports whether the page's request named another conversation than the round's.
func (r *Round) sentElsewhere(s browser.Stream) bool {
	id, newChat := r.Job.OpenRound().ConversationID, r.Job.Attempt.NewChat
	if tasks.IsTabChat(id) { // the app has another id for it
		return s.MessageID != "" && (s.SentTo == "") != newChat
	}
	return s.MessageID != "" && s.SentTo != id && (s.SentTo != "" || !newChat)
}

// Package round puts a prompt into the page once, finds its turn, follows the answer and stores it.
package round

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/redisconn"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// Round is a run that sends its job's prompt, or settles what became of it.
type Round struct {
	*run.Run
	// Find, if set, stands in for the search for a turn. It is for a round that sends no prompt.
	Find func(context.Context) error

	unclicked bool   // it is proved that neither cbq nor a person sent the draft from its document
	found     string // the one chat that a search has shown to be the round's
}

// New readies a run for its round.
func New(r *run.Run) *Round {
	round := &Round{Run: r}
	r.TextSoFar = round.textSoFar
	return round
}

// unsentLimit is how many rounds in a row may be withdrawn unsent before the job is held.
const unsentLimit = 3

// Send takes a job that has no open round through a new one.
func (r *Round) Send(ctx context.Context) error {
	view, err := r.OpenConversation(ctx)
	if view == nil {
		return err
	}
	return r.Compose(ctx, view)
}

// OpenConversation takes the leases and opens the job's conversation. Without a view, the job cannot start.
func (r *Round) OpenConversation(ctx context.Context) (*browser.Snapshot, error) {
	c := r.Conversation
	if c.ID == "" && c.FirstJob != r.Job.ID {
		return nil, rounds.SkipOrphan(ctx, r.Ledger, r.Job)
	}
	if r.Tries.Unsent >= unsentLimit && !r.MayLoad() {
		return nil, hold.ErrUnchanged
	}
	if err := cmp.Or(r.checkOptions(), r.startOver(ctx)); err != nil {
		return nil, err
	}
	if err := r.keepPace(ctx); err != nil {
		return nil, err
	}
	c = r.Conversation
	r.MayLoadNow = r.MayLoadNow || r.Job.Code == tasks.CodePaced
	useTab := func(ctx context.Context) error { return r.Tabs.Use(ctx, "", c.ID) }
	if r.Job.NewTab && !tasks.IsTabChat(c.ID) {
		useTab = r.Tabs.UseJobTab
	}
	if err := useTab(ctx); err != nil {
		return nil, err
	}
	if err := r.Tabs.LeaseConversation(ctx, c.ID); err != nil {
		return nil, err
	}
	if tasks.IsTabChat(c.ID) {
		return r.showTabChat(ctx)
	}
	view, err := r.showConversation(ctx)
	if err != nil || !view.Archived {
		return view, err
	}
	return r.unarchive(ctx, view)
}

// Compose sends the run's text through the composer of the open conversation.
func (r *Round) Compose(ctx context.Context, view *browser.Snapshot) error {
	if err := r.checkToolOffered(view); err != nil {
		return err
	}
	view, choice, err := r.chooseModel(ctx, view)
	if err == nil {
		view, err = r.clearChips(ctx, view, true)
	}
	if err == nil {
		err = r.KeepDraft(ctx, view)
	}
	if err != nil {
		return err
	}
	// Each wait since the conversation was opened gave a person time to leave it.
	if !r.inPlace(view) {
		return r.countUnsent(fmt.Errorf("%w: the tab was not on the job's conversation", browser.ErrChanged))
	}
	attempt := ledger.Attempt{
		Tab: r.Tabs.Active.ID(), Document: view.Document, NewChat: r.Conversation.ID == "",
		Model: strings.TrimSpace(choice.Model + " " + choice.Effort), FellBack: choice.FellBack,
	}
	switch last := view.Last(); {
	case attempt.NewChat:
		attempt.Chats = r.Tabs.Chats
	case last == nil || r.Job.Ladder != nil && r.Job.Ladder.Climbs() && !last.Turn.Is(browser.Turn(r.Job.Ladder.Failed)):
		return browser.ErrChanged
	default:
		attempt.Baseline = ledger.Turn(last.Turn)
	}
	return r.Start(ctx, attempt, func(round string) error { return r.dispatch(ctx, round, view, choice.Label) })
}

// Start opens a round, has dispatch take it as far as the click, and settles it.
func (r *Round) Start(ctx context.Context, attempt ledger.Attempt, dispatch func(round string) error) error {
	if err := rounds.Prepare(ctx, r.Ledger, r.Job, attempt); err != nil {
		return err
	}
	r.LimitExpired = false

	// From here on, only settling may say what became of the round, whatever went wrong.
	refusal := r.Survive(func() error { return dispatch(r.Job.OpenRound().ID) })
	if errors.Is(refusal, ledger.ErrRefused) {
		return r.Refresh(ctx)
	}
	if redisconn.IsFull(refusal) {
		return refusal
	}
	// A fault of the connections is met by starting afresh, unless it keeps coming back.
	if refusal != nil && hold.Of(refusal) == nil && !errors.Is(refusal, browser.ErrChanged) && r.Tries.Unsent+1 < unsentLimit {
		r.Tries.Unsent++
		return refusal
	}
	if err := r.Settle(ctx); err != nil || r.Job.Status != tasks.StatusPending || refusal == nil {
		return err
	}
	r.Log.Info("withdrew a round unsent", "job", r.Job.ID, "cause", refusal)
	return r.countUnsent(refusal)
}

// countUnsent counts a try that sent nothing, and returns a hold once there have been enough.
func (r *Round) countUnsent(cause error) error {
	if r.Tries.Unsent++; r.Tries.Unsent < unsentLimit {
		return nil
	}
	if h := hold.Of(cause); h != nil {
		return h
	}
	return hold.New(tasks.CodeUIBlocked, "Nothing was sent: each time cbq was about to, %s.", cause)
}

// giveUp marks a refusal that has been waited out already, so that it is not tried again.
func (r *Round) giveUp(h *hold.Error) *hold.Error {
	r.Tries.Unsent = unsentLimit
	return h
}

// dispatch attaches the files, types the prompt, reads both back, writes ahead and commits.
func (r *Round) dispatch(ctx context.Context, round string, opened *browser.Snapshot, picker string) error {
	if err := r.attach(ctx, opened); err != nil {
		return err
	}
	if err := r.typePrompt(ctx, round, opened.Draft); err != nil {
		return err
	}
	if err := r.setTool(ctx); err != nil {
		return err
	}
	if err := r.awaitSend(ctx); err != nil {
		return err
	}
	ready := r.Tabs.Snapshot
	if err := r.checkToolSet(ready); err != nil {
		return err
	}
	note, err := r.WriteAhead(ctx)
	if err != nil {
		return err
	}
	return r.Tabs.Active.Commit(ctx, opened, ready, picker, note)
}

// WriteAhead records that the open round may click at any moment, and returns the browser's note of that.
func (r *Round) WriteAhead(ctx context.Context) (note browser.Commit, err error) {
	note = browser.Commit{
		Job: r.Job.ID, Request: r.Job.RequestHash(), Peers: r.Tabs.Peers, Round: r.Job.OpenRound().ID,
		ConversationID: r.Conversation.ID, NewChat: r.Job.Attempt.NewChat, Baseline: browser.Turn(r.Job.Attempt.Baseline),
	}
	if note.Count, err = rounds.Dispatch(ctx, r.Ledger, r.Job); err != nil {
		return note, err
	}
	r.Tabs.State.Dispatches, r.Tabs.State.LastDispatch = note.Count, note.Round
	if err = r.Ledger.Replicate(ctx); errors.Is(err, ledger.ErrUnreplicated) {
		err = hold.New(tasks.CodeReplicaBehind, "Nothing was sent. %v", err)
	}
	return note, err
}

// keepPace holds a job until the lane's least gap and its budget allow another send.
func (r *Round) keepPace(ctx context.Context) error {
	next, err := r.Ledger.NextSend(ctx, r.Lane, r.Tabs.State.Policy)
	if err != nil || !time.Now().Before(next) {
		return err
	}
	h := hold.New(tasks.CodePaced, "The lane's --min-gap or --budget allows the next send at %s.", next.Format("2006-01-02 15:04:05 -07:00"))
	h.ResumeAt = next.UTC()
	return h
}

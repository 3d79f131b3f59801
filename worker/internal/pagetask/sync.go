package pagetask

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/transcripts"
	"cbq/internal/transcript"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/rescue"
	"cbq/worker/internal/run"
	"cbq/worker/internal/witness"
)

// Sync settles the conversation's open round if it can, and then makes its transcript agree with the page.
func Sync(ctx context.Context, r *run.Run, _ struct{}) (*tasks.SyncReport, error) {
	if r.Conversation == nil {
		return nil, hold.New(tasks.CodeTaskUnsupported, "A sync needs a conversation.")
	}
	report := &tasks.SyncReport{Settled: []string{}}
	unsettled, err := settleForSync(ctx, r, report)
	if err != nil {
		return nil, err
	}
	was, err := r.Ledger.Read(ctx, r.Job.ConversationKey, 0)
	if err != nil {
		return nil, err
	}
	if was.ID == "" {
		return nil, hold.New(tasks.CodeConversationNotFound, "The conversation has not been started in the app, so there is nothing to read.")
	}
	view, err := readThread(ctx, r, was, unsettled != nil)
	if err != nil {
		return nil, err
	}
	// Without a record, an answer that ended early looks like any other in a fresh page.
	if unsettled != nil && unsettled.ConversationKey == was.Key && unsettled.Attempt.Interrupted {
		if i := view.Index(browser.Turn(unsettled.Attempt.Turn)); i >= 0 {
			view.Exchanges[i].Stopped = true
		}
	}
	if report.Generating = view.Generating; view.Generating {
		view.Exchanges, view.Generating, view.WroteFrom, view.WroteAt = view.Exchanges[:len(view.Exchanges)-1], false, time.Time{}, time.Time{}
	}
	// A branch's transcript starts after the turns that it took from its parent.
	view.Exchanges = view.Exchanges[view.Index(browser.Turn(was.Base))+1:]
	m := mergeThread(was.Entries, view, func(i int) (ledger.Entry, bool) { return witness.EntryOf(ctx, r.Site, r.Tabs.Active, view, i) })
	err = transcripts.Sync(ctx, r.Ledger, r.Job, transcripts.Synced{Was: was, Entries: m.entries, Replaced: m.replaced, Title: view.Title, URL: view.URL})
	if err != nil {
		return nil, err
	}
	synced, err := r.Ledger.Conversation(ctx, was.Key)
	if err != nil {
		return nil, err
	}
	report.ConversationID, report.Title = was.ID, synced.Title
	report.Turns, report.Added, report.Replaced = len(m.entries), m.added, len(m.replaced)
	report.Whole = transcript.Whole(m.entries) && !report.Generating
	report.SavedFile = r.Transcripts.Write(ctx, was.Key)
	return report, nil
}

// settleForSync looks again at the lane's open round if it may be in the conversation. It returns the job
// whose round is still open, and so has a claim on the lane's tab, or nil.
func settleForSync(ctx context.Context, r *run.Run, report *tasks.SyncReport) (*ledger.Record, error) {
	head, err := r.Ledger.Unsettled(ctx, r.Lane)
	if head == nil {
		return nil, err
	}
	if head.ConversationKey != r.Job.ConversationKey && head.ConversationID != "" {
		return head, nil
	}
	job, _, err := rescue.LookAgain(ctx, r, head.ID)
	if err != nil || job.OpenRound() != nil {
		return job, err
	}
	report.Settled = append(report.Settled, job.ID)
	if job.ConversationID != "" && job.ConversationID == r.Conversation.ID && job.ConversationKey != r.Job.ConversationKey {
		// The chat that was named by its id has turned out to be the one that the job started.
		r.Job.ConversationKey = job.ConversationKey
	}
	return nil, nil
}

// readThread loads the conversation afresh, since an open tab knows nothing of turns added elsewhere, and
// reads it from end to start.
func readThread(ctx context.Context, r *run.Run, c *ledger.Reading, tabInUse bool) (*browser.Snapshot, error) {
	if err := r.Tabs.Use(ctx, "", c.ID); err != nil {
		return nil, err
	}
	// An unsettled round keeps its lease, so this takes and gives back only its own.
	if key := keys.ConversationLease(c.ID); r.Tabs.Leases.Held()[key] == "" {
		if _, err := r.Tabs.Take(ctx, key, tasks.CodeConversationBusy, "This conversation is in use by another lane"); err != nil {
			return nil, err
		}
		defer r.Tabs.Leases.Release(ctx, key)
	}
	q := browser.Query{Tail: 1, Draft: true}
	if err := makeRoom(ctx, r, q, tabInUse); err != nil {
		return nil, err
	}
	view, err := r.Tabs.Load(ctx, q, c.ID, c.URL)
	if err == nil && view.Blocker != nil {
		view, err = r.Tabs.Clear(ctx, q, view)
	}
	if err != nil {
		return nil, err
	}

	// Where the first turn is known, there is no need to wait at the top for earlier ones.
	first := func(ex *browser.Exchange) bool {
		return len(c.Entries) > 0 && !c.Entries[0].Gap && ex.Turn.MessageID != "" && ex.Turn.MessageID == c.Entries[0].Turn.MessageID
	}
	if view, err = r.Tabs.WalkBack(ctx, view, true, first); err != nil {
		return nil, err
	}
	if len(view.Exchanges) == 0 || view.Route.ID != c.ID {
		return nil, hold.New(tasks.CodePageNotRecognised, "Conversation %s shows no turn that the site profile knows (page.thread).", c.ID)
	}
	view.Whole = view.Whole || first(&view.Exchanges[0])
	if _, err := r.Tabs.Active.ScrollToEnd(ctx); err != nil && !errors.Is(err, browser.ErrChanged) {
		return nil, err
	}
	return view, nil
}

// makeRoom readies the lane's tab to be left, or moves to a tab of cbq's own if leaving could lose something.
func makeRoom(ctx context.Context, r *run.Run, q browser.Query, tabInUse bool) error {
	view, err := r.Tabs.Look(ctx, q)
	if err != nil {
		return err
	}
	if view.Blocker != nil && !tabInUse {
		if view, err = r.Tabs.Clear(ctx, q, view); err != nil {
			return err
		}
	}
	switch {
	case view.Blocker != nil && !view.Blocker.Closable:
		return view.Blocker.Trouble() // another tab would only sidestep the notice
	case !r.MayLoad():
		return hold.ErrUnchanged
	case tabInUse || view.Generating || view.Draft != "" || view.Route.Place == site.Provisional:
		return r.Tabs.UseScratch(ctx)
	}
	return nil
}

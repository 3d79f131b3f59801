package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// comparison is what a term knows from comparing the browser's notes of its sends with the ledger.
type comparison struct {
	comparedAt    time.Time
	noteLoads     backoff  // paces the page loads that are made only to read the notes
	doubted, lost []string // as the latest catching up found them
	peers         []string // the other lanes of its pool
	awaited       []string // those of them for which it was last said to wait
}

// comparisonDue reports whether a look in the middle of a run should compare again. Redis may fail over
// during a long answer, and the pool then waits for this lane.
func (r *run) comparisonDue() bool {
	return r.state.Policy.Pool != "" && time.Since(r.comparedAt) > upkeepInterval
}

// compare brings the ledger level with the browser, whose latest note this is.
func (r *run) compare(ctx context.Context, latest browser.Commit) error {
	pooled := r.state.Policy.Pool != ""
	if !pooled && !r.state.Behind(commitOf(latest)) {
		return nil
	}
	epoch, err := r.ledger.Epoch(ctx)
	if err != nil {
		return err
	}
	state, err := r.ledger.Lane(ctx, r.spec.Name)
	if err != nil {
		return err
	}
	behind := state.Behind(commitOf(latest))
	if behind {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
	}
	if pooled && state.Comparison.Epoch != epoch {
		if err := r.ledger.Compared(ctx, r.spec.Name, epoch, true); err != nil {
			return err
		}
	}
	r.comparedAt = time.Now()
	if behind && !r.job.Control {
		return fmt.Errorf("%w: it remembers sends that Redis had lost", browser.ErrChanged)
	}
	return nil
}

func (r *run) catchUp(ctx context.Context) error {
	notes, err := r.page.Commits(ctx)
	if err != nil {
		return err
	}
	commits := make([]ledger.Commit, len(notes))
	for i, note := range notes {
		commits[i] = commitOf(note)
	}
	if r.doubted, r.lost, err = r.ledger.CatchUp(ctx, r.spec.Name, commits); err != nil {
		return err
	}
	r.Log.Warn("Redis has lost writes; what the browser remembers sending is collected, and not sent again", "sends", len(r.doubted)+len(r.lost))
	return nil
}

func commitOf(c browser.Commit) ledger.Commit {
	return ledger.Commit{
		Count: c.Count, Job: c.Job, Request: c.Request, Round: c.Round, Peers: c.Peers,
		ConversationID: c.ConversationID, NewChat: c.NewChat, Baseline: ledger.Turn(c.Baseline),
	}
}

// readNotes compares for no job's sake. It loads a page only into a blank tab.
func (r *run) readNotes(ctx context.Context) error {
	if err := r.useTab(ctx, "", ""); err != nil {
		return err
	}
	r.view = nil
	view, err := r.look(ctx, browser.Query{Tail: 1})
	if err == nil && view.Route.Place == browser.Blank && (r.job.ID != "" || r.noteLoads.due()) {
		if err = r.leases.Renew(ctx); err == nil {
			err = r.page.Load(ctx, view, r.Site.Address("", ""))
		}
		if err == nil {
			view, err = r.look(ctx, browser.Query{Tail: 1})
		}
	}
	switch {
	case err != nil || view.Document != "":
		return err
	case view.Route.Place == browser.SignIn:
		return errSignIn
	}
	return errNoNotes
}

var errNoNotes = &browser.Trouble{Code: tasks.CodePageLoadFailed, Message: "The browser could not load the app, so its notes of what it has sent cannot be read."}

// compareForPool makes sure that a pool with jobs need not wait for this lane, which may be idle, paused or held.
func (t *term) compareForPool(ctx context.Context, state ledger.Lane) error {
	if state.Policy.Pool == "" || t.only != "" {
		return nil
	}
	if head, err := t.ledger.Head(ctx, ledger.PoolLane(state.Policy.Pool)); head == nil || err != nil {
		return err
	}
	epoch, err := t.ledger.Epoch(ctx)
	if err != nil || state.Comparison.Epoch == epoch {
		return err
	}
	r := &run{term: t, state: state, job: &ledger.Record{Control: true}}
	err = r.readNotes(ctx)
	if _, unreadable := errors.AsType[*browser.Trouble](err); unreadable {
		return t.ledger.Compared(ctx, t.spec.Name, epoch, false)
	}
	return err
}

// mayDraw reports whether the pool is known to hold no job that another of its lanes has sent.
func (t *term) mayDraw(ctx context.Context, pool string) (bool, error) {
	epoch, err := t.ledger.Epoch(ctx)
	if err != nil {
		return false, err
	}
	members, awaited, err := t.ledger.Members(ctx, pool, epoch)
	if err != nil {
		return false, err
	}
	state, err := t.ledger.Lane(ctx, t.spec.Name)
	if err != nil {
		return false, err
	}
	// Its own browser may be the one to show that the others must be waited for.
	if state.Comparison.Epoch != epoch && state.Comparison.Failed != epoch {
		t.wakeAt(time.Now().Add(heldRest))
		return false, nil
	}
	self := func(name string) bool { return name == t.spec.Name }
	t.peers, awaited = slices.DeleteFunc(members, self), slices.DeleteFunc(awaited, self)
	if len(awaited) > 0 {
		if !slices.Equal(awaited, t.awaited) {
			t.Log.Info("the pool waits until these lanes' browsers have been compared with the ledger", "lanes", awaited)
		}
		t.wakeAt(time.Now().Add(upkeepInterval))
	}
	t.awaited = awaited
	return len(awaited) == 0, nil
}

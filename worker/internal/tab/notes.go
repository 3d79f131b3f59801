package tab

import (
	"context"
	"fmt"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
)

// compareInterval is how often a pooled lane compares again in the middle of a run.
const compareInterval = 2 * time.Second

// comparison is what a lane knows from comparing the browser's notes of its sends with the ledger.
type comparison struct {
	comparedAt    time.Time
	Doubted, Lost []string // as the latest catching up found them
	Peers         []string // the other lanes of its pool
}

// ErrCaughtUp means that the ledger has changed under the run, which must begin again.
var ErrCaughtUp = fmt.Errorf("%w: it remembers sends that Redis had lost", browser.ErrChanged)

// comparisonDue reports whether a look in the middle of a run should compare again. Redis may fail over
// during a long answer, and the pool then waits for this lane.
func (d *Driver) comparisonDue() bool {
	return d.State.Policy.Pool != "" && time.Since(d.comparedAt) > compareInterval
}

// compare brings the ledger level with the browser, whose latest note this is.
func (d *Driver) compare(ctx context.Context, latest browser.Commit) error {
	pooled := d.State.Policy.Pool != ""
	if !pooled && !d.State.Behind(commitOf(latest)) {
		return nil
	}
	epoch, err := d.Ledger.Epoch(ctx)
	if err != nil {
		return err
	}
	state, err := d.Ledger.Lane(ctx, d.Lane)
	if err != nil {
		return err
	}
	behind := state.Behind(commitOf(latest))
	if behind {
		if err := d.catchUp(ctx); err != nil {
			return err
		}
	}
	if pooled && state.Comparison.Epoch != epoch {
		if err := lanes.Compared(ctx, d.Ledger, d.Lane, epoch, true); err != nil {
			return err
		}
	}
	d.comparedAt = time.Now()
	if behind && !d.InPassing {
		return ErrCaughtUp
	}
	return nil
}

func (d *Driver) catchUp(ctx context.Context) error {
	notes, err := d.Active.Commits(ctx)
	if err != nil {
		return err
	}
	commits := make([]ledger.Commit, len(notes))
	for i, note := range notes {
		commits[i] = commitOf(note)
	}
	if d.Doubted, d.Lost, err = rounds.CatchUp(ctx, d.Ledger, d.Lane, commits); err != nil {
		return err
	}
	d.Log.Warn("Redis has lost writes; what the browser remembers sending is collected, and not sent again", "sends", len(d.Doubted)+len(d.Lost))
	return nil
}

func commitOf(c browser.Commit) ledger.Commit {
	return ledger.Commit{
		Count: c.Count, Job: c.Job, Request: c.Request, Round: c.Round, Peers: c.Peers,
		ConversationID: c.ConversationID, NewChat: c.NewChat, Baseline: ledger.Turn(c.Baseline),
	}
}

// ReadNotes compares for no job's sake. It loads a page only into a blank tab.
func (d *Driver) ReadNotes(ctx context.Context, mayLoad func() bool) error {
	if err := d.Use(ctx, "", ""); err != nil {
		return err
	}
	d.Snapshot = nil
	view, err := d.Look(ctx, browser.Query{Tail: 1})
	if err == nil && view.Route.Place == site.Blank && mayLoad() {
		if err = d.Leases.Renew(ctx); err == nil {
			err = d.Active.Load(ctx, view, d.Site.Address("", ""))
		}
		if err == nil {
			view, err = d.Look(ctx, browser.Query{Tail: 1})
		}
	}
	switch {
	case err != nil || view.Document != "":
		return err
	case view.Route.Place == site.SignIn:
		return ErrSignIn
	}
	return errNoNotes
}

var errNoNotes = &browser.Trouble{Code: tasks.CodePageLoadFailed, Message: "The browser could not load the app, so its notes of what it has sent cannot be read."}

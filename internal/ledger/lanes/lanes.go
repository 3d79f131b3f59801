// Package lanes changes what the ledger keeps about a lane: its pause, policy, site, pool, allowances and asynq queue.
package lanes

import (
	"context"

	"cbq/internal/ledger"
)

// onLane takes one step on a lane's own state.
func onLane(ctx context.Context, l *ledger.Ledger, stepName, name string, change func(*ledger.Tx, *ledger.Lane)) error {
	return l.Step(ctx, stepName, func(t *ledger.Tx) error {
		lane, err := t.Lane(name)
		if err == nil {
			change(t, lane)
		}
		return err
	})
}

// Announce journals that a worker has taken a lane.
func Announce(ctx context.Context, l *ledger.Ledger, name string, setup ledger.Setup) error {
	return onLane(ctx, l, "announce", name, func(t *ledger.Tx, lane *ledger.Lane) {
		if lane.Setup.CDP != "" {
			t.Count(name, ledger.CountTakeovers, "", 1)
		}
		lane.Setup, t.ChangedLanes[name] = setup, true
		t.JournalLane(name, "lane_taken", "A worker on "+setup.Host+" took the lane.")
	})
}

// SetPaused stops a lane from starting jobs, or lets it again. A round that is under way goes on.
func SetPaused(ctx context.Context, l *ledger.Ledger, name string, paused bool) error {
	return onLane(ctx, l, "pause", name, func(t *ledger.Tx, lane *ledger.Lane) {
		if lane.Paused != paused {
			lane.Paused = paused
			t.Create()
			t.JournalLane(name, map[bool]string{true: "lane_paused", false: "lane_resumed"}[paused], "")
		}
	})
}

// SetScratchTab remembers a tab that cbq opened, so that a successor can close it. An empty id forgets it.
func SetScratchTab(ctx context.Context, l *ledger.Ledger, name, tab string) error {
	return onLane(ctx, l, "own-tab", name, func(_ *ledger.Tx, lane *ledger.Lane) { lane.ScratchTab = tab })
}

// SetJobTab remembers the tab that cbq opened for jobs that keep out of the person's.
func SetJobTab(ctx context.Context, l *ledger.Ledger, name, tab string) error {
	return onLane(ctx, l, "spare-tab", name, func(_ *ledger.Tx, lane *ledger.Lane) { lane.JobTab = tab })
}

// SetTranscriptError records why a lane's worker cannot write transcript files, or with "" that it can.
func SetTranscriptError(ctx context.Context, l *ledger.Ledger, name, cause string) error {
	return onLane(ctx, l, "transcript-error", name, func(_ *ledger.Tx, lane *ledger.Lane) { lane.TranscriptError = cause })
}

// SetBrowserAway records whether a lane's worker finds its browser.
func SetBrowserAway(ctx context.Context, l *ledger.Ledger, name string, away bool) error {
	return onLane(ctx, l, "presence", name, func(_ *ledger.Tx, lane *ledger.Lane) { lane.BrowserAway = away })
}

package ledger

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Lane is what the ledger keeps about a lane apart from its jobs.
type Lane struct {
	Paused bool `json:"paused,omitempty"` // by an operator; a hold is a separate fact

	FailureCode tasks.Code `json:"failure_code,omitempty"`
	Failures    int        `json:"failures,omitempty"` // in a row, all with FailureCode

	Allowances map[string]Allowance `json:"allowances,omitempty"` // by tool

	Dispatches   int64  `json:"dispatches,omitempty"` // rounds that have reached dispatching
	LastDispatch string `json:"last_dispatch,omitempty"`

	ScratchTab string `json:"own_tab,omitempty"`   // a tab that cbq opened and has yet to close
	JobTab     string `json:"spare_tab,omitempty"` // the tab that cbq opened for jobs that ask for a new one

	Policy     Policy     `json:"policy,omitzero"`
	Comparison Comparison `json:"comparison,omitzero"`
	Drift      Drift      `json:"drift,omitzero"`

	TranscriptError string `json:"transcript_error,omitempty"` // why its worker cannot write transcript files

	Setup       Setup `json:"setup,omitzero"`
	BrowserAway bool  `json:"browser_away,omitempty"` // as its latest worker last found
}

// Setup is how a lane's latest worker reached its browser, so that a command on the same host can too.
type Setup struct {
	Host   string `json:"host"`
	CDP    string `json:"cdp"`
	WebURL string `json:"web_url,omitempty"`
	Site   string `json:"site,omitempty"`
	Digest string `json:"digest,omitempty"` // of the profile as that worker loaded it
}

// Lanes lists every lane that has had a job or a worker.
func (l *Ledger) Lanes(ctx context.Context) ([]string, error) { return l.members(ctx, keys.Lanes) }

// Lane reads a lane's own state.
func (l *Ledger) Lane(ctx context.Context, name string) (lane Lane, err error) {
	stored, err := l.values(ctx, []string{name}, keys.Lane)
	if err == nil {
		err = packed.Decode(stored[0], &lane)
	}
	return lane, err
}

// Count returns how many of a lane's jobs have a status.
func (l *Ledger) Count(ctx context.Context, lane string, status tasks.Status) (int64, error) {
	return l.rdb.ZCard(ctx, keys.LaneStatus(lane, string(status))).Result()
}

// Worker describes whoever serves a lane, or returns "" if nobody does.
func (l *Ledger) Worker(ctx context.Context, lane string) (string, error) {
	if IsPool(lane) {
		return l.poolWorker(ctx, lane)
	}
	value, err := l.rdb.Get(ctx, keys.LaneLease(lane)).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return lease.Describe(value), err
}

func (t *tx) lane(name string) (*Lane, error) { return t.lanes.get(t, name) }

// onLane takes one step on a lane's own state.
func (l *Ledger) onLane(ctx context.Context, stepName, name string, change func(*tx, *Lane)) error {
	return l.step(ctx, stepName, func(t *tx) error {
		lane, err := t.lane(name)
		if err == nil {
			change(t, lane)
		}
		return err
	})
}

// Announce journals that a worker has taken a lane.
func (l *Ledger) Announce(ctx context.Context, name string, setup Setup) error {
	return l.onLane(ctx, "announce", name, func(t *tx, lane *Lane) {
		if lane.Setup.CDP != "" {
			t.count(name, CountTakeovers, "", 1)
		}
		lane.Setup, t.changedLanes[name] = setup, true
		t.journalLane(name, "lane_taken", "A worker on "+setup.Host+" took the lane.")
	})
}

// SetPaused stops a lane from starting jobs, or lets it again. A round that is under way goes on.
func (l *Ledger) SetPaused(ctx context.Context, name string, paused bool) error {
	return l.onLane(ctx, "pause", name, func(t *tx, lane *Lane) {
		if lane.Paused != paused {
			lane.Paused = paused
			t.create()
			t.journalLane(name, map[bool]string{true: "lane_paused", false: "lane_resumed"}[paused], "")
		}
	})
}

// SetScratchTab remembers a tab that cbq opened, so that a successor can close it. An empty id forgets it.
func (l *Ledger) SetScratchTab(ctx context.Context, name, tab string) error {
	return l.onLane(ctx, "own-tab", name, func(_ *tx, lane *Lane) { lane.ScratchTab = tab })
}

// SetJobTab remembers the tab that cbq opened for jobs that keep out of the person's.
func (l *Ledger) SetJobTab(ctx context.Context, name, tab string) error {
	return l.onLane(ctx, "spare-tab", name, func(_ *tx, lane *Lane) { lane.JobTab = tab })
}

// SetTranscriptError records why a lane's worker cannot write transcript files, or with "" that it can.
func (l *Ledger) SetTranscriptError(ctx context.Context, name, cause string) error {
	return l.onLane(ctx, "transcript-error", name, func(_ *tx, lane *Lane) { lane.TranscriptError = cause })
}

// SetBrowserAway records whether a lane's worker finds its browser.
func (l *Ledger) SetBrowserAway(ctx context.Context, name string, away bool) error {
	return l.onLane(ctx, "presence", name, func(_ *tx, lane *Lane) { lane.BrowserAway = away })
}

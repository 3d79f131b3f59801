// Package worker serves lanes. It decides what to do from the ledger and from what the browser package
// reports, and touches no page itself.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"cbq/browser/site"
	"cbq/internal/lease"
	"cbq/internal/ledger"
	"cbq/internal/ledger/needs"
	"cbq/internal/redisconn"
	"cbq/worker/internal/run"
	"cbq/worker/internal/tab"
	"cbq/worker/internal/witness"
)

// DefaultLeaseTTL is how long a standby waits for a worker that is frozen or cut off. It does not wait that for a dead one.
const DefaultLeaseTTL = 6 * time.Second

// Config is what every lane of a worker has in common.
type Config struct {
	Ledger         *ledger.Ledger
	Log            *slog.Logger
	LeaseTTL       time.Duration // 0 means DefaultLeaseTTL
	ConnectTimeout time.Duration // for each attempt to reach a browser; 0 means a minute
	SkipFailed     bool
	AutoRecover    bool // as if every job asked for it
	AllowDowngrade bool // likewise

	TranscriptDir string // where transcript files go; empty writes none
	StayAwake     bool   // Run keeps the machine awake while jobs are due

	// Drain ends the service of a lane once it is empty, paused, or has needed a person for HoldGrace.
	Drain     bool
	HoldGrace time.Duration

	own []string // the lanes that Run was given
}

// Lane is one browser and its queue.
type Lane struct {
	Name string
	ledger.Setup
	Profile *site.Profile // not shared with another lane
	// Policy changes the lane's stored policy when the worker takes the lane.
	Policy []func(*ledger.Policy)
}

// These judge a tab's latest answer for commands that only read.
//
//nolint:revive // each is documented in package witness
type (
	Reader     = witness.Reader
	Reading    = witness.Reading
	Steadiness = witness.Steadiness
)

// Run serves the lanes, or stands by for them, until ctx ends or they are drained. It then gives up its leases and leaves
// every tab as it is, with any answer still being written.
func Run(ctx context.Context, cfg Config, lanes ...Lane) {
	var served, awake sync.WaitGroup
	defer awake.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, spec := range lanes {
		cfg.own = append(cfg.own, spec.Name)
	}
	if cfg.StayAwake {
		awake.Go(func() { stayAwake(ctx, cfg, lanes) })
	}
	for _, spec := range lanes {
		served.Go(func() { newLane(cfg, spec).serve(ctx) })
	}
	served.Wait()
}

// ServeJob takes a lane that has no worker, for the sake of one job. It starts no other job, and returns
// once that one is over or cannot go on. It reports false if the lane has a worker.
func ServeJob(ctx context.Context, cfg Config, spec Lane, jobID string) (bool, error) {
	l := newLane(cfg, spec)
	l.only = jobID
	defer l.connection.Disconnect()
	err := l.serveWithLease(ctx)
	if _, held := errors.AsType[*lease.HeldError](err); held {
		return false, nil
	}
	return true, err
}

// lane is what a worker keeps of a lane from one session to the next.
type lane struct {
	Config
	spec       Lane
	only       string // the one job to serve, if any
	connection tab.Connection
	standby    lease.Standby
	noteLoads  run.Backoff // paces the page loads that are made only to read the browser's notes

	wake time.Time // when there will be work though nothing else happens

	fullAt   time.Time     // when it last waited for room in Redis
	fullRest time.Duration // and how long its last rest was

	stuckOn    string // the job that needs a person, and its code
	stuckSince time.Time
}

func newLane(cfg Config, spec Lane) *lane {
	cfg.LeaseTTL = cmp.Or(cfg.LeaseTTL, DefaultLeaseTTL)
	cfg.Log = cfg.Log.With("lane", spec.Name)
	spec.Digest = spec.Profile.Digest
	return &lane{Config: cfg, spec: spec, connection: tab.Connection{Endpoint: spec.CDP, ConnectTimeout: cmp.Or(cfg.ConnectTimeout, time.Minute), Site: spec.Profile}}
}

// standbyInterval is how often a standby asks for the lease. Redis announces no expiry by default.
const standbyInterval = 250 * time.Millisecond

func (l *lane) serve(ctx context.Context) {
	defer l.connection.Disconnect()
	again := time.NewTicker(standbyInterval)
	defer again.Stop()
	var said string
	for {
		err := l.serveWithLease(ctx)
		held, standby := errors.AsType[*lease.HeldError](err)
		if err == nil || ctx.Err() != nil || standby && l.drained(ctx) {
			return
		}
		if standby {
			l.connection.Disconnect()
		}
		switch {
		case redisconn.IsFull(err):
			l.awaitRoom(ctx)
		case err.Error() == said:
		case standby:
			l.Log.Info("standing by", "for", held.By)
		default:
			l.Log.Warn("not serving the lane; trying again", "cause", err)
		}
		said = err.Error()
		select {
		case <-again.C:
		case <-ctx.Done():
			return
		}
	}
}

// drained reports whether a draining lane has nothing left that a worker can do.
func (l *lane) drained(ctx context.Context) bool {
	if !l.Drain {
		return false
	}
	state, errLane := l.Ledger.Lane(ctx, l.spec.Name)
	head, errHead := l.Ledger.Head(ctx, l.spec.Name)
	switch {
	case errLane != nil || errHead != nil:
		return false
	case state.Paused && (head == nil || head.OpenRound() == nil):
		return true
	case head == nil:
		expects, err := needs.Expects(ctx, l.Ledger, l.spec.Name, func(lane string) bool { return slices.Contains(l.own, lane) })
		return l.wake.IsZero() && !expects && err == nil
	}
	if hold := head.ID + string(head.Code); hold != l.stuckOn {
		l.stuckOn, l.stuckSince = hold, time.Now()
	}
	return head.Status.NeedsPerson() && time.Since(l.stuckSince) >= l.HoldGrace
}

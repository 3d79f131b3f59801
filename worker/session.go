package worker

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/redisconn"
	"cbq/internal/transcript"
	"cbq/worker/internal/run"
	"cbq/worker/internal/tab"
)

const (
	// heldInterval is how often a held lane looks again at its hold, and idleInterval how often any other
	// checks that it has missed nothing.
	heldInterval = 2 * time.Second
	idleInterval = 30 * time.Second
	// heldRest is the least time between two looks at a held job, however busy the page is.
	heldRest = 150 * time.Millisecond
)

// laneSession is one unbroken possession of a lane. One goroutine runs it, and owns the tab and the leases.
//
// It keeps nothing that matters in memory. After any error it reads the ledger and the page again, by the
// same path as a successor would.
type laneSession struct {
	run.Session
	lane     *lane
	delivery *delivery // nil if the lane was taken for one job
	faults   faults
	awaited  []string // the lanes for which its pool was last said to wait
}

// errServed ends the session of a lane that was taken for one job.
var errServed = errors.New("served")

// serveWithLease takes the lane and serves it until ctx ends, the lease is lost or the lane's only job is served.
func (l *lane) serveWithLease(parent context.Context) error {
	label := "cbq worker"
	if l.only != "" {
		label = "a cbq command"
	}
	leases := lease.NewHolder(l.Ledger.Redis, l.LeaseTTL, label)
	if err := l.standby.Take(parent, leases, keys.LaneLease(l.spec.Name)); err != nil {
		return err
	}
	transcripts, flush := transcript.StartWriter(parent, transcript.Folder{Ledger: l.Ledger, Dir: l.TranscriptDir}, l.Log, l.spec.Name, l.only == "")
	defer flush()
	s := &laneSession{lane: l, Session: run.Session{
		Access:  &tab.Access{Connection: &l.connection, Lane: l.spec.Name, Ledger: l.Ledger.Fenced(leases.Held), Leases: leases, Log: l.Log},
		Options: run.Options{SkipFailed: l.SkipFailed, AutoRecover: l.AutoRecover, AllowDowngrade: l.AllowDowngrade},
		Timing:  l.spec.Profile.Timing, Transcripts: transcripts,
	}}
	s.ServeControlJobs, s.Ended = s.serveControlJobs, s.takeTask
	defer s.leave()
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	go func() { end(leases.Keep(ctx)) }()
	go leases.StayPresent(ctx)

	at := l.spec.Profile.Locator()
	if tagged, err := lanes.SetSite(ctx, s.Ledger, s.Lane, at); err != nil {
		return err
	} else if tagged && !at.Tagged {
		l.connection.Disconnect()
		l.spec.Profile.TagIDs()
	}
	policy, err := lanes.Configure(ctx, s.Ledger, s.Lane, func(policy *ledger.Policy) {
		for _, change := range l.spec.Policy {
			change(policy)
		}
	})
	if err != nil {
		return err
	}
	s.Changed = l.Ledger.WatchFor(ctx, "", s.Lane, ledger.PoolLane(policy.Pool))
	if s.LedgerID, err = s.Ledger.ID(ctx); err != nil {
		return err
	}
	if l.only == "" {
		if err := lanes.Announce(ctx, s.Ledger, s.Lane, l.spec.Setup); err != nil {
			return err
		}
		if s.delivery, err = startDelivery(ctx, l.Ledger, s.Lane); err != nil {
			return err
		}
		defer s.delivery.stop()
		go s.watchPresence(ctx)
		l.Log.Info("serving", "cdp", l.spec.CDP, "site", at.Origin, "policy", policy.String())
	}
	err = s.loop(ctx)
	end(err)
	return err
}

func (s *laneSession) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	s.Leases.ReleaseAll(ctx)
	if s.Browser != nil {
		s.Browser.Leave(ctx)
	}
}

func (s *laneSession) loop(ctx context.Context) error {
	for upkeep, last := true, time.Now(); ; {
		var held bool
		err := s.Survive(func() (err error) {
			held, err = s.processReady(ctx, upkeep)
			return err
		})
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errServed), err == nil && s.lane.drained(ctx):
			return nil
		case errors.Is(err, ledger.ErrFenced), errors.Is(err, lease.ErrLost):
			return err
		case redisconn.IsFull(err):
			s.lane.awaitRoom(ctx)
		case err != nil:
			s.backOff(ctx, err)
		}
		if upkeep {
			last = time.Now()
		}
		if upkeep = err != nil; !upkeep {
			s.faults = faults{}
			upkeep = s.awaitWork(ctx, held, last)
		}
	}
}

// awaitWork waits until there may be something to do, and reports whether upkeep, last done then, is due.
func (s *laneSession) awaitWork(ctx context.Context, held bool, last time.Time) (upkeep bool) {
	interval := idleInterval
	if held || s.lane.Drain || s.delivery.holdsBack() {
		interval = heldInterval
	}
	var page <-chan struct{}
	if held {
		if run.Rest(ctx, heldRest); s.LaneTab != nil {
			page = s.LaneTab.Changed()
		}
	}
	var wake <-chan time.Time
	if !s.lane.wake.IsZero() {
		wake = time.After(time.Until(s.lane.wake))
	}
	select {
	case <-wake:
	case <-s.Changed:
	case <-page:
	case <-time.After(interval - time.Since(last)):
	case <-ctx.Done():
	}
	return time.Since(last) >= interval
}

// wakeAt has the lane look again at a time that is still to come, though nothing else happens.
func (s *laneSession) wakeAt(when time.Time) {
	if l := s.lane; when.After(time.Now()) && (l.wake.IsZero() || when.Before(l.wake)) {
		l.wake = when
	}
}

// presenceInterval is how often a worker asks whether its browser is there. With the wait for a reply and the
// dashboard's own rest, it stays under the ten seconds within which a hung browser shows.
const presenceInterval = 3 * time.Second

// watchPresence keeps the ledger told whether the lane's browser answers, until ctx ends. An idle lane has
// no other reason to look. It touches neither the lane's connection nor any tab.
func (s *laneSession) watchPresence(ctx context.Context) {
	for said, stored := "", false; ctx.Err() == nil; run.Rest(ctx, presenceInterval) {
		err := browser.Ping(ctx, s.Endpoint)
		away, cause := err != nil, ""
		if away {
			cause = err.Error()
		}
		if stored && cause == said {
			continue
		}
		// The lane's own loop deals with a Redis that is away.
		if stored = lanes.SetBrowserAway(ctx, s.Ledger, s.Lane, away) == nil; !stored || cause == said {
			continue
		}
		if said = cause; away {
			s.Log.Warn("the browser is away", "cause", err)
		} else {
			s.Log.Info("the browser is back")
		}
	}
}

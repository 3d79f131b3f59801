package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

const (
	// upkeepInterval is how often a lane looks again at its hold, its tasks and its pause.
	upkeepInterval = 2 * time.Second
	// heldRest is the least time between two looks at a held job, however busy the page is.
	heldRest = 150 * time.Millisecond
)

// term is one unbroken possession of a lane. One goroutine runs it, and owns the tab and the leases.
//
// It keeps nothing that matters in memory. After any error it reads the ledger and the page again, by the
// same path as a successor would.
type term struct {
	*lane
	comparison
	ledger   *ledger.Ledger // fenced by the leases
	ledgerID string
	leases   *lease.Holder
	changed  <-chan struct{}
	scribe   *scribe

	poller   *poller
	reissued int64 // how far the search for missing tasks has come
	cues     <-chan *cue
	cue      *cue // the task in hand
	paused   bool // as asynq was last told

	floor   int64    // a fencing token that the next must exceed
	loads   backoff  // paces the page loads of a held job
	strikes int      // how many rounds in a row were withdrawn unsent
	subject string   // the job, and the state of it, to which loads and strikes apply
	chats   []string // the newest chats when the sidebar last showed any
}

// hold takes the lane and serves it until ctx ends, the lease is lost or the lane's only job is served.
func (l *lane) hold(parent context.Context) error {
	label := "cbq worker"
	if l.only != "" {
		label = "a cbq command"
	}
	t := &term{lane: l, leases: lease.NewHolder(l.Ledger.Redis(), l.LeaseTTL, label)}
	if _, err := t.leases.Take(parent, keys.LaneLease(l.spec.Name), 0); err != nil {
		return err
	}
	defer t.startScribe(parent)()
	defer t.leave()
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	go func() { end(t.leases.Keep(ctx)) }()

	t.ledger = l.Ledger.Fenced(t.leases.Held)
	policy, err := t.ledger.Configure(ctx, l.spec.Name, func(policy *ledger.Policy) {
		for _, change := range l.Policy {
			change(policy)
		}
	})
	if err != nil {
		return err
	}
	t.changed = l.Ledger.Watch(ctx, l.spec.Name, ledger.PoolLane(policy.Pool))
	if t.ledgerID, err = t.ledger.ID(ctx); err != nil {
		return err
	}
	if l.only == "" {
		if err := t.ledger.Announce(ctx, l.spec.Name, l.spec.Setup); err != nil {
			return err
		}
		stop, err := t.receiveCues(ctx)
		if err != nil {
			return err
		}
		defer stop()
		go t.watchPresence(ctx)
		l.Log.Info("serving", "cdp", l.spec.CDP, "policy", policy.String())
	}
	err = t.loop(ctx)
	end(err)
	return err
}

func (t *term) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	t.leases.ReleaseAll(ctx)
	if t.browser != nil {
		t.browser.Leave(ctx)
	}
}

func (t *term) loop(ctx context.Context) error {
	upkeep := time.NewTicker(upkeepInterval)
	defer upkeep.Stop()
	for due := true; ; {
		held, err := t.pass(ctx, due)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errServed):
			return nil
		case errors.Is(err, ledger.ErrFenced), errors.Is(err, lease.ErrLost):
			return err
		case errors.Is(err, browser.ErrChanged), errors.Is(err, ledger.ErrRefused):
			t.Log.Debug("looking again", "cause", err)
		case redisconn.IsFull(err):
			t.awaitRoom(ctx)
		case err != nil:
			t.Log.Warn("interrupted; looking again", "cause", err)
		}
		if err == nil && t.drained(ctx) {
			return nil
		}
		if held || err != nil {
			rest(ctx, heldRest)
		}
		if due = err != nil; due {
			continue
		}

		var page <-chan struct{}
		if held && t.tab != nil {
			page = t.tab.Changed()
		}
		cues := t.cues
		if t.cue != nil {
			cues = nil
		}
		var wake <-chan time.Time
		if !t.wake.IsZero() {
			wake = time.After(time.Until(t.wake))
		}
		select {
		case <-wake:
		case t.cue = <-cues:
		case <-t.changed:
		case <-page:
		case <-upkeep.C:
			due = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// errServed ends the term of a lane that was taken for one job.
var errServed = errors.New("served")

// errAdopted means that the head turned out to have been sent, so the lane must be read again.
var errAdopted = errors.New("adopted")

// pass does all that can be done now, and reports whether the lane is then held. With upkeep it also puts
// asynq right.
func (t *term) pass(ctx context.Context, upkeep bool) (held bool, err error) {
	for {
		if err := t.serveControl(ctx, upkeep); err != nil {
			return false, err
		}
		t.wake = time.Time{}
		state, err := t.ledger.Lane(ctx, t.spec.Name)
		if err != nil {
			return false, err
		}
		head, err := t.nextJob(ctx, state)
		if err != nil {
			return false, err
		}
		if err := t.dropSpentCue(ctx, head); err != nil {
			return false, err
		}
		stopped := state.Paused && (head == nil || head.OpenRound() == nil && !head.Urgent)
		unsent := head != nil && head.Status == tasks.StatusPending && t.cue == nil && t.only == ""
		if head == nil && !stopped { // the tasks of jobs whose turn has not come stay in the queue
			pending, err := t.ledger.Count(ctx, t.spec.Name, tasks.StatusPending)
			if err != nil {
				return false, err
			}
			stopped = pending > 0
		}
		if head == nil || stopped || unsent {
			if unsent && !stopped {
				defer t.poller.hurry()
			}
			return false, t.settleQueue(ctx, stopped, upkeep)
		}

		if err := t.work(ctx, head, state); errors.Is(err, errAdopted) {
			continue
		} else if err != nil {
			return false, err
		}
		after, err := t.ledger.Peek(ctx, head.ID)
		if errors.Is(err, ledger.ErrNotFound) { // it has been forgotten
			continue
		}
		if err != nil {
			return false, err
		}
		if after.ResumeAt != nil {
			t.wakeAt(*after.ResumeAt)
		}
		if after.Status.Holds() && !after.Aside && !after.Over() && (after.Status != tasks.StatusFailed || head.Status == tasks.StatusFailed) {
			return true, t.settleQueue(ctx, true, upkeep)
		}
		if after.Status == tasks.StatusDone {
			t.Log.Info("done", "job", after.ID, "proof", after.Proof)
		}
		upkeep = upkeep || head.Status != tasks.StatusPending // its task may have been spent on a hold or a dead worker
	}
}

// nextJob returns the lane's head, once its delayed jobs and its pool have had their chance to give it one.
func (t *term) nextJob(ctx context.Context, state ledger.Lane) (*ledger.Record, error) {
	if err := t.releaseDue(ctx, state.Policy); err != nil {
		return nil, err
	}
	if err := t.compareForPool(ctx, state); err != nil {
		return nil, err
	}
	for {
		head, err := t.ledger.Head(ctx, t.spec.Name)
		if head != nil || err != nil || state.Paused {
			return head, err
		}
		if drawn, err := t.drawFromPool(ctx, state.Policy); !drawn || err != nil {
			return nil, err
		}
	}
}

// work takes the lane's head as far as it will go.
func (t *term) work(ctx context.Context, head *ledger.Record, state ledger.Lane) error {
	switch {
	case head.Status == tasks.StatusFailed && t.SkipFailed:
		return t.ledger.SkipAutomatically(ctx, head)
	case head.Status == tasks.StatusFailed, head.Code == tasks.CodeBranched:
		return t.ledger.StepAside(ctx, head)
	}
	if found, err := t.ledger.Adopt(ctx, head); found || err != nil {
		return cmp.Or(err, errAdopted)
	}
	// A person's verdict deserves a fresh look at once.
	if subject := fmt.Sprint(head.ID, head.Stage(), head.Limit.Count, head.Attempt.Vouched, head.Attempt.Candidate); subject != t.subject {
		t.subject, t.loads, t.strikes = subject, backoff{}, 0
	}
	r, err := t.begin(ctx, head.ID, state)
	if err != nil {
		return err
	}
	switch {
	case r.job.Status != head.Status: // a person got in between
		return nil
	case r.job.Limit.Active && r.conversation != nil:
		err = r.sitOut(ctx)
	default:
		err = r.proceed(ctx)
	}
	return r.conclude(ctx, err)
}

// proceed does the next thing that the run's job needs.
func (r *run) proceed(ctx context.Context) error {
	switch {
	case r.job.OpenRound() != nil:
		return r.settle(ctx)
	case r.job.Ladder != nil:
		return r.climb(ctx)
	case r.job.Kind == tasks.KindPrompt:
		return r.send(ctx)
	}
	return r.perform(ctx)
}

// backoff spaces out attempts that cost the app a page load.
type backoff struct {
	next time.Time
	gap  time.Duration
}

// due reports whether an attempt may be made now, and if so counts it.
func (b *backoff) due() bool {
	if time.Now().Before(b.next) {
		return false
	}
	b.gap = min(max(2*b.gap, time.Second), 5*time.Minute)
	b.next = time.Now().Add(b.gap)
	return true
}

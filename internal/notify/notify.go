package notify

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger"
)

const (
	// lookInterval is the time between looks at the journal. A blocking read would keep one of the
	// connections that the lanes need.
	lookInterval = 500 * time.Millisecond
	// idleInterval is that time while no lane changes.
	idleInterval = 10 * time.Second
	// deliveryLimit is how long a receiver may take over one notice.
	deliveryLimit = 30 * time.Second
	// longestBackoff bounds the time between attempts on a receiver that fails.
	longestBackoff = time.Minute
	// flushLimit is how long a worker that has drained its lanes stays to deliver what is left.
	flushLimit = 15 * time.Second
)

// Config is what a worker's receivers have in common.
type Config struct {
	Ledger   *ledger.Ledger
	Log      *slog.Logger
	LeaseTTL time.Duration
	Grace    time.Duration // how long a hold must stand to be told of
	WithText bool          // notices quote the hold's message, the prompt and the answer
}

// Start delivers the notices of every lane to each receiver, at its own pace, until ctx ends or stop is
// called. If ctx has not ended, stop first tries to deliver what is left. Of the workers that have one
// receiver, one at a time delivers to it.
func Start(ctx context.Context, cfg Config, receivers []Receiver) (stop func(), err error) {
	var couriers []*courier
	for _, receiver := range receivers {
		c := &courier{Config: cfg, to: receiver, toolResets: map[string]time.Time{}}
		if _, err := c.load(ctx); err != nil { // a new receiver gets its place before any job runs
			return nil, err
		}
		couriers = append(couriers, c)
	}
	ctx, cancel := context.WithCancel(ctx)
	closing, wrapUp := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, c := range couriers {
		c.closing = closing
		running.Go(func() { c.serve(ctx) })
	}
	return func() {
		defer cancel()
		wrapUp()
		defer time.AfterFunc(flushLimit, cancel).Stop()
		running.Wait()
	}, nil
}

// courier serves one receiver.
type courier struct {
	Config
	to      Receiver
	closing context.Context // ends when it is to deliver what is left
	level   bool            // its latest look found nothing to deliver

	toolResets map[string]time.Time // by lane and tool, the latest that it has told of
}

func (c *courier) serve(ctx context.Context) {
	log := c.Log.With("receiver", c.to.Name)
	changed := c.Ledger.WatchAll(ctx)
	for wait := lookInterval; ; {
		last := c.closing.Err() != nil
		err := c.catchUp(ctx)
		_, elsewhere := errors.AsType[*lease.HeldError](err)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil && wait > lookInterval:
			log.Info("notices are delivered again")
			fallthrough
		case err == nil, elsewhere:
			wait = lookInterval
		case wait == lookInterval || last:
			log.Warn("could not deliver a notice; it is kept and tried again", "cause", err)
			fallthrough
		default:
			wait = min(2*wait, longestBackoff)
		}
		if last {
			return
		}
		if c.rest(ctx, wait, nil); c.level {
			c.rest(ctx, idleInterval, changed)
		}
	}
}

func (c *courier) rest(ctx context.Context, d time.Duration, until <-chan struct{}) {
	select {
	case <-until:
	case <-time.After(d):
	case <-c.closing.Done():
	case <-ctx.Done():
	}
}

// catchUp delivers whatever is new, under the receiver's lease. It does not keep the lease, so a worker
// that can reach the receiver gets its turn after one that cannot.
func (c *courier) catchUp(ctx context.Context) error {
	c.level = false
	p, err := c.load(ctx)
	if err != nil {
		return err
	}
	if end, err := c.Ledger.JournalEnd(ctx); err != nil || end == p.Cursor && !p.New && len(p.Unchecked) == 0 {
		c.level = err == nil
		return err
	}
	holder := lease.NewHolder(c.Ledger.Redis, c.LeaseTTL, "cbq worker")
	if _, err := holder.Take(ctx, keys.ReceiverLease(c.to.id), 0); err != nil {
		return err
	}
	defer holder.ReleaseAll(ctx)
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() {
		_ = holder.Keep(ctx) // at worst, the next holder repeats a notice
		end()
	}()
	if p, err = c.load(ctx); err != nil {
		return err
	}
	return c.follow(ctx, p)
}

func (c *courier) deliver(ctx context.Context, n Notice) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryLimit)
	defer cancel()
	return c.to.deliver(ctx, n)
}

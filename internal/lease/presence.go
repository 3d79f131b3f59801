package lease

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
)

// absenceLimit is how long a holder's connection must have been gone. A live holder makes it again at once.
const absenceLimit = 1500 * time.Millisecond

func presenceOf(name string) string {
	id, _, _ := strings.Cut(name, " ")
	return keys.Presence(id)
}

// StayPresent keeps a connection open until ctx ends, by which a standby tells a killed holder, whose leases it
// may take at once, from a frozen one, whose leases must expire.
func (h *Holder) StayPresent(ctx context.Context) {
	sub := h.rdb.Subscribe(ctx, presenceOf(h.name))
	context.AfterFunc(ctx, func() { _ = sub.Close() })
	for ctx.Err() == nil {
		if _, err := sub.Receive(ctx); err != nil { // the next call connects again
			time.Sleep(absenceLimit / 15)
		}
	}
}

// Standby watches the holder of a lease that it wants.
type Standby struct {
	holder string
	since  time.Time // since when that holder has been absent at every look
}

// Take is Holder.Take, but also takes the lease from a holder that has died, and from then on any other of that
// holder's. Should it be alive after all, its token fences it out as an expiry would.
func (s *Standby) Take(ctx context.Context, h *Holder, key string) error {
	if s.holder != "" && time.Since(s.since) >= absenceLimit {
		h.replaces = s.holder
	}
	_, err := h.Take(ctx, key, 0)
	held, _ := err.(*HeldError) //nolint:errorlint // Take returns it bare
	switch {
	case held == nil || present(ctx, h.rdb, held.holder):
		s.holder = ""
	case held.holder != s.holder:
		s.holder, s.since = held.holder, time.Now()
	}
	return err
}

// present reports true where Redis will not say.
func present(ctx context.Context, rdb redis.UniversalClient, holder string) bool {
	channel := presenceOf(holder)
	if cluster, ok := rdb.(*redis.ClusterClient); ok { // a server counts only its own subscribers
		master, err := cluster.MasterForKey(ctx, channel)
		if err != nil {
			return true
		}
		rdb = master
	}
	counts, err := rdb.PubSubNumSub(ctx, channel).Result()
	return err != nil || counts[channel] > 0
}

// Package lease keeps Redis locks that expire, each with a fencing token and a heartbeat.
package lease

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
)

var (
	//go:embed take.lua
	takeSource string
	//go:embed renew.lua
	renewSource string

	takeScript  = redis.NewScript(takeSource)
	renewScript = redis.NewScript(renewSource)
)

// ErrLost means that a lease expired or went to another holder.
var ErrLost = errors.New("lease lost")

// HeldError means that another holder has the lease.
type HeldError struct{ By, holder string }

func (e *HeldError) Error() string { return "held by " + e.By }

// Holder has a set of leases. They share one heartbeat, and losing one ends the holder.
type Holder struct {
	rdb      redis.UniversalClient
	ttl      time.Duration
	name     string
	replaces string // a holder that has died

	mu   sync.Mutex
	held map[string]string // key -> value
}

// NewHolder returns a holder with no leases yet. The label tells people what it is.
func NewHolder(rdb redis.UniversalClient, ttl time.Duration, label string) *Holder {
	host, _ := os.Hostname()
	name := fmt.Sprintf("%s %s (process %d on %s)", rand.Text(), label, os.Getpid(), host)
	return &Holder{rdb: rdb, ttl: ttl, name: name, held: map[string]string{}}
}

// Take takes a lease and returns its fencing token, which exceeds both floor and every earlier token.
// A lease that the holder already has keeps its token.
func (h *Holder) Take(ctx context.Context, key string, floor int64) (int64, error) {
	value, ok := h.Held()[key]
	if !ok {
		var err error
		value, err = takeScript.Run(ctx, h.rdb, []string{key, keys.LeaseTokens}, h.name, h.ttl.Milliseconds(), floor, h.replaces).Text()
		if err != nil {
			return 0, fmt.Errorf("take lease: %w", err)
		}
	}
	token, name, _ := strings.Cut(value, " ")
	if name != h.name {
		return 0, &HeldError{By: Describe(value), holder: name}
	}
	h.mu.Lock()
	h.held[key] = value
	h.mu.Unlock()
	return strconv.ParseInt(token, 10, 64)
}

// Describe turns a lease's value into the label and process of its holder.
func Describe(value string) string {
	parts := strings.SplitN(value, " ", 3)
	return parts[len(parts)-1]
}

// Held returns the value that each of the holder's leases must still have for a write to count.
func (h *Holder) Held() map[string]string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.held)
}

// Release gives up the named leases. If Redis does not hear of it, they expire.
func (h *Holder) Release(ctx context.Context, leases ...string) {
	gone := map[string]string{}
	h.mu.Lock()
	for _, key := range leases {
		if value, ok := h.held[key]; ok {
			gone[key] = value
			delete(h.held, key)
		}
	}
	h.mu.Unlock()
	// A holder that is being stopped has the most reason to be heard.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = h.expire(ctx, gone, 0)
}

// ReleaseAll gives up every lease.
func (h *Holder) ReleaseAll(ctx context.Context) {
	h.Release(ctx, slices.Collect(maps.Keys(h.Held()))...)
}

// Renew extends every lease once. It returns ErrLost if one is no longer the holder's.
func (h *Holder) Renew(ctx context.Context) error {
	lost, err := h.expire(ctx, h.Held(), h.ttl)
	if err != nil {
		return fmt.Errorf("renew leases: %w", err)
	}
	// A lease that was released while the script ran is not lost.
	for _, value := range h.Held() {
		if slices.Contains(lost, value) {
			return ErrLost
		}
	}
	return nil
}

// Keep is the heartbeat. It returns when ctx ends, or with ErrLost once a lease is gone or has not been
// renewed for its whole time to live.
func (h *Holder) Keep(ctx context.Context) error {
	beat := time.NewTicker(h.ttl / 3)
	defer beat.Stop()
	renewed := time.Now()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-beat.C:
		}
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, h.ttl/2)
		err := h.Renew(attempt)
		cancel()
		switch {
		case err == nil:
			renewed = began
		case errors.Is(err, ErrLost):
			return err
		case time.Since(renewed) >= h.ttl:
			return fmt.Errorf("%w: %w", ErrLost, err)
		}
	}
}

func (h *Holder) expire(ctx context.Context, leases map[string]string, ttl time.Duration) (lost []string, err error) {
	if len(leases) == 0 {
		return nil, nil
	}
	names, args := make([]string, 0, len(leases)), []any{ttl.Milliseconds()}
	for key, value := range leases {
		names, args = append(names, key), append(args, value)
	}
	return renewScript.Run(ctx, h.rdb, names, args...).StringSlice()
}

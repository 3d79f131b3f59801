package callers

import (
	"context"
	"errors"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
)

const (
	// RetryWindow is for how long after its job has ended, unread, a repeated call can still be a retry.
	RetryWindow = 5 * time.Minute
	// callMemory outlasts the wait of a job in any queue that is served.
	callMemory = 30 * 24 * time.Hour
)

// CallKey returns the idempotency key for an agent's call that brought none: that of the last call with this
// digest if this one could be its retry, and otherwise fresh.
func (l Store) CallKey(ctx context.Context, digest, fresh string) (key string, err error) {
	err = l.Step(ctx, "call", func(t *ledger.Tx) error {
		if err := t.ReadFields(keys.Call(digest), []string{"key", "job"}); err != nil {
			return err
		}
		call := t.Fields[keys.Call(digest)]
		if key = call["key"]; call["job"] != "" {
			job, err := l.Peek(ctx, call["job"])
			if errors.Is(err, ledger.ErrNotFound) || err == nil && job.FinishedAt != nil && t.Now.Sub(*job.FinishedAt) > RetryWindow {
				key = ""
			} else if err != nil {
				return err
			}
		}
		if key == "" {
			key = fresh
			t.Write("HSET", keys.Call(digest), "key", key, "job", "")
			t.Write("EXPIRE", keys.Call(digest), step.Seconds(callMemory))
		}
		return nil
	})
	return key, err
}

// CallQueued records the job that a call's key gave.
func (l Store) CallQueued(ctx context.Context, digest, key, job string) error {
	return l.onCall(ctx, digest, key, func(t *ledger.Tx) { t.Write("HSET", keys.Call(digest), "job", job) })
}

// CallAnswered records that the agent has been told how the job with this key ended, so that it has no call to retry.
func (l Store) CallAnswered(ctx context.Context, digest, key string) error {
	return l.onCall(ctx, digest, key, func(t *ledger.Tx) { t.Delete(keys.Call(digest)) })
}

func (l Store) onCall(ctx context.Context, digest, key string, write func(*ledger.Tx)) error {
	return l.Step(ctx, "call", func(t *ledger.Tx) error {
		stored, err := t.Field(keys.Call(digest), "key")
		if stored == key {
			write(t)
		}
		return err
	})
}

package callers

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
)

// Memo names a short list by which a server finds a job again, as when a request is repeated. Its name and its
// entries are hashes and ids, and never what a person wrote.
type Memo struct {
	Name string
	Most int64         // older entries are dropped
	Life time.Duration // from its latest entry
}

// Note puts an entry at the front of a memo.
func (l Store) Note(ctx context.Context, m Memo, entry string) error {
	pipe := l.Redis.Pipeline()
	pipe.ZAdd(ctx, keys.Memo(m.Name), redis.Z{Score: float64(time.Now().UnixMicro()), Member: entry})
	pipe.ZRemRangeByRank(ctx, keys.Memo(m.Name), 0, -m.Most-1)
	pipe.Expire(ctx, keys.Memo(m.Name), m.Life)
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("note a request: %w", err)
	}
	return nil
}

// Noted reads a memo's entries, newest first.
func (l Store) Noted(ctx context.Context, m Memo) ([]string, error) {
	return l.Redis.ZRevRange(ctx, keys.Memo(m.Name), 0, -1).Result()
}

// Strike takes an entry out of a memo.
func (l Store) Strike(ctx context.Context, m Memo, entry string) error {
	return l.Redis.ZRem(ctx, keys.Memo(m.Name), entry).Err()
}

// JobOfKey returns the id of the job that has an idempotency key, or had it until it was removed. If none has, it is "".
func (l Store) JobOfKey(ctx context.Context, key string) (string, error) {
	t := l.Begin(ctx)
	if err := t.ReadFields(keys.JobKeys, []string{key, ledger.HashedKey(key)}); err != nil {
		return "", err
	}
	use, err := t.KeyUse(key)
	if use == nil && err == nil {
		use, err = t.KeyUse(ledger.HashedKey(key))
	}
	if use == nil {
		return "", err
	}
	return use.Job, err
}

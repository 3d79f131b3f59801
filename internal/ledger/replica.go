package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/redisconn"
)

// ErrUnreplicated means that Redis has replicas and none is known to have the write. Its text says why.
var ErrUnreplicated = errors.New("no replica confirmed the write")

// Replicate returns once a replica has every write so far, or at once if Redis names no replica.
func (l *Ledger) Replicate(ctx context.Context) error {
	master, err := l.master(ctx)
	if err != nil {
		return fmt.Errorf("find the master: %w", err)
	}
	info, err := master.InfoMap(ctx, "replication").Result()
	if redisconn.Refused(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("count replicas: %w", err)
	}
	if info["Replication"]["connected_slaves"] == "0" {
		return nil
	}
	// WAIT covers the writes of its own connection, and replication keeps their order.
	pipe := master.Pipeline()
	pipe.Set(ctx, keys.Barrier, "", time.Minute)
	confirmed := pipe.Do(ctx, "WAIT", 1, 1000)
	if _, err := pipe.Exec(ctx); redisconn.Refused(confirmed.Err()) {
		return &reasoned{ErrUnreplicated, redisconn.NoWait(true).String()}
	} else if err != nil {
		return fmt.Errorf("wait for a replica: %w", err)
	}
	if n, _ := confirmed.Int(); n == 0 {
		return &reasoned{ErrUnreplicated, "No replica of Redis confirmed the record of the send."}
	}
	return nil
}

// Full reports whether Redis refuses writes for want of memory.
func (l *Ledger) Full(ctx context.Context) bool {
	return redisconn.IsFull(redisconn.TryWrite(ctx, l.rdb, keys.Absent))
}

// Server returns a client of the one server that has the ledger.
func (l *Ledger) Server(ctx context.Context) (redis.UniversalClient, error) { return l.master(ctx) }

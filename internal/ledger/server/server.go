// Package server asks and tells Redis what concerns the whole server: restarts, replicas, memory and files.
package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
	"cbq/internal/redisconn"
)

// ErrUnreplicated means that Redis has replicas and none is known to have the write. Its text says why.
var ErrUnreplicated = errors.New("no replica confirmed the write")

// Control reaches the server that has the ledger.
type Control struct{ rdb redis.UniversalClient }

// New returns the control of a client's server.
func New(rdb redis.UniversalClient) Control { return Control{rdb} }

// Server returns a client of that one server, for commands that name no key.
func (c Control) Server(ctx context.Context) (redis.UniversalClient, error) {
	cluster, ok := c.rdb.(*redis.ClusterClient)
	if !ok {
		return c.rdb, nil
	}
	master, err := cluster.MasterForKey(ctx, keys.Meta)
	if err != nil {
		return nil, fmt.Errorf("find the master: %w", err)
	}
	return master, nil
}

// Replicate returns once a replica has every write so far, or at once if Redis names no replica.
func (c Control) Replicate(ctx context.Context) error {
	master, err := c.Server(ctx)
	if err != nil {
		return err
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
		return step.Errorf(ErrUnreplicated, "%s", redisconn.NoWait(true))
	} else if err != nil {
		return fmt.Errorf("wait for a replica: %w", err)
	}
	if n, _ := confirmed.Int(); n == 0 {
		return step.Errorf(ErrUnreplicated, "No replica of Redis confirmed the record of the send.")
	}
	return nil
}

// Full reports whether Redis refuses writes for want of memory.
func (c Control) Full(ctx context.Context) bool {
	return redisconn.IsFull(redisconn.TryWrite(ctx, c.rdb, keys.Absent))
}

// Epoch changes whenever Redis restarts or fails over, which is when it can lose writes. It never changes
// on a Redis that refuses INFO.
func (c Control) Epoch(ctx context.Context) (string, error) {
	master, err := c.Server(ctx)
	if err != nil {
		return "", err
	}
	pipe := master.Pipeline()
	server, replication := pipe.InfoMap(ctx, "server"), pipe.InfoMap(ctx, "replication")
	if _, err := pipe.Exec(ctx); err != nil && !redisconn.Refused(err) {
		return "", fmt.Errorf("ask Redis when it started: %w", err)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(server.Item("Server", "run_id")+replication.Item("Replication", "master_replid"))))[:16], nil
}

// Scan visits, page by page, the rest of the name of each key that has a prefix.
func Scan(ctx context.Context, master redis.UniversalClient, prefix string, visit func([]string) error) error {
	for cursor := uint64(0); ; {
		names, next, err := master.Scan(ctx, cursor, prefix+"*", 1024).Result()
		if err != nil {
			return fmt.Errorf("list keys: %w", err)
		}
		for i, name := range names {
			names[i] = strings.TrimPrefix(name, prefix)
		}
		if err := visit(names); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

// RewriteFiles has Redis replace its append-only file, which holds every write ever made, and waits for that.
func RewriteFiles(ctx context.Context, master redis.UniversalClient) error {
	if err := master.Do(ctx, "SLOWLOG", "RESET").Err(); err != nil && !redisconn.Denied(err) { // it quotes commands
		return err
	}
	for asked := false; ; {
		info, err := master.InfoMap(ctx, "persistence").Result()
		state := info["Persistence"]
		switch {
		case err != nil, state["aof_enabled"] != "1":
			return err
		case state["aof_rewrite_in_progress"] == "1", state["aof_rewrite_scheduled"] == "1": // one that began earlier does not count
		case asked && state["aof_last_bgrewrite_status"] != "ok":
			return errors.New("the text is gone from the ledger, but Redis failed to rewrite its append-only file; its log says why")
		case asked:
			return nil
		default:
			err := master.BgRewriteAOF(ctx).Err()
			if asked = err == nil; !asked && !strings.Contains(err.Error(), "in progress") {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

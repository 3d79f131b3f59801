package redisconn

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Warnings returns a sentence, with its cure, for each setting by which this
// Redis could lose a job. It returns none if Redis does not answer, which the
// caller's next command will report.
func Warnings(ctx context.Context, client redis.UniversalClient) []string {
	nodes, ok := client.(*redis.ClusterClient)
	if !ok {
		return nodeWarnings(ctx, client)
	}
	var (
		mu  sync.Mutex
		all []string
	)
	_ = nodes.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		found := nodeWarnings(ctx, node)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
		return nil
	})
	slices.Sort(all)
	return slices.Compact(all)
}

func nodeWarnings(ctx context.Context, node redis.UniversalClient) []string {
	info := redis.NewInfoCmd(ctx, "info")
	if err := node.Process(ctx, info); err != nil {
		if Denied(err) {
			return []string{"Redis refuses INFO, so cbq cannot tell whether it keeps every write, and waits for no replica. " +
				"Allow INFO, or make sure of `maxmemory-policy noeviction`, `appendonly yes` and `appendfsync always`."}
		}
		return nil
	}
	var warnings []string
	policy := info.Item("Memory", "maxmemory_policy")
	if policy != "" && policy != "noeviction" && info.Item("Memory", "maxmemory") != "0" {
		warnings = append(warnings, fmt.Sprintf("Redis deletes keys when its memory is full (maxmemory-policy %s), "+
			"which can lose jobs and leases. Set `maxmemory-policy noeviction`.", policy))
	}
	if info.Item("Persistence", "aof_enabled") == "0" {
		return append(warnings, "Redis keeps no log of its writes, so a restart loses recent jobs and the record of what was sent. "+
			"Set `appendonly yes` and `appendfsync always`.")
	}
	// INFO does not tell this one, and hosted services often deny CONFIG.
	if fsync := node.ConfigGet(ctx, "appendfsync").Val()["appendfsync"]; fsync != "" && fsync != "always" {
		warnings = append(warnings, fmt.Sprintf("Redis confirms a write before it is on disk (appendfsync %s), "+
			"so a power cut can lose the latest jobs and the record of what was sent. Set `appendfsync always`.", fsync))
	}
	return warnings
}

// Denied reports whether an error says that this Redis does not offer a command to this user.
func Denied(err error) bool {
	return redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command")
}

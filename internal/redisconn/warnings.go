package redisconn

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Settings returns a sentence, with its cure, for each setting by which this Redis could lose a job, and the names
// of those that it did not show. It warns of none if Redis does not answer, which the caller's next command will report.
func Settings(ctx context.Context, client redis.UniversalClient) (warnings, unseen []string) {
	nodes, ok := client.(*redis.ClusterClient)
	if !ok {
		return nodeSettings(ctx, client)
	}
	var mu sync.Mutex
	err := nodes.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		found, hidden := nodeSettings(ctx, node)
		mu.Lock()
		defer mu.Unlock()
		warnings, unseen = append(warnings, found...), append(unseen, hidden...)
		return nil
	})
	if err != nil {
		unseen = allSettings()
	}
	slices.Sort(warnings)
	slices.Sort(unseen)
	return slices.Compact(warnings), slices.Compact(unseen)
}

func allSettings() []string { return []string{"appendfsync", "appendonly", "maxmemory-policy"} }

func nodeSettings(ctx context.Context, node redis.UniversalClient) (warnings, unseen []string) {
	info := redis.NewInfoCmd(ctx, "info")
	if err := node.Process(ctx, info); err != nil {
		if Refused(err) {
			warnings = append(warnings, "Redis refuses INFO, so cbq cannot tell whether it keeps every write or has restarted, and waits for no replica. "+
				"Allow INFO, or make sure of `maxmemory-policy noeviction`, `appendonly yes` and `appendfsync always`.")
		}
		return warnings, allSettings()
	}
	switch policy := info.Item("Memory", "maxmemory_policy"); {
	case policy == "":
		unseen = append(unseen, "maxmemory-policy")
	case policy != "noeviction" && info.Item("Memory", "maxmemory") != "0":
		warnings = append(warnings, fmt.Sprintf("Redis deletes keys when its memory is full (maxmemory-policy %s), "+
			"which can lose jobs and leases. Set `maxmemory-policy noeviction`.", policy))
	}
	switch info.Item("Persistence", "aof_enabled") {
	case "":
		unseen = append(unseen, "appendonly")
	case "0":
		return append(warnings, "Redis keeps no log of its writes, so a restart loses recent jobs and the record of what was sent. "+
			"Set `appendonly yes` and `appendfsync always`."), unseen
	}
	// INFO does not tell this one, and hosted services often deny CONFIG.
	switch fsync := node.ConfigGet(ctx, "appendfsync").Val()["appendfsync"]; fsync {
	case "":
		unseen = append(unseen, "appendfsync")
	case "always":
	default:
		warnings = append(warnings, fmt.Sprintf("Redis confirms a write before it is on disk (appendfsync %s), "+
			"so a power cut can lose the latest jobs and the record of what was sent. Set `appendfsync always`.", fsync))
	}
	return warnings, unseen
}

// Denied reports whether an error says that this Redis does not offer a command to this user.
func Denied(err error) bool {
	return redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command")
}

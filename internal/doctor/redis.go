package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/internal/ledger/lanes"
	"cbq/internal/redisconn"
)

// Redis checks the version, role and settings of a Redis that answers.
func (r *Report) Redis(ctx context.Context, rdb redis.UniversalClient, name string) {
	info := rdb.InfoMap(ctx)
	version := info.Item("Server", "redis_version")
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	_, cluster := rdb.(*redis.ClusterClient)
	switch {
	case err != nil:
		r.Add("redis", Unseen, "", "%s answers, but does not tell its version or whether it is a replica.", name)
	case info.Item("Replication", "role") == "slave" && !cluster:
		r.Add("redis", Fail, "Name its primary, or its Sentinels, with --redis.", "%s is a replica.", name)
	case major < 6 || major == 6 && minor < 2:
		r.Add("redis", Warn, "Upgrade to Redis 6.2 or later, or to Valkey.", "%s has version %s, on which cbq is not tested and cannot prune.", name, version)
	default:
		r.Add("redis", OK, "", "%s answers, and has version %s.", name, version)
	}
	warnings, unseen := redisconn.Settings(ctx, rdb)
	for _, warning := range warnings {
		fault, cure, _ := strings.Cut(warning, ". ")
		r.Add("redis settings", Warn, cure, "%s.", fault)
	}
	switch {
	case len(unseen) > 0:
		r.Add("redis settings", Unseen, "Make sure of `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction` where Redis is set up.",
			"Redis does not show %s.", strings.Join(unseen, ", "))
	case len(warnings) == 0:
		r.Add("redis settings", OK, "", "It logs its writes to disk, and evicts nothing.")
	}
}

// Commands tries a write, and the commands that some services refuse. It changes nothing.
func (r *Report) Commands(ctx context.Context, l *ledger.Ledger) {
	server, err := l.Server(ctx)
	if err != nil {
		r.Add("redis writes", Unseen, "", "The server that has the ledger was not found: %v.", err)
		return
	}
	switch err := redisconn.TryWrite(ctx, server, keys.Absent); {
	case redisconn.IsFull(err):
		r.fault("redis writes", redisconn.Full)
	case err != nil:
		r.Add("redis writes", Fail, "See Redis's log, and whether its disk is full or cbq's user may not write.", "Redis takes no write: %v.", err)
	default:
		r.Add("redis writes", OK, "", "It has room, and takes writes.")
	}
	replicas := server.InfoMap(ctx, "replication").Item("Replication", "connected_slaves")
	r.command("WAIT", server.Do(ctx, "WAIT", 0, 1).Err(), redisconn.NoWait(replicas != "" && replicas != "0"))
	r.command("MEMORY USAGE", server.MemoryUsage(ctx, keys.Absent).Err(), redisconn.NoMemoryUsage)
}

func (r *Report) command(name string, err error, ifRefused redisconn.Fault) {
	switch check := "redis " + name; {
	case err == nil || errors.Is(err, redis.Nil):
		r.Add(check, OK, "", "It is allowed.")
	case redisconn.Refused(err):
		r.fault(check, ifRefused)
	default:
		r.Add(check, Unseen, "", "It could not be tried: %v.", err)
	}
}

func (r *Report) fault(check string, fault redisconn.Fault) {
	verdict := Warn
	if fault.Stops {
		verdict = Fail
	}
	r.Add(check, verdict, fault.Cure, "%s", fault.Cause)
}

// Pools names the absent lanes for which a pool with jobs waits.
func (r *Report) Pools(ctx context.Context, l *ledger.Ledger, all []*inspect.Survey) {
	for _, lane := range all {
		if lane.Policy.Pool == "" || lane.BrowserPresent() && lane.Comparison.Failed == "" {
			continue
		}
		pool := slices.IndexFunc(all, func(s *inspect.Survey) bool { return s.Name == ledger.PoolLane(lane.Policy.Pool) })
		if pool < 0 || all[pool].OldestPending == nil {
			continue
		}
		_, awaited, _ := lanes.Members(ctx, l, lane.Policy.Pool, all[pool].Comparison.Epoch) // Redis has had its own check
		switch {
		case !slices.Contains(awaited, lane.Name):
		case lane.Comparison.Owed:
			r.Add("pool", Fail, fmt.Sprintf("Start that lane's browser and worker. If the browser is gone for good, and its prompts may be sent again: cbq worker --lane %s --pool off --drain", lane.Name),
				"Redis has lost writes, so pool %s waits until the browser of lane %s has shown what it sent.", lane.Policy.Pool, lane.Name)
		default:
			r.Add("pool", Warn, "Start that lane's browser and worker, or wait.",
				"Redis has restarted, so pool %s waits up to %s for the browser of lane %s to show what it sent.", lane.Policy.Pool, lanes.AbsenceGrace, lane.Name)
		}
	}
}

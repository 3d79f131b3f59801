// Package redisconn turns a URL into a Redis client that fails promptly, and
// says whether that Redis can be trusted with a ledger.
package redisconn

import (
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

var silence = sync.OnceFunc(logging.Disable)

// Open returns a client for the URL without touching the network.
// docs/redis.md lists the forms. A command ends by its context's deadline, and
// in any case within 4 s plus the time for which it asks Redis to block.
func Open(url string) (redis.UniversalClient, error) {
	silence()
	kind, opt, err := parse(url)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	opt.ContextTimeoutEnabled = true
	opt.DialTimeout = 2 * time.Second
	opt.DialerRetries = 1 // The command as a whole is tried again.
	opt.ReadTimeout, opt.WriteTimeout = patience, patience
	// Both cost round trips on each new connection, for nothing that cbq uses.
	opt.DisableIdentity = true
	opt.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	var client redis.UniversalClient
	switch kind {
	case sentinel:
		client = redis.NewFailoverClient(opt.Failover())
	case cluster:
		client = redis.NewClusterClient(opt.Cluster())
	case single, socket: // go-redis takes an address that starts with / as a socket.
		client = redis.NewClient(opt.Simple())
	}
	client.AddHook(deadlineHook{})
	return client, nil
}

// Package ledger is the truth about jobs, rounds and conversations. It keeps them in Redis, makes every
// move as one atomic step, and issues the asynq tasks that cue workers.
//
// Files are named by what they are about, and tx.go is how each of them takes a step. What knows nothing of
// jobs has a package of its own below.
package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/journal"
	"cbq/internal/ledger/server"
	"cbq/internal/ledger/step"
	"cbq/internal/ledger/taskqueue"
)

// format is the version of the stored data.
const format = "2"

// Errors that callers tell apart.
var (
	// ErrNotFound means that no job or conversation has that name.
	ErrNotFound = step.ErrNotFound
	// ErrRefused means that the request does not fit the ledger's present state. Nothing was written.
	ErrRefused = step.ErrRefused
	// ErrFenced means that the writer has lost a lease. Nothing was written.
	ErrFenced = step.ErrFenced
	// ErrUnknownOutcome means that a step was sent and no reply came. It may have been taken.
	ErrUnknownOutcome = step.ErrUnknownOutcome
	// ErrUnreplicated means that Redis has replicas and none is known to have the write. Its text says why.
	ErrUnreplicated = server.ErrUnreplicated
)

func refuse(format string, args ...any) error { return step.Errorf(ErrRefused, format, args...) }

func notFound(format string, args ...any) error { return step.Errorf(ErrNotFound, format, args...) }

// Ledger reads and writes one Redis. It is safe for concurrent use.
type Ledger struct {
	blob.Store
	journal.Reader
	server.Control

	rdb    redis.UniversalClient
	queues taskqueue.Queues
	leases func() map[string]string
	memory *step.Memory // of a fenced ledger, whose worker mostly writes what it alone changes
}

// Open checks that Redis answers and holds either no ledger or one that this release can read. It
// writes only to migrate an earlier format. The caller still owns rdb.
func Open(ctx context.Context, rdb redis.UniversalClient) (*Ledger, error) {
	l := &Ledger{
		Store: blob.New(rdb), Reader: journal.NewReader(rdb), Control: server.New(rdb),
		rdb: rdb, queues: taskqueue.New(rdb), leases: func() map[string]string { return nil },
	}
	stored, err := rdb.HGet(ctx, keys.Meta, "format").Result()
	switch {
	case errors.Is(err, redis.Nil):
	case err != nil:
		return nil, fmt.Errorf("cannot reach Redis: %w", err)
	case stored == oldFormat || stored == betweenFormats:
		if err := l.migrate(ctx); err != nil {
			return nil, err
		}
	case stored != format:
		return nil, fmt.Errorf("the ledger has format %q and this cbq reads format %s: upgrade cbq", stored, format)
	}
	return l, nil
}

// Redis returns the client that the ledger was opened on.
func (l *Ledger) Redis() redis.UniversalClient { return l.rdb }

// Fenced returns a view of the ledger whose steps count only while each key that leases returns still
// has its value.
func (l *Ledger) Fenced(leases func() map[string]string) *Ledger {
	fenced := *l
	fenced.leases, fenced.memory = leases, new(step.Memory)
	return &fenced
}

// ID returns the name that tells this ledger from every other, creating the ledger if need be.
func (l *Ledger) ID(ctx context.Context) (string, error) {
	err := l.step(ctx, "create", func(t *tx) error {
		t.create()
		return nil
	})
	if err != nil {
		return "", err
	}
	return l.rdb.HGet(ctx, keys.Meta, "id").Result()
}

func (t *tx) create() {
	t.Write("HSETNX", keys.Meta, "format", format)
	t.Write("HSETNX", keys.Meta, "id", t.l.freshID())
}

// freshID names a new ledger after its server's address. If that server loses everything, the next ledger
// there thus inherits the browsers' notes. A socket's ledger goes only when its folder is deleted on purpose,
// and Sentinels and Clusters have no one address.
func (l *Ledger) freshID() string {
	if client, ok := l.rdb.(*redis.Client); ok && client.Options().Network == "tcp" && strings.Contains(client.Options().Addr, ":") {
		return digest(fmt.Append(nil, client.Options().Addr, "/", client.Options().DB))[:14]
	}
	return NewID()
}

// NewID returns 70 random bits that are easy to type and safe in any name.
func NewID() string { return step.NewID() }

// Name is the ledger's ID, or "" if nothing has been written to it.
func (l *Ledger) Name(ctx context.Context) (string, error) {
	return l.begin(ctx).Field(keys.Meta, "id")
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return string(hex.AppendEncode(make([]byte, 0, 2*sha256.Size), sum[:]))
}

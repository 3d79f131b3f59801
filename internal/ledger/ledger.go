// Package ledger is the truth about jobs, rounds and conversations. It has their records, reads them, and takes each
// change as one atomic step in Redis (tx.go), with the rules that hold in every step. The changes themselves are in
// the packages below, by who makes them.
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

// Refuse makes an ErrRefused with a message for the user.
func Refuse(format string, args ...any) error { return step.Errorf(ErrRefused, format, args...) }

// NotFound makes an ErrNotFound with one.
func NotFound(format string, args ...any) error { return step.Errorf(ErrNotFound, format, args...) }

// Ledger reads and writes one Redis. It is safe for concurrent use.
type Ledger struct {
	blob.Store
	journal.Reader
	server.Control

	Redis  redis.UniversalClient
	Queues taskqueue.Queues
	leases func() map[string]string
	memory *step.Memory // of a fenced ledger, whose worker mostly writes what it alone changes
}

// Open checks that Redis answers and holds either no ledger or one that this release can read. It
// writes only to migrate an earlier format. The caller still owns rdb.
func Open(ctx context.Context, rdb redis.UniversalClient) (*Ledger, error) {
	l := &Ledger{
		Store: blob.New(rdb), Reader: journal.NewReader(rdb), Control: server.New(rdb),
		Redis: rdb, Queues: taskqueue.New(rdb), leases: func() map[string]string { return nil },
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

// Fenced returns a view of the ledger whose steps count only while each key that leases returns still
// has its value.
func (l *Ledger) Fenced(leases func() map[string]string) *Ledger {
	fenced := *l
	fenced.leases, fenced.memory = leases, new(step.Memory)
	return &fenced
}

// ID returns the name that tells this ledger from every other, creating the ledger if need be.
func (l *Ledger) ID(ctx context.Context) (string, error) {
	err := l.Step(ctx, "create", func(t *Tx) error {
		t.Create()
		return nil
	})
	if err != nil {
		return "", err
	}
	return l.Redis.HGet(ctx, keys.Meta, "id").Result()
}

// Create gives a Redis that holds no ledger its format, id and sequence.
func (t *Tx) Create() {
	t.Write("HSETNX", keys.Meta, "format", format)
	t.Write("HSETNX", keys.Meta, "id", t.Ledger.freshID())
	t.startSequence("0")
}

// freshID names a new ledger after its server's address. If that server loses everything, the next ledger
// there thus inherits the browsers' notes. A socket's ledger goes only when its folder is deleted on purpose,
// and Sentinels and Clusters have no one address.
func (l *Ledger) freshID() string {
	if client, ok := l.Redis.(*redis.Client); ok && client.Options().Network == "tcp" && strings.Contains(client.Options().Addr, ":") {
		return Digest(fmt.Append(nil, client.Options().Addr, "/", client.Options().DB))[:14]
	}
	return NewID()
}

// NewID returns 70 random bits that are easy to type and safe in any name.
func NewID() string { return step.NewID() }

// Name is the ledger's ID, or "" if nothing has been written to it.
func (l *Ledger) Name(ctx context.Context) (string, error) {
	return l.Begin(ctx).Field(keys.Meta, "id")
}

// Digest is the SHA-256 of data, in hexadecimal.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return string(hex.AppendEncode(make([]byte, 0, 2*sha256.Size), sum[:]))
}

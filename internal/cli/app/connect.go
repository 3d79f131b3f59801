package app

import (
	"context"
	"errors"
	"fmt"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/privateredis"
	"cbq/internal/redisconn"
)

// ErrNoLedger means that no Redis was named and nothing was ever enqueued in the data directory.
var ErrNoLedger = errors.New("there is no ledger")

// Connect opens the ledger for a command that enqueues or serves, starting the private Redis if need be.
func (a *App) Connect(ctx context.Context) error { return a.open(ctx, privateredis.Start) }

// ConnectExisting opens the ledger for any other command. It never creates one.
func (a *App) ConnectExisting(ctx context.Context) error {
	err := a.open(ctx, privateredis.Existing)
	if errors.Is(err, privateredis.ErrNone) {
		return fmt.Errorf("%w in %s: nothing has been enqueued there. Is --redis or --data-dir missing?", ErrNoLedger, a.DataDir)
	}
	return err
}

// List runs a command for which no ledger is the same as an empty one.
func (a *App) List(ctx context.Context, show func() error) error {
	err := a.ConnectExisting(ctx)
	if errors.Is(err, ErrNoLedger) {
		a.Notef("%v", err)
		return nil
	}
	if err != nil {
		return err
	}
	return show()
}

func (a *App) open(ctx context.Context, private func(context.Context, string) (string, error)) (err error) {
	if a.Client != nil {
		return nil
	}
	url := a.RedisURL
	if url == "" {
		if url, err = private(ctx, a.DataDir); err != nil {
			return err
		}
	}
	rdb, err := redisconn.Open(url)
	if err != nil {
		return err
	}
	if a.Ledger, err = ledger.Open(ctx, rdb); err != nil {
		return fmt.Errorf("%s: %w", redisconn.Redact(url), err)
	}
	if a.Client, err = enqueue.New(ctx, rdb); err == nil {
		a.View = a.Client.View()
	}
	return err
}

// RequireJobs refuses a list with an unknown id before anything is done about the others.
func (a *App) RequireJobs(ctx context.Context, ids []string) error {
	err := a.ConnectExisting(ctx)
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = a.View.Peek(ctx, ids[i])
	}
	return err
}

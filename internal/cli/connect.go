package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/privateredis"
	"cbq/internal/redisconn"
)

// errNoLedger means that no Redis was named and nothing was ever enqueued in the data directory.
var errNoLedger = errors.New("there is no ledger")

// connect opens the ledger for a command that enqueues or serves, starting the private Redis if need be.
func (a *app) connect(ctx context.Context) error { return a.open(ctx, privateredis.Start) }

// connectExisting opens the ledger for any other command. It never creates one.
func (a *app) connectExisting(ctx context.Context) error {
	err := a.open(ctx, privateredis.Existing)
	if errors.Is(err, privateredis.ErrNone) {
		return &exitError{exitUsage, fmt.Errorf("%w in %s: nothing has been enqueued there. Is --redis or --data-dir missing?", errNoLedger, a.dataDir)}
	}
	return err
}

// list runs a command for which no ledger is the same as an empty one.
func (a *app) list(ctx context.Context, show func() error) error {
	err := a.connectExisting(ctx)
	if exit, ok := errors.AsType[*exitError](err); ok && errors.Is(exit.cause, errNoLedger) {
		a.notef("%v", err)
		return nil
	}
	if err != nil {
		return err
	}
	return show()
}

func (a *app) open(ctx context.Context, private func(context.Context, string) (string, error)) (err error) {
	if a.client != nil {
		return nil
	}
	url := a.redisURL
	if url == "" {
		if url, err = private(ctx, a.dataDir); err != nil {
			return err
		}
	}
	rdb, err := redisconn.Open(url)
	if err != nil {
		return err
	}
	if a.ledger, err = ledger.Open(ctx, rdb); err != nil {
		return fmt.Errorf("%s: %w", redisconn.Redact(url), err)
	}
	a.client, err = enqueue.New(ctx, rdb)
	return err
}

// keepPrivateRedis starts the private Redis again if it dies under a worker, until stop is called. Nobody
// else would, overnight.
func (a *app) keepPrivateRedis(ctx context.Context, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() {
		check := time.NewTicker(2 * time.Second)
		defer check.Stop()
		for {
			select {
			case <-check.C:
			case <-ctx.Done():
				return
			}
			if _, err := privateredis.Existing(ctx, a.dataDir); err != nil && ctx.Err() == nil {
				log.Warn("the private Redis is not running", "cause", err)
			}
		}
	})
	return func() {
		cancel()
		keeper.Wait()
	}
}

// Package enqueue is cbq's Go client. Whatever a person or a program asks of a job passes through it.
package enqueue

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"cbq/internal/ledger"
	"cbq/internal/ledger/inspect"
	"cbq/internal/redisconn"
)

// Errors to test for with errors.Is.
var (
	// ErrRefused means that a request is malformed, or does not fit the state of its job or conversation.
	// Nothing was changed.
	ErrRefused = ledger.ErrRefused
	// ErrNotFound means that no job or conversation has that name.
	ErrNotFound = ledger.ErrNotFound
	// ErrUnknownOutcome means that Redis went away after a write was sent, so it may have been made.
	ErrUnknownOutcome = ledger.ErrUnknownOutcome
	// ErrPruned means that a key's job has been pruned or forgotten. Nothing is sent again.
	ErrPruned = errors.New("the job that has this key has been pruned or forgotten, and is not sent again")
)

// refusal is ErrRefused with a sentence for people in place of its text.
type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrRefused }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// Client talks to one ledger. It is safe for concurrent use.
type Client struct {
	ledger *ledger.Ledger
	close  func() error
}

// Open connects to the Redis at a URL in any of the forms that cbq's --redis takes.
func Open(ctx context.Context, redisURL string) (*Client, error) {
	rdb, err := redisconn.Open(redisURL)
	if err != nil {
		return nil, refusal(err.Error())
	}
	c, err := New(ctx, rdb)
	if err != nil {
		return nil, errors.Join(err, rdb.Close())
	}
	c.close = rdb.Close
	return c, nil
}

// New uses a Redis client that the caller made, and that the caller closes.
func New(ctx context.Context, rdb redis.UniversalClient) (*Client, error) {
	l, err := ledger.Open(ctx, rdb)
	if err != nil {
		return nil, err
	}
	return &Client{ledger: l, close: func() error { return nil }}, nil
}

// Close releases the connection that Open made. Jobs go on.
func (c *Client) Close() error { return c.close() }

// View is for cbq's own front ends, and may change in any release.
func (c *Client) View() inspect.View { return inspect.Of(c.ledger) }

// Package tab takes a lane's browser under its leases, chooses the tab to work in, and looks at it, loads it and clears it.
package tab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/lease"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// Connection is a lane's link to its browser. It outlives the lane's leases, so that a worker that was cut off
// from Redis still has what it heard of an answer.
type Connection struct {
	Endpoint       string
	ConnectTimeout time.Duration
	Site           *site.Profile

	Browser *browser.Browser // nil until Connect
	LaneTab *browser.Tab     // the tab last used for a job
}

// Disconnect leaves every tab as it is.
func (c *Connection) Disconnect() {
	if c.Browser != nil {
		c.Browser.Close()
	}
	c.Browser, c.LaneTab = nil, nil
}

// Access is a connection under a lane's leases.
type Access struct {
	*Connection
	Lane     string
	Ledger   *ledger.Ledger // fenced by the leases
	LedgerID string
	Leases   *lease.Holder
	Log      *slog.Logger

	Chats []string // the newest chats when the sidebar last showed any
	floor int64    // a fencing token that the next must exceed
	comparison
}

// Connect makes sure of a connection to the lane's browser, of the lease on that browser, and of the
// fence that goes with the lease.
func (a *Access) Connect(ctx context.Context) error {
	if a.Browser != nil && a.Browser.Lost() {
		old := a.Browser.ID()
		a.Disconnect()
		defer func() {
			if a.Browser != nil && a.Browser.ID() != old {
				a.Leases.Release(ctx, keys.BrowserLease(old), keys.BootstrapLease(old))
			}
		}()
	}
	if a.Browser == nil {
		limited, cancel := context.WithTimeout(ctx, a.ConnectTimeout)
		defer cancel()
		connected, err := browser.Connect(limited, a.Endpoint, a.Site)
		if err != nil {
			return err
		}
		a.Browser = connected
	}
	token, err := a.Take(ctx, keys.BrowserLease(a.Browser.ID()), tasks.CodeBrowserLaneBusy, "This browser is in use by another lane")
	if err == nil {
		a.Browser.SetFence(browser.Fence{Ledger: a.LedgerID, Lane: a.Lane, Token: token})
	}
	return err
}

// Take takes a lease, or explains who has it.
func (a *Access) Take(ctx context.Context, key string, code tasks.Code, busy string) (int64, error) {
	token, err := a.Leases.Take(ctx, key, a.floor)
	if held, ok := errors.AsType[*lease.HeldError](err); ok {
		return 0, &browser.Trouble{Code: code, Message: fmt.Sprintf("%s, served by %s.", busy, held.By)}
	}
	return token, err
}

// outrank answers a fence higher than ours. Either we have been replaced, or we still hold every lease and
// that fence comes from a history that Redis has lost.
func (a *Access) outrank(ctx context.Context, token int64) error {
	if err := a.Leases.Renew(ctx); err != nil {
		return err
	}
	a.floor = token
	a.Leases.Release(ctx, keys.BrowserLease(a.Browser.ID()))
	return fmt.Errorf("%w: it carried a fence from before Redis was restored", browser.ErrChanged)
}

// LeaseConversation takes the lease on a conversation, or with no id the browser's bootstrap lease.
func (a *Access) LeaseConversation(ctx context.Context, id string) error {
	key := keys.ConversationLease(id)
	if id == "" {
		key = keys.BootstrapLease(a.Browser.ID())
	}
	if _, err := a.Take(ctx, key, tasks.CodeConversationBusy, "This conversation is in use by another lane"); err != nil {
		return err
	}
	a.ReleaseConversations(ctx, key)
	return nil
}

// ReleaseConversations gives up every conversation and bootstrap lease but one; with none, an incident's too.
func (a *Access) ReleaseConversations(ctx context.Context, except string) {
	for key := range a.Leases.Held() {
		if key != except && (strings.HasPrefix(key, keys.ConversationLease("")) || strings.HasPrefix(key, keys.BootstrapLease("")) ||
			except == "" && strings.HasPrefix(key, keys.IncidentLease(""))) {
			a.Leases.Release(ctx, key)
		}
	}
}

// Package inspect is what cbq's own front ends read of the ledger beyond the public client: searches, surveys and a
// batch's progress. Nothing here changes a job or a lane, so each such change is a method of that client.
package inspect

import (
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/callers"
)

// View reads a ledger. Front ends get it from enqueue.Client.View.
type View struct {
	*ledger.Ledger
	callers.Store
}

// Of returns the view of a ledger.
func Of(l *ledger.Ledger) View { return View{l, callers.Of(l)} }

// What a View takes and gives.
//
//nolint:revive // each is documented in the ledger
type (
	Batch        = ledger.Batch
	Conversation = ledger.Conversation
	Entry        = ledger.Entry
	Filter       = ledger.Filter
	Lane         = ledger.Lane
	Piece        = ledger.Piece
	Reading      = ledger.Reading
	Record       = ledger.Record
	Row          = ledger.Row
	Target       = ledger.Target
	Wait         = ledger.Wait
)

// OutOfOrderNote explains a job whose OutOfOrder is set.
const OutOfOrderNote = ledger.OutOfOrderNote

// PoolLane is the lane of a job that waits in a pool.
var PoolLane = ledger.PoolLane

// The conditions that a front end can put on a change, and the refusal for IfLatest.
var (
	IfUnchanged = ledger.IfUnchanged
	IfLatest    = admit.IfLatest
	ErrMovedOn  = admit.ErrMovedOn
)

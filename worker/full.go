package worker

import (
	"context"
	"time"

	"cbq/internal/redisconn"
)

// longestFullRest is the most that a lane lets pass between two tries of a full Redis.
const longestFullRest = 5 * time.Second

// awaitRoom waits until a full Redis takes writes. Leases are renewed meanwhile, which needs no memory, and the
// tab keeps what it has heard of an answer.
func (l *lane) awaitRoom(ctx context.Context) {
	// A Redis at the brink has room for a try and none for a step, so it is one spell until a while has passed.
	if time.Since(l.fullAt) > 2*longestFullRest {
		l.fullRest = heldRest
		l.Log.Warn(redisconn.Full.Cause, "cure", redisconn.Full.Cure)
	}
	for full := true; full && ctx.Err() == nil; full = l.Ledger.Full(ctx) {
		l.fullRest = min(2*l.fullRest, longestFullRest)
		rest(ctx, l.fullRest)
	}
	l.fullAt = time.Now()
}

package ledger

import (
	"context"
	"encoding/json"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
)

// Watch returns a channel that receives whenever one of the lanes may have changed, until ctx ends. That
// includes each time the subscription is made or made again, so a reader that looks after every receipt
// misses nothing.
func (l *Ledger) Watch(ctx context.Context, lanes ...string) <-chan struct{} {
	channels := make([]string, len(lanes))
	for i, lane := range lanes {
		channels[i] = keys.LaneChanged(lane)
	}
	changed := make(chan struct{}, 1)
	go l.subscribe(ctx, channels, func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	return changed
}

func (l *Ledger) subscribe(ctx context.Context, channels []string, receive func(any)) {
	sub := l.rdb.Subscribe(ctx, channels...)
	context.AfterFunc(ctx, func() { _ = sub.Close() })
	for message := range sub.ChannelWithSubscriptions() {
		receive(message)
	}
}

// Piece is a change to an answer that is being written: its first Keep bytes stay, and Text follows them.
type Piece struct {
	Keep int    `json:"keep"`
	Text string `json:"text"`
}

// Broadcast sends a piece to whoever listens, and returns how many did. Pieces are not stored.
func (l *Ledger) Broadcast(ctx context.Context, jobID string, piece Piece) int64 {
	master, err := l.master(ctx) // a server counts only its own listeners
	if err != nil {
		return 0
	}
	return master.Publish(ctx, keys.Live(jobID), encode(piece)).Val()
}

// Listen hands a job's pieces to receive until ctx ends.
func (l *Ledger) Listen(ctx context.Context, jobID string, receive func(Piece)) {
	l.subscribe(ctx, []string{keys.Live(jobID)}, func(received any) {
		var piece Piece
		if message, ok := received.(*redis.Message); ok && json.Unmarshal([]byte(message.Payload), &piece) == nil {
			receive(piece)
		}
	})
}

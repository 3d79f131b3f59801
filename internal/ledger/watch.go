package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
)

// Watch returns a channel that receives whenever one of the lanes may have changed, until ctx ends. That
// includes each time the subscription is made or made again, so a reader that looks after every receipt
// misses nothing.
func (l *Ledger) Watch(ctx context.Context, lanes ...string) <-chan struct{} {
	return l.watch(ctx, (*redis.PubSub).Subscribe, lanes, func(string) bool { return true })
}

// WatchAll is Watch for every lane, even one that does not exist yet.
func (l *Ledger) WatchAll(ctx context.Context) <-chan struct{} {
	return l.watch(ctx, (*redis.PubSub).PSubscribe, []string{"*"}, func(string) bool { return true })
}

// WatchFor is Watch without the steps that only take a round further, unless it is this job's. A lane's worker
// names none, since it takes those steps itself.
func (l *Ledger) WatchFor(ctx context.Context, jobID string, lanes ...string) <-chan struct{} {
	return l.watch(ctx, (*redis.PubSub).Subscribe, lanes, func(progress string) bool { return progress == "" || progress == jobID })
}

type subscriber = func(*redis.PubSub, context.Context, ...string) error

func (l *Ledger) watch(ctx context.Context, how subscriber, lanes []string, matters func(progress string) bool) <-chan struct{} {
	channels := make([]string, len(lanes))
	for i, lane := range lanes {
		channels[i] = keys.LaneChanged(lane)
	}
	changed := make(chan struct{}, 1)
	go l.subscribe(ctx, how, channels, func(payload string) {
		if matters(payload) {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	return changed
}

// pingInterval is how often a silent subscription is tried, to find a connection that has died without a word.
const pingInterval = 10 * time.Second

// subscribe hands on each message, and an empty one whenever the subscription is made.
func (l *Ledger) subscribe(ctx context.Context, how subscriber, channels []string, receive func(string)) {
	sub := l.Redis.Subscribe(ctx)
	_ = how(sub, ctx, channels...) // it is tried again for as long as the channel is read
	context.AfterFunc(ctx, func() { _ = sub.Close() })
	for received := range sub.ChannelWithSubscriptions(redis.WithChannelHealthCheckInterval(pingInterval)) {
		message, _ := received.(*redis.Message)
		receive(cmp.Or(message, &redis.Message{}).Payload)
	}
}

// Piece is a change to an answer that is being written: its first Keep bytes stay, and Text follows them.
type Piece struct {
	Keep int    `json:"keep"`
	Text string `json:"text"`
}

// Broadcast sends a piece to whoever listens, and returns how many did. Pieces are not stored.
func (l *Ledger) Broadcast(ctx context.Context, jobID string, piece Piece) int64 {
	master, err := l.Server(ctx) // a server counts only its own listeners
	if err != nil {
		return 0
	}
	return master.Publish(ctx, keys.Live(jobID), packed.JSON(piece)).Val()
}

// Listen hands a job's pieces to receive until ctx ends.
func (l *Ledger) Listen(ctx context.Context, jobID string, receive func(Piece)) {
	l.subscribe(ctx, (*redis.PubSub).Subscribe, []string{keys.Live(jobID)}, func(payload string) {
		var piece Piece
		if json.Unmarshal([]byte(payload), &piece) == nil {
			receive(piece)
		}
	})
}

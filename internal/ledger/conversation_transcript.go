package ledger

import (
	"context"
	"iter"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/internal/redisconn"
)

// Reading is a conversation and the end of its transcript at one instant.
type Reading struct {
	Conversation
	Entries []Entry
}

// Read reads a conversation with its turns from the one with this index.
func (l *Ledger) Read(ctx context.Context, key string, from int) (*Reading, error) {
	reading, err := read(ctx, l.Redis.TxPipeline(), key, from)
	if redisconn.IsFull(err) { // it refuses a transaction, and nobody can write between the reads
		return read(ctx, l.Redis.Pipeline(), key, from)
	}
	return reading, err
}

func read(ctx context.Context, pipe redis.Pipeliner, key string, from int) (*Reading, error) {
	doc, entries := pipe.Get(ctx, keys.Conversation(key)), pipe.LRange(ctx, keys.Transcript(key), int64(from), -1)
	_, err := pipe.Exec(ctx)
	if redisconn.IsFull(doc.Err()) {
		return nil, doc.Err()
	}
	if doc.Err() == redis.Nil { //nolint:errorlint // go-redis returns it bare
		return nil, noSuchKey(key)
	}
	reading := &Reading{}
	if reading.Entries, err = packed.List[Entry](entries.Val(), err); err != nil {
		return nil, err
	}
	return reading, packed.Decode(doc.Val(), &reading.Conversation)
}

// Readings lists every conversation with its whole transcript, oldest first.
func (l *Ledger) Readings(ctx context.Context) iter.Seq2[*Reading, error] {
	return each(ctx, l.Pages(ctx, []string{keys.Conversations}, 0, false, PageSize), TextPage, l.ReadingsWith)
}

// ReadingsWith reads the conversations with these keys, each with its whole transcript.
func (l *Ledger) ReadingsWith(ctx context.Context, names []string) ([]*Reading, error) {
	found, err := l.ConversationsWith(ctx, names)
	if err != nil {
		return nil, err
	}
	stored, err := step.ReadEach(ctx, l.Redis, found, func(pipe redis.Pipeliner, c *Conversation) *redis.StringSliceCmd {
		return pipe.LRange(ctx, keys.Transcript(c.Key), 0, -1)
	})
	readings := make([]*Reading, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		readings[i] = &Reading{Conversation: *found[i]}
		readings[i].Entries, err = packed.List[Entry](stored[i], nil)
	}
	return readings, err
}

// Replaced reads the entries that have left a transcript because the page no longer had them, oldest first.
func (l *Ledger) Replaced(ctx context.Context, key string) ([]Entry, error) {
	t := l.Begin(ctx)
	return append([]Entry{}, *t.Replaced.Edit(t, key)...), t.Unread
}

// Transcript reads a conversation's turns, from the one with this index to the last.
func (l *Ledger) Transcript(ctx context.Context, key string, from int) ([]Entry, error) {
	return packed.List[Entry](l.Redis.LRange(ctx, keys.Transcript(key), int64(from), -1).Result())
}

package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

// replacedField, of a conversation's hash, holds the entries that have left its transcript.
const replacedField = "replaced"

// Reading is a conversation and the end of its transcript at one instant.
type Reading struct {
	Conversation
	Entries []Entry
}

// Read reads a conversation with its turns from the one with this index.
func (l *Ledger) Read(ctx context.Context, key string, from int) (*Reading, error) {
	reading, err := read(ctx, l.rdb.TxPipeline(), key, from)
	if redisconn.IsFull(err) { // it refuses a transaction, and nobody can write between the reads
		return read(ctx, l.rdb.Pipeline(), key, from)
	}
	return reading, err
}

func read(ctx context.Context, pipe redis.Pipeliner, key string, from int) (*Reading, error) {
	doc, entries := pipe.HGet(ctx, keys.Conversation(key), "doc"), pipe.LRange(ctx, keys.Transcript(key), int64(from), -1)
	_, err := pipe.Exec(ctx)
	if redisconn.IsFull(doc.Err()) {
		return nil, doc.Err()
	}
	if doc.Err() == redis.Nil { //nolint:errorlint // go-redis returns it bare
		return nil, notFound("the ledger has no conversation %q", key)
	}
	reading := &Reading{Entries: make([]Entry, len(entries.Val()))}
	if err == nil {
		err = json.Unmarshal([]byte(doc.Val()), &reading.Conversation)
	}
	for i := 0; i < len(reading.Entries) && err == nil; i++ {
		err = json.Unmarshal([]byte(entries.Val()[i]), &reading.Entries[i])
	}
	if err != nil {
		return nil, fmt.Errorf("read a transcript: %w", err)
	}
	return reading, nil
}

// Readings lists every conversation with its whole transcript, oldest first.
func (l *Ledger) Readings(ctx context.Context) iter.Seq2[*Reading, error] {
	return func(yield func(*Reading, error) bool) {
		for page, err := range l.pages(ctx, []string{keys.Conversations}, 0, false, pageSize) {
			if err != nil {
				yield(nil, err)
				return
			}
			for some := range slices.Chunk(page, searchBatch) {
				readings, err := l.readings(ctx, some)
				if err != nil {
					yield(nil, fmt.Errorf("read transcripts: %w", err))
					return
				}
				for _, reading := range readings {
					if !yield(reading, nil) {
						return
					}
				}
			}
		}
	}
}

func (l *Ledger) readings(ctx context.Context, names []string) ([]*Reading, error) {
	found, err := l.conversations(ctx, names)
	if err != nil {
		return nil, err
	}
	pipe := l.rdb.Pipeline()
	reads, readings := make([]*redis.StringSliceCmd, len(found)), make([]*Reading, len(found))
	for i, c := range found {
		reads[i] = pipe.LRange(ctx, keys.Transcript(c.Key), 0, -1)
	}
	_, err = pipe.Exec(ctx)
	for i := 0; i < len(found) && err == nil; i++ {
		readings[i] = &Reading{Conversation: *found[i]}
		err = json.Unmarshal([]byte("["+strings.Join(reads[i].Val(), ",")+"]"), &readings[i].Entries)
	}
	return readings, err
}

// Replaced reads the entries that have left a transcript because the page no longer had them, oldest first.
func (l *Ledger) Replaced(ctx context.Context, key string) (entries []Entry, err error) {
	err = l.step(ctx, "read", func(t *tx) error {
		entries, err = t.replaced(key)
		return err
	})
	return entries, err
}

func (t *tx) replaced(key string) (entries []Entry, err error) {
	stored, err := t.field(keys.Conversation(key), replacedField)
	if err != nil {
		return nil, err
	}
	return entries, json.Unmarshal([]byte(cmp.Or(stored, "[]")), &entries)
}

func (t *tx) keepReplaced(c *Conversation, entries ...Entry) error {
	entries, err := t.withoutForgotten(c, entries)
	if entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Forgotten }); len(entries) == 0 {
		return err
	}
	earlier, err := t.replaced(c.Key)
	if err == nil {
		c.Replaced += len(entries)
		t.setField(keys.Conversation(c.Key), replacedField, encode(append(earlier, entries...)))
	}
	return err
}

// Sync is what a reading of the page makes of a transcript.
type Sync struct {
	Was        *Reading // the whole transcript that it was compared with
	Entries    []Entry  // the whole new one
	Replaced   []Entry  // the entries that it leaves out
	Title, URL string
}

// Sync rewrites a transcript from its first entry that differs. r is the job that read the page.
func (l *Ledger) Sync(ctx context.Context, r *Record, s Sync) error {
	return l.onJob(ctx, "sync", r, func(t *tx, job *Record) error {
		c, err := t.conversation(s.Was.Key)
		if err != nil {
			return err
		}
		if c.Turns != s.Was.Turns || c.Revision != s.Was.Revision {
			return refuse("the transcript of conversation %s changed while the page was read", c.ID)
		}
		if s.Entries, err = t.withoutForgotten(c, s.Entries); err != nil {
			return err
		}
		if slices.ContainsFunc(s.Entries, func(e Entry) bool { return e.Forgotten }) {
			s.Title = "" // the app makes it from the text
		}
		same := 0
		for same < min(len(s.Entries), len(s.Was.Entries)) && s.Entries[same] == s.Was.Entries[same] {
			same++
		}
		if same < c.Turns {
			t.write("LTRIM", keys.Transcript(c.Key), "0", strconv.Itoa(same-c.Turns-1))
			c.Turns, c.Last, c.LastAnswer = same, Turn{}, ""
			c.Revision++
			if same > 0 {
				c.Last, c.LastAnswer = s.Entries[same-1].Turn, s.Entries[same-1].AnswerID
			}
		}
		t.transcribe(c, s.Entries[same:]...)
		c.Title, c.URL, c.SyncedAt = s.Title, cmp.Or(c.URL, s.URL), t.now
		t.journal(job, "transcript_synced", fmt.Sprintf("%d turns, %d replaced.", c.Turns, len(s.Replaced)))
		return t.keepReplaced(c, s.Replaced...)
	})
}

// SyncedDuring reports whether the transcript was read from the page after a round began, and so may have
// the round's turn already.
func (c *Conversation) SyncedDuring(round *tasks.Round) bool {
	return c.SyncedAt.After(round.StartedAt)
}

// transcribeRound enters a round's own turn, in the place of any copy of it that a sync has made.
func (t *tx) transcribeRound(c *Conversation, round *tasks.Round, entry Entry) error {
	var entries []Entry
	if c.SyncedDuring(round) {
		var err error
		if entries, err = t.l.Transcript(t.ctx, c.Key, 0); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(entries, func(e Entry) bool {
		return e.Turn == entry.Turn || e.Turn.MessageID != "" && e.Turn.MessageID == entry.Turn.MessageID
	})
	if at < 0 {
		t.transcribe(c, entry)
		return nil
	}
	entry.Gap = entries[at].Gap
	t.write("LSET", keys.Transcript(c.Key), strconv.Itoa(at), encode(entry))
	if c.Revision++; at == c.Turns-1 {
		c.LastAnswer = entry.AnswerID
	}
	if entries[at].Partial || entries[at].AnswerID == entry.AnswerID {
		return nil
	}
	return t.keepReplaced(c, entries[at])
}

package ledger

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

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
	return each(ctx, l.pages(ctx, []string{keys.Conversations}, 0, false, pageSize), textPage, l.readings)
}

func (l *Ledger) readings(ctx context.Context, names []string) ([]*Reading, error) {
	found, err := l.conversations(ctx, names)
	if err != nil {
		return nil, err
	}
	stored, err := step.ReadEach(ctx, l.rdb, found, func(pipe redis.Pipeliner, c *Conversation) *redis.StringSliceCmd {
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
	t := l.begin(ctx)
	return append([]Entry{}, *t.replaced.edit(t, key)...), t.unread
}

func (t *tx) keepReplaced(c *Conversation, entries ...Entry) error {
	entries, err := t.withoutForgotten(c, entries)
	if entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Forgotten }); len(entries) == 0 {
		return err
	}
	earlier := t.replaced.edit(t, c.Key)
	*earlier, c.Replaced = append(*earlier, entries...), c.Replaced+len(entries)
	return nil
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
			t.Write("LTRIM", keys.Transcript(c.Key), "0", strconv.Itoa(same-c.Turns-1))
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
	t.Write("LSET", keys.Transcript(c.Key), strconv.Itoa(at), packed.Encode(entry))
	if c.Revision++; at == c.Turns-1 {
		c.LastAnswer = entry.AnswerID
	}
	if entries[at].Partial || entries[at].AnswerID == entry.AnswerID {
		return nil
	}
	return t.keepReplaced(c, entries[at])
}

// RecordedAnswer returns the answer that a job got to a conversation's last turn, if that is the turn given and
// the answer is among these messages. Whatever keeps it from telling, the proof is empty.
func (l *Ledger) RecordedAnswer(ctx context.Context, conversationID string, turn Turn, answerIDs []string) (string, tasks.Proof) {
	c, err := l.FindConversation(ctx, Target{Name: conversationID, ID: conversationID})
	if err != nil || c.Turns == 0 {
		return "", ""
	}
	last, err := l.Transcript(ctx, c.Key, -1)
	if err != nil || len(last) == 0 {
		return "", ""
	}
	entry := last[0]
	if entry.JobID == "" || entry.Partial || entry.Turn.MessageID != turn.MessageID || !slices.Contains(answerIDs, entry.AnswerID) {
		return "", ""
	}
	job, err := l.Peek(ctx, entry.JobID)
	if err != nil {
		return "", ""
	}
	return entry.Answer, job.Proof
}

// Transcript reads a conversation's turns, from the one with this index to the last.
func (l *Ledger) Transcript(ctx context.Context, key string, from int) ([]Entry, error) {
	return packed.List[Entry](l.rdb.LRange(ctx, keys.Transcript(key), int64(from), -1).Result())
}

func (t *tx) transcribe(c *Conversation, entries ...Entry) {
	for _, entry := range entries {
		t.Write("RPUSH", keys.Transcript(c.Key), packed.Encode(entry))
		c.Turns++
		c.Last, c.LastAnswer = entry.Turn, entry.AnswerID
	}
}

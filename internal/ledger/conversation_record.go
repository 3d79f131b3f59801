package ledger

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// Conversation reads the conversation with this key.
func (l *Ledger) Conversation(ctx context.Context, key string) (*Conversation, error) {
	found, err := l.ConversationsWith(ctx, []string{key})
	if len(found) == 0 || err != nil {
		return nil, cmp.Or(err, noSuchKey(key))
	}
	return found[0], nil
}

func noSuchKey(key string) error { return NotFound("the ledger has no conversation %q", key) }

// Conversation loads a conversation, to be read or changed.
func (t *Tx) Conversation(key string) (*Conversation, error) {
	c, err := t.Conversations.Get(t, key)
	if err != nil || c.Key == "" {
		return nil, cmp.Or(err, noSuchKey(key))
	}
	return c, nil
}

// LoadQueues does the reading of ids for many calls of Unfinished at once.
func (t *Tx) LoadQueues(names []string) error {
	names = unloaded(names, t.Queues)
	queues, err := step.ReadEach(t.Ctx, t.Ledger.Redis, names, func(pipe redis.Pipeliner, key string) *redis.StringSliceCmd {
		return pipe.ZRange(t.Ctx, keys.ConversationJobs(key), 0, -1)
	})
	for i, ids := range queues {
		t.Queues[names[i]] = ids
	}
	return err
}

// Unfinished loads a conversation's unfinished jobs, in order.
func (t *Tx) Unfinished(key string) ([]*Record, error) {
	if err := t.LoadQueues([]string{key}); err != nil {
		return nil, err
	}
	jobs, err := t.LoadJobs(t.Queues[key])
	return slices.DeleteFunc(jobs, (*Record).Over), err
}

// Conversations lists every conversation, oldest first.
func (l *Ledger) Conversations(ctx context.Context) iter.Seq2[*Conversation, error] {
	return each(ctx, l.Pages(ctx, []string{keys.Conversations}, 0, false, PageSize), PageSize, l.ConversationsWith)
}

// ConversationsWith reads the conversations with these keys, leaving out any that are gone.
func (l *Ledger) ConversationsWith(ctx context.Context, names []string) ([]*Conversation, error) {
	stored, err := l.Values(ctx, names, keys.Conversation)
	return decodeAll(stored, err, func(doc string) (c *Conversation, err error) {
		err = packed.Decode(doc, &c)
		return c, err
	})
}

// Conversation is a conversation with all that the ledger keeps about it.
type Conversation struct {
	tasks.Conversation

	Key        string `json:"key"`                   // the ledger's name for it, which it has before it has an id
	Last       Turn   `json:"last,omitzero"`         // the last turn of its transcript
	Base       Turn   `json:"base,omitzero"`         // for a branch, the last turn that it took from its parent; its transcript starts after that
	LastAnswer string `json:"last_answer,omitempty"` // the message id of that turn's answer

	Opening      Turn `json:"opening,omitzero"`        // the first turn of a tab chat, by which it is known until it has a transcript
	WantsArchive bool `json:"wants_archive,omitempty"` // one of its jobs that are done asked for that

	Reached int64 `json:"reached,omitempty"` // the Seq of the latest follow-up that has been sent

	Title    string    `json:"title,omitempty"` // as the latest sync saw it
	SyncedAt time.Time `json:"synced_at,omitzero"`
	Revision int       `json:"revision,omitempty"` // counts the changes to its transcript other than new turns at the end
	Replaced int       `json:"replaced,omitempty"` // counts the entries that have left its transcript
}

// Entry is one prompt and its answer in a transcript.
type Entry struct {
	Turn     Turn   `json:"turn"`
	AnswerID string `json:"answer_id,omitempty"`
	JobID    string `json:"job_id,omitempty"` // empty for a turn that cbq did not send
	Prompt   string `json:"prompt"`
	Answer   string `json:"answer"`
	Partial  bool   `json:"partial,omitempty"` // the page did not show all of it
	Error    string `json:"error,omitempty"`   // what the app showed in place of an answer
	Gap      bool   `json:"gap,omitempty"`     // turns may be missing before it

	Forgotten bool `json:"forgotten,omitempty"` // a person had its text removed
}

// Turn identifies a user's turn on the page. A page may offer neither id.
type Turn struct {
	MessageID string `json:"message_id,omitempty"`
	TurnID    string `json:"turn_id,omitempty"`
	Digest    string `json:"digest,omitempty"` // of its text as the page shows it
}

// NewestConversations reads a part of the list of conversations, newest first, and says how many there are.
func (l *Ledger) NewestConversations(ctx context.Context, offset, limit int64) ([]*Conversation, int64, error) {
	pipe := l.Redis.Pipeline()
	names, total := pipe.ZRevRange(ctx, keys.Conversations, offset, offset+limit-1), pipe.ZCard(ctx, keys.Conversations)
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, 0, fmt.Errorf("list conversations: %w", err)
	}
	conversations, err := l.ConversationsWith(ctx, names.Val())
	return conversations, total.Val(), err
}

// HasUnfinished reports whether any job of the conversation with this key is not over.
func (l *Ledger) HasUnfinished(ctx context.Context, key string) (bool, error) {
	n, err := l.Redis.Exists(ctx, keys.ConversationJobs(key)).Result()
	if err != nil {
		return false, fmt.Errorf("read a conversation's jobs: %w", err)
	}
	return n > 0, nil
}

// SyncedDuring reports whether the transcript was read from the page after a round began, and so may have
// the round's turn already.
func (c *Conversation) SyncedDuring(round *tasks.Round) bool {
	return c.SyncedAt.After(round.StartedAt)
}

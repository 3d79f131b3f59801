package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/tasks"
)

// removeJob deletes a job that is over. Its key stays, hashed, so that the same request is not sent again.
// The deletions come first, because a Redis that is full accepts only a step that starts with one.
func (t *tx) removeJob(job *Record) error {
	t.write("DEL", keys.Job(job.ID))
	t.write("DEL", keys.JobJournal(job.ID))
	place := placeOf(job)
	for _, set := range place.sets {
		t.write("ZREM", set, job.ID)
	}
	for _, blob := range place.blobs {
		t.write("SREM", keys.BlobOwners(blob), job.ID)
		t.dropBlob(blob)
	}
	t.changedLanes[job.Lane] = true
	return errors.Join(t.hashKey(job), t.emptyRow(job))
}

// errInUse means that a conversation has a job that is not over.
var errInUse = errors.New("a job has just been added to the conversation")

// removeConversation deletes a conversation, with its alias, title and transcript.
func (t *tx) removeConversation(c *Conversation) error {
	if waiting, err := t.l.rdb.Exists(t.ctx, keys.ConversationJobs(c.Key)).Result(); waiting > 0 || err != nil {
		return cmp.Or(err, errInUse)
	}
	controls, err := t.l.controls(t.ctx, c.Lane)
	if err != nil || slices.ContainsFunc(controls, func(r *Record) bool { return r.ConversationKey == c.Key }) {
		return cmp.Or(err, errInUse)
	}
	if len(controls) == 0 {
		t.guards = t.operation(t.guards, "ABSENT", keys.LaneControl(c.Lane))
	}
	t.guards = t.operation(t.guards, "ABSENT", keys.ConversationJobs(c.Key))
	t.write("DEL", keys.Conversation(c.Key))
	t.write("DEL", keys.Transcript(c.Key))
	t.write("ZREM", keys.Conversations, c.Key)
	for index, name := range map[string]string{keys.Aliases: c.Alias, keys.ConversationIDs: c.ID} {
		owner, err := t.field(index, name)
		if err != nil {
			return err
		}
		if owner == c.Key {
			t.write("HDEL", index, name)
		}
	}
	// Its id stays known, so that no new chat is ever taken to be this one.
	return t.addMarks(c.ID)
}

// controls reads a lane's unfinished control jobs.
func (l *Ledger) controls(ctx context.Context, lane string) ([]*Record, error) {
	ids, err := l.rdb.ZRange(ctx, keys.LaneControl(lane), 0, -1).Result()
	if err != nil {
		return nil, fmt.Errorf("read a lane: %w", err)
	}
	return l.records(ctx, ids)
}

// Erasure tells transcript folders, on whichever machine, which of their files hold text that the ledger has let go.
type Erasure struct {
	Cursor       string    `json:"-"`
	At           time.Time `json:"at"`
	Conversation string    `json:"conversation,omitempty"` // the app's id
	Whole        bool      `json:"whole,omitempty"`
	Jobs         []string  `json:"jobs,omitempty"`
	Messages     []string  `json:"messages,omitempty"` // the app's ids of the prompts
	Incidents    []string  `json:"incidents,omitempty"`
}

func (e *Erasure) include(job *Record) {
	e.Jobs = append(e.Jobs, job.ID)
	if job.Incident != nil {
		e.Incidents = append(e.Incidents, job.Incident.ID)
	}
	for i, round := range job.Rounds {
		if round.Code == tasks.CodeAppError { // the job may have had an incident for each
			e.Incidents = append(e.Incidents, fmt.Sprint(job.ID, "-", i+1))
		}
	}
}

func (t *tx) announce(e Erasure) {
	if e.At = t.now; e.Whole {
		e.Jobs, e.Messages = nil, nil
	}
	if e.Conversation != "" || len(e.Incidents) > 0 {
		t.write("XADD", keys.Erasures, "*", "erasure", encode(e))
	}
}

// Erasures lists those past a cursor, or all if it is empty.
func (l *Ledger) Erasures(ctx context.Context, cursor string) iter.Seq2[Erasure, error] {
	return func(yield func(Erasure, error) bool) {
		for {
			page, err := l.rdb.XRangeN(ctx, keys.Erasures, past(cursor), "+", pageSize).Result()
			if err != nil {
				yield(Erasure{}, fmt.Errorf("read what has been forgotten: %w", err))
				return
			}
			for _, entry := range page {
				e := Erasure{Cursor: entry.ID}
				err := json.Unmarshal([]byte(text(entry.Values["erasure"])), &e)
				if cursor = entry.ID; !yield(e, err) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// past is the start of the range of a stream that follows a cursor.
func past(cursor string) string {
	if cursor == "" {
		return "-"
	}
	return "(" + cursor
}

// hashedKey is the field under which the key of a removed job is kept. No key has a control character.
func hashedKey(key string) string { return "\x01" + digest([]byte(key)) }

// hashed is the use with nothing left that a person wrote. Equal requests give equal results.
func (u keyUse) hashed() keyUse {
	u.Files = slices.Clone(u.Files)
	for i, file := range u.Files {
		u.Files[i] = digest([]byte(file))
	}
	u.Target = Target{New: u.Target.New, Name: digest([]byte(encode(u.Target)))}
	return u
}

func (t *tx) hashKey(job *Record) error {
	if job.Key == "" {
		return nil
	}
	stored, err := t.field(keys.JobKeys, job.Key)
	if stored == "" || err != nil {
		return err
	}
	var use keyUse
	if err := json.Unmarshal([]byte(stored), &use); err != nil {
		return fmt.Errorf("decode a key: %w", err)
	}
	t.write("HDEL", keys.JobKeys, job.Key)
	t.setField(keys.JobKeys, hashedKey(job.Key), encode(use.hashed()))
	return nil
}

// storedUse reads what a key was first used for. If its job has been removed, that is hashed.
func (t *tx) storedUse(key string) (stored string, removed bool, err error) {
	if stored, err = t.field(keys.JobKeys, key); stored != "" || err != nil {
		return stored, false, err
	}
	stored, err = t.field(keys.JobKeys, hashedKey(key))
	return stored, stored != "", err
}

// emptyRow leaves of a job's row only its place in the batch, under the hashed key.
func (t *tx) emptyRow(job *Record) error {
	if job.Batch == "" {
		return nil
	}
	t.write("HDEL", keys.BatchRows(job.Batch), job.Key)
	place, err := t.l.rdb.ZScore(t.ctx, keys.BatchOrder(job.Batch), job.Key).Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	t.write("ZREM", keys.BatchOrder(job.Batch), job.Key)
	t.write("ZADD", keys.BatchOrder(job.Batch), strconv.FormatInt(int64(place), 10), hashedKey(job.Key))
	t.setField(keys.BatchRows(job.Batch), hashedKey(job.Key), encode(Row{Job: job.ID}))
	return err
}

// Name is the ledger's ID, or "" if nothing has been written to it.
func (l *Ledger) Name(ctx context.Context) (string, error) {
	return l.begin(ctx).field(keys.Meta, "id")
}

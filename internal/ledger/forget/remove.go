package forget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/journal"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/transcripts"
	"cbq/tasks"
)

// removeJobs deletes jobs that are over. Their keys stay, hashed, so that the same requests are not sent again.
// The deletions come first, because a Redis that is full accepts only a step that starts with one.
func removeJobs(t *ledger.Tx, jobs []*ledger.Record) error {
	for _, job := range jobs {
		for _, key := range keys.OfJob(job.ID) {
			t.Delete(key)
		}
		place := ledger.PlaceOf(job)
		for _, set := range place.Sets {
			t.Write("ZREM", set, job.ID)
		}
		for _, sha := range place.Blobs {
			blob.Free(t.Step, sha, job.ID)
			blob.Drop(t.Step, sha)
		}
		t.ChangedLanes[job.Lane] = true
	}
	return hashKeys(t, jobs)
}

// hashKeys leaves of the jobs' keys, and of their rows, nothing that a person wrote.
func hashKeys(t *ledger.Tx, jobs []*ledger.Record) error {
	var keyed []*ledger.Record
	var used []string
	for _, job := range jobs {
		if job.Key != "" {
			keyed, used = append(keyed, job), append(used, job.Key)
			t.Write("HDEL", keys.JobKeys, job.Key)
		}
	}
	err := t.ReadFields(keys.JobKeys, used)
	for i := 0; i < len(used) && err == nil; i++ {
		var use *ledger.KeyUse
		if use, err = t.KeyUse(used[i]); use != nil {
			use.StopsChain, use.Answered = keyed[i].StopsChain, use.Opener != "" && keyed[i].Status == tasks.StatusDone
			t.SetField(keys.JobKeys, ledger.HashedKey(used[i]), packed.Encode(use.Hashed()))
		}
	}
	return errors.Join(err, emptyRows(t, slices.DeleteFunc(keyed, func(job *ledger.Record) bool { return job.Batch == "" })))
}

// emptyPrunedRows does the same for a batch's rows whose jobs were pruned in format 1, which kept their keys and ids.
func emptyPrunedRows(ctx context.Context, l *ledger.Ledger, batch string) error {
	rowKeys, err := l.Redis.HKeys(ctx, keys.BatchRows(batch)).Result()
	for page := range slices.Chunk(slices.DeleteFunc(rowKeys, ledger.IsHashedKey), ledger.PageSize) {
		err = cmp.Or(err, l.Step(ctx, "forget", func(t *ledger.Tx) error {
			rows, err := l.RowsWithJobs(ctx, batch, page, l.Records)
			var gone []*ledger.Record
			for i, row := range rows {
				if row.Record == nil && row.Job != "" {
					gone = append(gone, &ledger.Record{Job: tasks.Job{ID: row.Job, Key: page[i], Batch: batch}})
				}
			}
			return cmp.Or(err, hashKeys(t, gone))
		}))
	}
	return err
}

// emptyRows leaves of each job's row only its place in the batch, under the hashed key.
func emptyRows(t *ledger.Tx, jobs []*ledger.Record) error {
	rowKeys, ids := map[string][]string{}, map[string][]string{}
	for _, job := range jobs {
		rowKeys[job.Batch], ids[job.Batch] = append(rowKeys[job.Batch], job.Key), append(ids[job.Batch], job.ID)
	}
	for batch, names := range rowKeys {
		args := []any{"ZMSCORE", keys.BatchOrder(batch)} // the typed command gives 0, which is a place, for none
		for _, name := range names {
			args = append(args, name)
			t.Write("HDEL", keys.BatchRows(batch), name)
			t.Write("ZREM", keys.BatchOrder(batch), name)
		}
		places, err := t.Ledger.Redis.Do(t.Ctx, args...).Slice()
		if err != nil {
			return fmt.Errorf("read a batch: %w", err)
		}
		for i, place := range places {
			if hashed := ledger.HashedKey(names[i]); place != nil {
				t.Write("ZADD", keys.BatchOrder(batch), place, hashed)
				t.Write("HSET", keys.BatchRows(batch), hashed, packed.Encode(ledger.Row{Job: ids[batch][i]}))
			}
		}
	}
	return nil
}

// errInUse means that a conversation has a job that is not over.
var errInUse = errors.New("a job has just been added to the conversation")

// removeConversation deletes a conversation, with its alias, title and transcript.
func removeConversation(t *ledger.Tx, c *ledger.Conversation) error {
	if t.Controls[c.Lane] == nil {
		controls, err := t.Ledger.JobsIn(t.Ctx, keys.LaneControl(c.Lane), 0, -1)
		if err != nil {
			return err
		}
		if t.Controls[c.Lane] = append([]*ledger.Record{}, controls...); len(controls) == 0 {
			t.GuardAbsent(keys.LaneControl(c.Lane))
		}
	}
	err := t.LoadQueues([]string{c.Key})
	if err != nil || len(t.Queues[c.Key]) > 0 || slices.ContainsFunc(t.Controls[c.Lane], func(r *ledger.Record) bool { return r.ConversationKey == c.Key }) {
		return cmp.Or(err, errInUse)
	}
	t.GuardAbsent(keys.ConversationJobs(c.Key))
	for _, key := range ledger.KeysOf([]string{c.Key}, keys.Conversation, keys.Transcript, keys.Replaced) {
		t.Delete(key)
	}
	t.Write("ZREM", keys.Conversations, c.Key)
	for index, name := range map[string]string{keys.Aliases: c.Alias, keys.ConversationIDs: c.ID} {
		owner, err := t.Field(index, name)
		if err != nil {
			return err
		}
		if owner == c.Key {
			t.Write("HDEL", index, name)
		}
	}
	// Its id stays known, so that no new chat is ever taken to be this one.
	return transcripts.AddMarks(t, c.ID)
}

// Erasure tells transcript folders, on whichever machine, which of their files hold text that the ledger has let go.
type Erasure struct {
	Cursor       string    `json:"-"`
	At           time.Time `json:"at"`
	Since        time.Time `json:"since,omitzero"`         // no file that is older has the text
	Conversation string    `json:"conversation,omitempty"` // the app's id
	Whole        bool      `json:"whole,omitempty"`
	Jobs         []string  `json:"jobs,omitempty"`
	Messages     []string  `json:"messages,omitempty"` // the app's ids of the prompts
	Incidents    []string  `json:"incidents,omitempty"`
}

func (e *Erasure) include(job *ledger.Record) {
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

func announce(t *ledger.Tx, e Erasure) {
	if e.At = t.Now; e.Whole {
		e.Jobs, e.Messages, e.Since = nil, nil, time.Time{}
	}
	if e.Conversation != "" || len(e.Incidents) > 0 {
		t.Write("ENTRIES", keys.Erasures, "erasure", packed.JSON(e))
	}
}

// Erasures lists those past a cursor, or all if it is empty.
func Erasures(ctx context.Context, l *ledger.Ledger, cursor string) iter.Seq2[Erasure, error] {
	return journal.Stream(ctx, l.Redis, keys.Erasures, "erasure", cmp.Or(cursor, "0"), false, func(e *Erasure, at string) { e.Cursor = at })
}

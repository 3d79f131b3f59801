package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/journal"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// removeJobs deletes jobs that are over. Their keys stay, hashed, so that the same requests are not sent again.
// The deletions come first, because a Redis that is full accepts only a step that starts with one.
func (t *tx) removeJobs(jobs []*Record) error {
	var keyed []*Record
	var used []string
	for _, job := range jobs {
		t.Write("DEL", keys.Job(job.ID))
		t.Write("DEL", keys.JobJournal(job.ID))
		place := placeOf(job)
		for _, set := range place.sets {
			t.Write("ZREM", set, job.ID)
		}
		for _, sha := range place.blobs {
			blob.Free(t.Step, sha, job.ID)
			blob.Drop(t.Step, sha)
		}
		if job.Key != "" {
			keyed, used = append(keyed, job), append(used, job.Key)
			t.Write("HDEL", keys.JobKeys, job.Key)
		}
		t.changedLanes[job.Lane] = true
	}
	err := t.ReadFields(keys.JobKeys, used)
	for i := 0; i < len(used) && err == nil; i++ {
		var use *keyUse
		if use, err = t.keyUse(used[i]); use != nil {
			t.SetField(keys.JobKeys, hashedKey(used[i]), packed.Encode(use.hashed()))
		}
	}
	return errors.Join(err, t.emptyRows(slices.DeleteFunc(keyed, func(job *Record) bool { return job.Batch == "" })))
}

// emptyRows leaves of each job's row only its place in the batch, under the hashed key.
func (t *tx) emptyRows(jobs []*Record) error {
	places, err := step.ReadEach(t.ctx, t.l.rdb, jobs, func(pipe redis.Pipeliner, job *Record) *redis.Cmd {
		t.Write("HDEL", keys.BatchRows(job.Batch), job.Key)
		t.Write("ZREM", keys.BatchOrder(job.Batch), job.Key)
		return pipe.Do(t.ctx, "ZMSCORE", keys.BatchOrder(job.Batch), job.Key) // unlike ZSCORE's, its nil is no error
	})
	for i, reply := range places {
		if place, _ := reply.([]any); len(place) == 1 && place[0] != nil {
			job, hashed := jobs[i], hashedKey(jobs[i].Key)
			t.Write("ZADD", keys.BatchOrder(job.Batch), place[0], hashed)
			t.Write("HSET", keys.BatchRows(job.Batch), hashed, packed.Encode(Row{Job: job.ID}))
		}
	}
	return err
}

// errInUse means that a conversation has a job that is not over.
var errInUse = errors.New("a job has just been added to the conversation")

// removeConversation deletes a conversation, with its alias, title and transcript.
func (t *tx) removeConversation(c *Conversation) error {
	if t.controls[c.Lane] == nil {
		controls, err := t.l.listed(t.ctx, keys.LaneControl(c.Lane), 0, -1)
		if err != nil {
			return err
		}
		if t.controls[c.Lane] = append([]*Record{}, controls...); len(controls) == 0 {
			t.GuardAbsent(keys.LaneControl(c.Lane))
		}
	}
	err := t.loadQueues([]string{c.Key})
	if err != nil || len(t.queues[c.Key]) > 0 || slices.ContainsFunc(t.controls[c.Lane], func(r *Record) bool { return r.ConversationKey == c.Key }) {
		return cmp.Or(err, errInUse)
	}
	t.GuardAbsent(keys.ConversationJobs(c.Key))
	t.Write("DEL", keys.Conversation(c.Key))
	t.Write("DEL", keys.Transcript(c.Key))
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
	return t.addMarks(c.ID)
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
		t.Write("XADD", keys.Erasures, "*", "erasure", packed.JSON(e))
	}
}

// Erasures lists those past a cursor, or all if it is empty.
func (l *Ledger) Erasures(ctx context.Context, cursor string) iter.Seq2[Erasure, error] {
	return journal.Stream(ctx, l.rdb, keys.Erasures, "erasure", cmp.Or(cursor, "0"), false, func(e *Erasure, at string) { e.Cursor = at })
}

package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/tasks"
)

// controlMemory is how long a finished control job can still be read.
const controlMemory = 24 * time.Hour

// place is all about a job that other keys depend on.
type place struct {
	sets      []string // the sorted sets that list it
	blobs     []string
	claim     string
	delayedOn string // the lane on which it waits to be due
}

type loadedJob struct {
	*Record
	doc   string // as read; empty for a new job
	place place
}

type loadedConversation struct {
	*Conversation
	doc string
}

type loadedLane struct {
	Lane
	doc string
}

// job loads a job without its long texts.
func (t *tx) job(id string) (*Record, error) {
	if loaded := t.jobByID[id]; loaded != nil {
		return loaded.Record, nil
	}
	r, _, err := t.l.record(t.ctx, id)
	if err != nil {
		return nil, err
	}
	t.guard(keys.Job(id), "rev", r.rev)
	t.trackJob(&loadedJob{r, r.doc(), placeOf(r)})
	return r, nil
}

// loadJobs does the reading for many calls of job at once, and returns the jobs that exist.
func (t *tx) loadJobs(ids []string) (jobs []*Record, err error) {
	read, err := t.l.records(t.ctx, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return t.jobByID[id] != nil }))
	for _, r := range read {
		if t.jobByID[r.ID] == nil {
			t.guard(keys.Job(r.ID), "rev", r.rev)
			t.trackJob(&loadedJob{r, r.doc(), placeOf(r)})
		}
	}
	for _, id := range ids {
		if loaded := t.jobByID[id]; loaded != nil {
			jobs = append(jobs, loaded.Record)
		}
	}
	return jobs, err
}

func noSuchJob(id string) error { return notFound("no job has the id %q; cbq jobs lists them", id) }

func (t *tx) trackJob(loaded *loadedJob) {
	t.jobs = append(t.jobs, loaded)
	t.jobByID[loaded.ID] = loaded
}

func (t *tx) conversation(key string) (*Conversation, error) {
	if loaded := t.convByKey[key]; loaded != nil {
		return loaded.Conversation, nil
	}
	c := &Conversation{}
	if err := t.load(keys.Conversation(key), c); err != nil {
		return nil, err
	}
	if c.Key == "" {
		return nil, notFound("the ledger has no conversation %q", key)
	}
	t.trackConversation(&loadedConversation{c, encode(c)})
	return c, nil
}

// loadConversations does the reading for many calls of conversation at once.
func (t *tx) loadConversations(names []string) error {
	pipe := t.l.rdb.Pipeline()
	reads := map[string]*redis.SliceCmd{}
	for _, key := range names {
		if t.convByKey[key] == nil {
			reads[key] = pipe.HMGet(t.ctx, keys.Conversation(key), "rev", "doc")
		}
	}
	if _, err := pipe.Exec(t.ctx); err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	for key, read := range reads {
		if values, c := read.Val(), new(Conversation); values[1] != nil {
			if err := json.Unmarshal([]byte(text(values[1])), c); err != nil {
				return err
			}
			t.guard(keys.Conversation(key), "rev", text(values[0]))
			t.trackConversation(&loadedConversation{c, encode(c)})
		}
	}
	return nil
}

func (t *tx) trackConversation(loaded *loadedConversation) {
	t.conversations = append(t.conversations, loaded)
	t.convByKey[loaded.Key] = loaded
}

func (t *tx) lane(name string) (*Lane, error) {
	if t.lanes[name] == nil {
		loaded := &loadedLane{}
		if err := t.load(keys.Lane(name), &loaded.Lane); err != nil {
			return nil, err
		}
		loaded.doc = encode(loaded.Lane)
		t.lanes[name] = loaded
	}
	return &t.lanes[name].Lane, nil
}

// load reads a hash of rev and doc into v, and guards its revision. An absent hash leaves v alone.
func (t *tx) load(key string, v any) error {
	values, err := t.l.rdb.HMGet(t.ctx, key, "rev", "doc").Result()
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	t.guard(key, "rev", text(values[0]))
	if values[1] == nil {
		return nil
	}
	return json.Unmarshal([]byte(text(values[1])), v)
}

// store gives the hash a random revision, which cannot come round again after a backup is restored.
func (t *tx) store(key, doc string, more ...any) {
	t.write("HSET", key, append([]any{"rev", NewID(), "doc", doc}, more...)...)
}

func (t *tx) save() error {
	for _, job := range t.jobs {
		if err := t.saveJob(job); err != nil {
			return err
		}
	}
	t.saveBatches()
	for _, c := range t.conversations {
		if c.doc != "" && encode(c.Conversation) == c.doc {
			continue
		}
		if !t.migrating {
			c.UpdatedAt = t.now
		}
		t.store(keys.Conversation(c.Key), encode(c.Conversation))
		if c.doc == "" {
			t.newcomers[keys.Conversations] = append(t.newcomers[keys.Conversations], t.draw(), c.Key)
		}
	}
	for cmd, gathered := range map[string]map[string][]any{"ZADD": t.newcomers, "HSET": t.setFields} {
		for key, args := range gathered {
			for some := range slices.Chunk(args, 2000) { // Lua unpacks at most 8,000
				t.write(cmd, key, some...)
			}
		}
	}
	for name, lane := range t.lanes {
		if doc := encode(lane.Lane); doc != lane.doc {
			t.store(keys.Lane(name), doc)
			t.changedLanes[name] = true
		}
	}
	for name := range t.changedLanes {
		t.write("SADD", keys.Lanes, name)
		t.write("PUBLISH", keys.LaneChanged(name), "")
	}
	return nil
}

func (t *tx) saveJob(job *loadedJob) error {
	if job.describeIncident(); job.doc != "" && job.Record.doc() == job.doc {
		return nil
	}
	if job.Status.Ended() && job.OpenRound() != nil {
		return fmt.Errorf("job %s would end with an unsettled round", job.ID)
	}
	if !t.migrating {
		job.UpdatedAt = t.now
	}
	t.changedLanes[job.Lane] = true

	was, now := job.place, placeOf(job.Record)
	if set := keys.BatchStatus(job.Batch, string(job.Status)); job.Batch != "" && slices.Contains(was.sets, set) != slices.Contains(now.sets, set) {
		t.changedBatches[job.Batch] = true
	}
	if job.doc == "" {
		seq := t.draw()
		t.store(keys.Job(job.ID), job.Record.doc(), "prompt", job.Prompt, "seq", seq)
		for _, set := range now.sets {
			t.newcomers[set] = append(t.newcomers[set], seq, job.ID)
		}
		now.sets = nil
	} else {
		t.store(keys.Job(job.ID), job.Record.doc())
	}
	for _, set := range without(was.sets, now.sets) {
		t.write("ZREM", set, job.ID)
	}
	for _, set := range without(now.sets, was.sets) {
		t.write("ZADD", set, strconv.FormatInt(job.Seq, 10), job.ID)
	}
	for _, blob := range without(was.blobs, now.blobs) {
		t.freeBlob(blob, job.ID)
	}
	for _, blob := range without(now.blobs, was.blobs) {
		t.keepBlob(blob, job.ID)
	}
	if was.delayedOn != "" && was.delayedOn != now.delayedOn {
		t.write("ZREM", keys.LaneDelayed(was.delayedOn), job.ID)
	}
	if now.delayedOn != "" {
		t.write("ZADD", keys.LaneDelayed(now.delayedOn), strconv.FormatInt(job.NotBefore.UnixMilli()+1, 10), job.ID)
	}
	switch now.claim {
	case was.claim:
	case "":
		t.write("HDEL", keys.Claims, job.ID)
	default:
		t.write("HSET", keys.Claims, job.ID, now.claim)
	}
	if job.Control && job.Over() {
		t.write("EXPIRE", keys.Job(job.ID), seconds(controlMemory))
		t.write("EXPIRE", keys.JobJournal(job.ID), seconds(controlMemory))
	}
	return nil
}

// placeOf derives every index entry of a job from the job itself, so that no move can forget one.
func placeOf(r *Record) place {
	var p place
	list := func(in bool, set string) {
		if in {
			p.sets = append(p.sets, set)
		}
	}
	queued, round := !r.oneOff() && !r.Over(), r.OpenRound()
	list(!r.Control, keys.Jobs)
	list(!r.Control, keys.LaneStatus(r.Lane, string(r.Status)))
	list(queued, keys.LaneOrder(r.Lane))
	list(queued && r.ConversationKey != "", keys.ConversationJobs(r.ConversationKey))
	list(r.Control && !r.Over(), keys.LaneControl(r.Lane))
	list(r.ready(), keys.LaneReady(r.Lane))
	list(r.Urgent && !r.Over(), keys.LaneUrgent(r.Lane))
	list(round != nil && !r.HoldsConversationOnly, keys.LaneOpen(r.Lane))
	list(r.Failure != "", keys.Failures(string(r.Failure)))
	list(r.Batch != "" && !r.Unlisted, keys.BatchStatus(r.Batch, string(r.Status)))
	list(r.Uncertain(), keys.LaneUncertain(r.Lane))

	if queued && r.Delayed {
		p.delayedOn = r.Lane
	}
	if round != nil && round.ConversationID == "" {
		p.claim = r.PromptSHA256
	}
	for _, file := range slices.Concat(r.Evidence, r.Artifacts) {
		p.blobs = append(p.blobs, file.SHA256)
	}
	if r.Status != tasks.StatusDone {
		for _, file := range r.Attachments {
			p.blobs = append(p.blobs, file.SHA256)
		}
	}
	return p
}

func without(all, these []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(these, s) })
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }

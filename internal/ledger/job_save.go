package ledger

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"cbq/internal/keys"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// controlMemory is how long a finished control job can still be read.
const controlMemory = 24 * time.Hour

// Place is all about a job that other keys depend on.
type Place struct {
	lane      string
	status    tasks.Status
	rounds    []tasks.RoundState
	Sets      []string // the sorted sets that list it
	Blobs     []string
	claim     string
	delayedOn string // the lane on which it waits to be due
}

type loadedJob struct {
	*Record
	was Place
}

// Job loads a job without its long texts.
func (t *Tx) Job(id string) (*Record, error) {
	return one(t.Ctx, func(_ context.Context, ids []string) ([]*Record, error) { return t.LoadJobs(ids) }, id)
}

// LoadJobs does the reading for many calls of Job at once, and returns the jobs that exist.
func (t *Tx) LoadJobs(ids []string) (jobs []*Record, err error) {
	stored, err := t.Values(KeysOf(unloaded(ids, t.JobByID), keys.Job))
	read, err := decodeAll(stored, err, decodeRecord)
	for _, r := range read {
		t.trackJob(&loadedJob{r, PlaceOf(r)})
	}
	for _, id := range ids {
		if loaded := t.JobByID[id]; loaded != nil {
			jobs = append(jobs, loaded.Record)
		}
	}
	return jobs, err
}

// Enter has the step save a new job.
func (t *Tx) Enter(r *Record) { t.trackJob(&loadedJob{Record: r}) }

func (t *Tx) trackJob(loaded *loadedJob) {
	t.jobs, t.JobByID[loaded.ID] = append(t.jobs, loaded), loaded
}

func (t *Tx) saveJob(job *loadedJob) error {
	if job.describeIncident(); job.Status == job.was.status && job.doc() == job.stored {
		return nil
	}
	if job.Status.Ended() && job.OpenRound() != nil {
		return fmt.Errorf("job %s would end with an unsettled round", job.ID)
	}
	if !t.migrating {
		job.UpdatedAt = t.Now
	}
	t.ChangedLanes[job.Lane] = true
	t.tallyRounds(job)
	job.dropSettled()

	was, now := job.was, PlaceOf(job.Record)
	if set := keys.BatchStatus(job.Batch, string(job.Status)); job.Batch != "" && slices.Contains(was.Sets, set) != slices.Contains(now.Sets, set) {
		t.changedBatches[job.Batch] = true
	}
	var seq any = strconv.FormatInt(job.Seq, 10)
	if job.stored != "" {
		t.Set(keys.Job(job.ID), strconv.FormatInt(job.Seq, 10)+job.doc())
	} else {
		drawn := t.Draw()
		seq = drawn
		t.SetNumbered(keys.Job(job.ID), drawn, job.doc())
		if job.Prompt != "" {
			t.Set(keys.Prompt(job.ID), job.Prompt)
		}
	}
	for _, set := range without(was.Sets, now.Sets) {
		t.Write("ZREM", set, job.ID)
	}
	for _, set := range without(now.Sets, was.Sets) {
		t.Write("ZADD", set, seq, job.ID)
	}
	for _, sha := range without(was.Blobs, now.Blobs) {
		blob.Free(t.Step, sha, job.ID)
	}
	for _, sha := range without(now.Blobs, was.Blobs) {
		blob.Keep(t.Step, sha, job.ID)
	}
	if was.delayedOn != "" && was.delayedOn != now.delayedOn {
		t.Write("ZREM", keys.LaneDelayed(was.delayedOn), job.ID)
	}
	if now.delayedOn != "" {
		t.Write("ZADD", keys.LaneDelayed(now.delayedOn), strconv.FormatInt(job.dueAt().UnixMilli()+1, 10), job.ID)
	}
	switch now.claim {
	case was.claim:
	case "":
		t.Write("HDEL", keys.Claims, job.ID)
	default:
		t.Write("HSET", keys.Claims, job.ID, now.claim)
	}
	return nil
}

// expireControl lets a control job that is over go after a while. It follows all that sets one of the job's keys.
func (t *Tx) expireControl(job *Record) {
	if job.Control && job.Over() {
		for _, key := range keys.OfJob(job.ID) {
			t.Write("EXPIRE", key, step.Seconds(controlMemory))
		}
	}
}

// dropSettled forgets what only the settling of a round needs, some of which grows with the app's list of chats.
func (r *Record) dropSettled() {
	if a := &r.Attempt; r.OpenRound() == nil {
		a.Chats, a.Tabs = nil, nil
		if r.Over() {
			a.Tab, a.Document, a.Baseline = "", "", Turn{}
		}
	}
}

// PlaceOf derives every index entry of a job from the job itself, so that no move can forget one.
func PlaceOf(r *Record) Place {
	p := Place{lane: r.Lane, status: r.Status, Sets: make([]string, 0, 6)}
	for _, round := range r.Rounds {
		p.rounds = append(p.rounds, round.State)
	}
	list := func(in bool, set string) {
		if in {
			p.Sets = append(p.Sets, set)
		}
	}
	queued, round := !r.OneOff() && !r.Over(), r.OpenRound()
	list(!r.Control, keys.Jobs)
	list(!r.Control, keys.LaneStatus(r.Lane, string(r.Status)))
	list(queued && r.ConversationKey != "", keys.ConversationJobs(r.ConversationKey))
	list(r.Control && !r.Over(), keys.LaneControl(r.Lane))
	list(r.Ready(), keys.LaneReady(r.Lane))
	list(r.Urgent && !r.Over(), keys.LaneUrgent(r.Lane))
	list(round != nil && !r.HoldsConversationOnly, keys.LaneOpen(r.Lane))
	if r.WaitsFor != "" {
		p.Sets = append(p.Sets, keys.Waiters(r.WaitsFor))
	}
	list(r.untold(), keys.Untold)
	list(r.Failure != "", keys.Failures(string(r.Failure)))
	list(r.Batch != "" && !r.Unlisted, keys.BatchStatus(r.Batch, string(r.Status)))
	list(r.Uncertain(), keys.LaneUncertain(r.Lane))

	if queued && r.dueAt() != nil {
		p.delayedOn = r.Lane
	}
	if round != nil && round.ConversationID == "" {
		p.claim = r.Claim()
	}
	for _, file := range slices.Concat(r.Evidence, r.Artifacts) {
		p.Blobs = append(p.Blobs, file.SHA256)
	}
	if r.Status != tasks.StatusDone {
		for _, file := range r.Attachments {
			p.Blobs = append(p.Blobs, file.SHA256)
		}
	}
	return p
}

func without(all, these []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(these, s) })
}

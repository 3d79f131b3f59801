package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cbq/internal/keys"
	"cbq/internal/shellword"
	"cbq/tasks"
)

// A job waits for one of its needs at a time, and for the last first, since that is likely to end last. So the end
// of a job costs as much as it has waiters, however many needs those have.

// unmet returns the last of a job's needs that is not done, or "". need is nil if the ledger no longer has it.
func (t *Tx) unmet(job *Record) (id string, need *Record, err error) {
	for ; job.Met < len(job.Needs); job.Met++ {
		left := job.Needs[:len(job.Needs)-job.Met]
		if id = left[len(left)-1]; t.JobByID[id] == nil {
			_, err = t.LoadJobs(left[max(0, len(left)-min(1+job.Met, PageSize)):])
		}
		if loaded := t.JobByID[id]; loaded == nil || err != nil {
			return id, nil, err
		} else if loaded.Status != tasks.StatusDone {
			return id, loaded.Record, nil
		}
	}
	return "", nil, nil
}

// Await has a job wait for a need that is not done. If one has ended otherwise, the job is skipped.
func (t *Tx) Await(job *Record) error {
	if len(job.Needs) == 0 || job.Over() {
		return nil
	}
	id, need, err := t.unmet(job)
	switch {
	case err != nil || id == job.WaitsFor && (id == "" || need != nil && !need.Status.Ended()):
		return err
	case id == "":
		job.WaitsFor, job.Message = "", ""
		t.Journal(job, "needs_met", "")
	case need == nil || need.Status.Ended():
		return t.skipNeedy(job, id, need)
	default:
		job.WaitsFor, need.Awaited = id, true
		job.noteWait()
		t.Journal(job, "job_waits", job.Message)
	}
	return nil
}

// noteWait keeps a job's WaitsFor and Message in step with its status.
func (r *Record) noteWait() {
	if r.Status.Ended() {
		r.WaitsFor = ""
	} else if r.WaitsFor != "" {
		r.Message = "It waits for job " + r.WaitsFor + ", which it needs."
	}
}

func (t *Tx) skipNeedy(job *Record, id string, need *Record) error {
	fate, next := "has been forgotten", ""
	if need != nil {
		fate, next = "was "+string(need.Status)+". Retry that one first", "cbq retry "+id+" "+job.ID
		if job.Batch != "" && job.Batch == need.Batch {
			next = "cbq retry --batch " + shellword.Quote(job.Batch)
		}
	}
	err := t.End(job, tasks.CodeNeedFailed, fmt.Sprintf("Not sent, since job %s, which it needs, %s.", id, fate), "job_skipped")
	if job.Next = next; err != nil || job.stored != "" {
		return errors.Join(err, t.StopChain(job))
	}
	job.StopsChain = job.Batch != "" // no step follows a new job yet
	return nil
}

// AwaitAgain is Await for a job that a person retries. It refuses one that would only be skipped again.
func (t *Tx) AwaitAgain(job *Record) error {
	switch id, need, err := t.unmet(job); {
	case err != nil:
		return err
	case id != "" && need == nil:
		return Refuse("cannot retry job %s: job %s, which it needs, has been pruned or forgotten", job.ID, id)
	case id != "" && need.Status.Ended():
		return Refuse("cannot retry job %s: it needs job %s, which is %s. Retry that one first", job.ID, id, need.Status)
	case id != "":
		job.WaitsFor, need.Awaited = id, true
	}
	return nil
}

// untold reports whether a job has ended, and its waiters may not know.
func (r *Record) untold() bool { return r.Awaited && r.Status.Ended() }

const tellStep = "tell"

// tellAfter follows a step that has ended a job for which others wait. A failure loses nothing, since every worker
// calls TellWaiters when it starts, and now and then.
func (t *Tx) tellAfter(step string) {
	if step != tellStep && slices.ContainsFunc(t.jobs, func(job *loadedJob) bool { return job.untold() }) {
		_ = t.Ledger.TellWaiters(t.Ctx)
	}
}

// TellWaiters lets the jobs that wait for ended ones go on, or skips them, a page in each step.
func (l *Ledger) TellWaiters(ctx context.Context) error {
	for {
		ids, err := l.Redis.ZRange(ctx, keys.Untold, 0, 0).Result()
		if len(ids) == 0 {
			return err
		}
		if err := l.Step(ctx, tellStep, func(t *Tx) error { return t.tell(ids[0]) }); err != nil {
			return err
		}
	}
}

func (t *Tx) tell(id string) error {
	// It is read before its waiters are, and none joins them while it stays ended.
	ended, err := t.LoadJobs([]string{id})
	if err != nil || len(ended) == 0 || !ended[0].untold() {
		return err
	}
	ids, err := t.Ledger.Redis.ZRange(t.Ctx, keys.Waiters(id), 0, PageSize-1).Result()
	if err != nil {
		return err
	}
	waiters, err := t.LoadJobs(ids)
	for i := 0; i < len(waiters) && err == nil; i++ {
		err = t.Await(waiters[i])
	}
	ended[0].Awaited = len(ids) == PageSize
	return err
}

// Awaited follows a job's wait, through needs and conversations, to the first job that waits for no need. It is the job
// itself if that waits for none, and nil if the wait is about to end. known remembers the way for later calls.
func (l *Ledger) Awaited(ctx context.Context, job *Record, known map[string]*Record) (end *Record, err error) {
	var way []string
	for job != nil {
		if found, has := known[job.ID]; has {
			job = found
			break
		}
		way = append(way, job.ID)
		if job.FollowsUp() {
			first, err := l.First(ctx, keys.ConversationJobs(job.ConversationKey))
			if err != nil {
				return nil, err
			}
			if first != nil && first.Seq < job.Seq && (first.WaitsFor != "" || first.Status.NeedsPerson()) {
				job = first
			}
		}
		if job.WaitsFor == "" {
			break
		}
		needs, err := l.Records(ctx, []string{job.WaitsFor})
		if err != nil {
			return nil, err
		}
		if job = nil; len(needs) > 0 && !needs[0].Over() {
			job = needs[0]
		}
	}
	for _, id := range way {
		known[id] = job
	}
	return job, nil
}

// obstacleOfNeeds is Obstacle for a job that waits for a need.
func (l *Ledger) obstacleOfNeeds(ctx context.Context, r *Record) (*Record, error) {
	end, err := l.Awaited(ctx, r, map[string]*Record{})
	switch {
	case end == nil || err != nil || end.ID == r.ID: // the wait has just ended
		return nil, err
	case end.Status.Holds():
		return end, nil
	}
	return l.Obstacle(ctx, end)
}

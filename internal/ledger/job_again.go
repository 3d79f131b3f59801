package ledger

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Again adds a job that asks what a job that is done asked, and returns its id. If that job started its
// conversation, the new one starts another. Otherwise it goes to the end of the same one.
func (l *Ledger) Again(ctx context.Context, id string) (added string, err error) {
	err = l.step(ctx, "again", func(t *tx) error {
		job, err := t.job(id)
		if err != nil {
			return err
		}
		spec, err := t.again(job)
		if err != nil {
			return err
		}
		latest, err := t.latestAsking(job)
		if err != nil {
			return err
		}
		latest.AskedAgain, spec.AgainOf = spec.ID, latest.ID
		if added, err = t.add(spec); err != nil {
			return err
		}
		t.journal(job, "asked_again", "A person had it asked anew, as job "+spec.ID+".")
		return t.passRow(latest, t.jobByID[added].Record)
	})
	return added, err
}

// passRow makes a new job the next version of another's row, so that the batch follows it as it does any row.
func (t *tx) passRow(from, to *Record) error {
	if from.Batch == "" || from.Unlisted {
		return nil
	}
	use, err := decodeField(t, keys.JobKeys, from.Key, keyUse{})
	versions, noVersions := (&placer{t: t}).readVersions([]Spec{{Record: Record{Job: tasks.Job{Key: from.rowKey()}}}})
	rows, noRow := t.l.storedRows(t.ctx, from.Batch, []string{from.Key})
	place, noPlace := t.l.rdb.ZScore(t.ctx, keys.BatchOrder(from.Batch), from.Key).Result()
	c, noThread := t.conversation(from.ConversationKey)
	later, unread := t.unfinished(from.ConversationKey)
	if err := cmp.Or(err, noVersions, noRow, noPlace, noThread, unread); err != nil {
		return err
	}
	use.Job, rows[0].Job, to.Batch, from.Unlisted = to.ID, to.ID, from.Batch, true
	to.Key = versionKey(from.rowKey(), len(versions[0]))
	to.OutOfOrder = from.OutOfOrder || c.Reached > from.Seq || len(later) > 0
	t.SetField(keys.JobKeys, to.Key, packed.Encode(use))
	t.SetField(keys.BatchRows(to.Batch), to.Key, packed.Encode(rows[0]))
	t.Write("ZREM", keys.BatchOrder(to.Batch), from.Key)
	t.Write("ZADD", keys.BatchOrder(to.Batch), strconv.FormatInt(int64(place), 10), to.Key)
	return nil
}

// latestAsking returns the last of the jobs that have asked the same anew, which must have ended.
func (t *tx) latestAsking(job *Record) (*Record, error) {
	for job.AskedAgain != "" {
		next, err := t.job(job.AskedAgain)
		switch {
		case errors.Is(err, ErrNotFound):
			return job, nil
		case err != nil:
			return nil, err
		case !next.Over():
			return nil, refuse("job %s is asking that anew already, and is %s", next.ID, next.Status)
		}
		job = next
	}
	return job, nil
}

func (t *tx) again(job *Record) (spec Spec, err error) {
	switch {
	case job.Kind != tasks.KindPrompt:
		return spec, refuse("job %s is not a prompt", job.ID)
	case job.Status != tasks.StatusDone:
		return spec, refuse("job %s is %s, and only a job that is done can be asked anew; leave out --again", job.ID, job.Status)
	}
	whole, err := t.l.Job(t.ctx, job.ID)
	if err != nil {
		return spec, err
	}
	for _, file := range job.Attachments {
		left, err := t.l.rdb.TTL(t.ctx, keys.Blob(file.SHA256)).Result()
		if err != nil {
			return spec, err
		}
		if owned := left == -1; !owned && left < time.Minute { // it must outlast this step
			return spec, refuse("the attachment %q of job %s was kept for only an hour after its answer; enqueue the prompt with the file again", file.Name, job.ID)
		}
	}
	spec.Schema, spec.Repairs = whole.Schema, job.Repairs
	if err := t.needLatest(&spec, job); err != nil {
		return spec, err
	}
	c, err := t.conversation(job.ConversationKey)
	if err != nil {
		return spec, err
	}
	spec.Target = Target{ID: c.ID}
	if c.Key == job.ID && c.FirstJob == job.ID {
		if job.Project == "" && site.InProject(c.URL) {
			return spec, refuse("job %s has no record of its project; enqueue its prompt with --project", job.ID)
		}
		spec.Target, spec.Lane = Target{New: true, URL: job.Project}, job.Lane
	}
	spec.ID, spec.Kind, spec.Prompt, spec.Attachments, spec.TimeoutMS = NewID(), job.Kind, whole.Prompt, job.Attachments, job.TimeoutMS
	spec.Tool, spec.ModelIfOffered = job.Tool, job.ModelIfOffered
	spec.ModelRequested, spec.StrictModel, spec.AllowDowngrade = job.ModelRequested, job.StrictModel, job.AllowDowngrade
	spec.CollectArtifacts, spec.AutoRecover, spec.NewTab = job.CollectArtifacts, job.AutoRecover, job.NewTab
	spec.Temporary, spec.Archive = job.Temporary, job.Archive
	return spec, nil
}

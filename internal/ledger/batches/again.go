package batches

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"cbq/browser/site"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/admit"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/packed"
	"cbq/tasks"
)

// Again adds a job that asks what a job that is done asked, and returns its id. If that job started its
// conversation, the new one starts another. Otherwise it goes to the end of the same one.
func Again(ctx context.Context, l *ledger.Ledger, id string) (added string, err error) {
	err = l.Step(ctx, "again", func(t *ledger.Tx) error {
		job, err := t.Job(id)
		if err != nil {
			return err
		}
		spec, err := askAgain(t, job)
		if err != nil {
			return err
		}
		latest, err := latestAsking(t, job)
		if err != nil {
			return err
		}
		latest.AskedAgain, spec.AgainOf = spec.ID, latest.ID
		if added, err = admit.Job(t, spec); err != nil {
			return err
		}
		t.Journal(job, "asked_again", "A person had it asked anew, as job "+spec.ID+".")
		return passRow(t, latest, t.JobByID[added].Record)
	})
	return added, err
}

// passRow makes a new job the next version of another's row, so that the batch follows it as it does any row.
func passRow(t *ledger.Tx, from, to *ledger.Record) error {
	if from.Batch == "" || from.Unlisted {
		return nil
	}
	use, err := ledger.DecodeField(t, keys.JobKeys, from.Key, ledger.KeyUse{})
	versions, noVersions := readVersions(t, []string{from.RowKey()})
	rows, noRow := t.Ledger.StoredRows(t.Ctx, from.Batch, []string{from.Key})
	place, noPlace := t.Ledger.Redis.ZScore(t.Ctx, keys.BatchOrder(from.Batch), from.Key).Result()
	c, noThread := t.Conversation(from.ConversationKey)
	later, unread := t.Unfinished(from.ConversationKey)
	if err := cmp.Or(err, noVersions, noRow, noPlace, noThread, unread); err != nil {
		return err
	}
	use.Job, rows[0].Job, to.Batch, from.Unlisted = to.ID, to.ID, from.Batch, true
	to.Key = versionKey(from.RowKey(), len(versions[0]))
	to.OutOfOrder = from.OutOfOrder || c.Reached > from.Seq || len(later) > 0
	t.SetField(keys.JobKeys, to.Key, packed.Encode(use))
	t.SetField(keys.BatchRows(to.Batch), to.Key, packed.Encode(rows[0]))
	t.Write("ZREM", keys.BatchOrder(to.Batch), from.Key)
	t.Write("ZADD", keys.BatchOrder(to.Batch), strconv.FormatInt(int64(place), 10), to.Key)
	return nil
}

// latestAsking returns the last of the jobs that have asked the same anew, which must have ended.
func latestAsking(t *ledger.Tx, job *ledger.Record) (*ledger.Record, error) {
	for job.AskedAgain != "" {
		next, err := t.Job(job.AskedAgain)
		switch {
		case errors.Is(err, ledger.ErrNotFound):
			return job, nil
		case err != nil:
			return nil, err
		case !next.Over():
			return nil, ledger.Refuse("job %s is asking that anew already, and is %s", next.ID, next.Status)
		}
		job = next
	}
	return job, nil
}

func askAgain(t *ledger.Tx, job *ledger.Record) (spec ledger.Spec, err error) {
	switch {
	case job.Kind != tasks.KindPrompt:
		return spec, ledger.Refuse("job %s is not a prompt", job.ID)
	case job.Status != tasks.StatusDone:
		return spec, ledger.Refuse("job %s is %s, and only a job that is done can be asked anew; leave out --again", job.ID, job.Status)
	}
	whole, err := t.Ledger.Job(t.Ctx, job.ID)
	if err != nil {
		return spec, err
	}
	for _, file := range job.Attachments {
		left, err := t.Ledger.Redis.TTL(t.Ctx, keys.Blob(file.SHA256)).Result()
		if err != nil {
			return spec, err
		}
		if owned := left == -1; !owned && left < time.Minute { // it must outlast this step
			return spec, ledger.Refuse("the attachment %q of job %s was kept for only an hour after its answer; enqueue the prompt with the file again", file.Name, job.ID)
		}
	}
	spec.Schema, spec.Repairs = whole.Schema, job.Repairs
	if err := needs.NeedLatest(t, &spec, job); err != nil {
		return spec, err
	}
	c, err := t.Conversation(job.ConversationKey)
	if err != nil {
		return spec, err
	}
	spec.Target = ledger.Target{ID: c.ID}
	if c.Key == job.ID && c.FirstJob == job.ID {
		if job.Project == "" && site.InProject(c.URL) {
			return spec, ledger.Refuse("job %s has no record of its project; enqueue its prompt with --project", job.ID)
		}
		spec.Target, spec.Lane = ledger.Target{New: true, URL: job.Project}, job.Lane
	}
	spec.ID, spec.Kind, spec.Prompt, spec.Attachments, spec.TimeoutMS = ledger.NewID(), job.Kind, whole.Prompt, job.Attachments, job.TimeoutMS
	spec.Tool, spec.ModelIfOffered = job.Tool, job.ModelIfOffered
	spec.ModelRequested, spec.StrictModel, spec.AllowDowngrade = job.ModelRequested, job.StrictModel, job.AllowDowngrade
	spec.CollectArtifacts, spec.AutoRecover, spec.NewTab = job.CollectArtifacts, job.AutoRecover, job.NewTab
	spec.Temporary, spec.Archive = job.Temporary, job.Archive
	return spec, nil
}

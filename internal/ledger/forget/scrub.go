package forget

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/callers"
	"cbq/internal/ledger/inspect"
	"cbq/internal/ledger/journal"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/server"
	"cbq/internal/ledger/step"
	"cbq/tasks"
)

// traces describes where removed text may linger outside its own jobs and conversations.
type traces struct {
	pagesSince    time.Time       // other jobs' copies of the page from then on; zero for none
	tasksBefore   time.Time       // the results of one-off tasks, which quote the page
	journalBefore time.Time       // whole events; the later ones of removed jobs lose only their messages
	prompts       map[string]bool // drafts with these SHA-256s
	answers       map[string]bool // the answers of these jobs, in prompts that have been filled in
}

// scrubField, of the ledger's own hash, holds the pagesSince of a Forget until its scrub is through.
const scrubField = "scrub"

// scrub removes the traces, and then has Redis write its files anew. It can be repeated.
func scrub(ctx context.Context, l *ledger.Ledger, what traces, removed *Removal) error {
	master, err := l.Server(ctx)
	if err != nil {
		return err
	}
	attached := map[string]bool{}
	err = scrubJobs(ctx, l, what, func(r *ledger.Record, quotes bool) {
		if what.prompts[r.PromptSHA256] || quotes {
			removed.Copies = append(removed.Copies, r.ID)
		}
		for _, file := range r.Attachments {
			attached[file.SHA256] = true
		}
	})
	if err != nil {
		return err
	}
	if err := scrubUploads(ctx, l, what.journalBefore); err != nil {
		return err
	}
	err = server.Scan(ctx, master, keys.Job(""), func(ids []string) error { return scrubTasks(ctx, l, ids, what.tasksBefore) })
	if err == nil {
		err = server.Scan(ctx, master, keys.Blob(""), func(shas []string) error {
			return blob.Scrub(ctx, l.Redis, slices.DeleteFunc(shas, func(sha string) bool { return attached[sha] }))
		})
	}
	if err == nil {
		err = journal.Rewrite(ctx, l.Redis, what.journalBefore)
	}
	if err == nil {
		err = server.RewriteFiles(ctx, master)
		if _, refused := errors.AsType[redis.Error](err); refused {
			removed.OnDisk, err = true, nil
		}
	}
	if err == nil && !what.pagesSince.IsZero() {
		err = l.Redis.HDel(ctx, keys.Meta, scrubField).Err()
	}
	return err
}

// scrubJobs takes the traces out of each job, and then passes it on, with whether it was sent with one of the answers.
func scrubJobs(ctx context.Context, l *ledger.Ledger, what traces, then func(r *ledger.Record, quotes bool)) error {
	for r, err := range l.Jobs(ctx, ledger.Filter{}) {
		if err == nil && !what.pagesSince.IsZero() && len(r.Evidence) > 0 && r.UpdatedAt.After(what.pagesSince) {
			err = scrubEvidence(ctx, l, r, what.prompts)
		}
		quotes := false
		if err == nil && needsAny(r, what.answers) {
			quotes, err = scrubFilled(ctx, l, r)
		}
		if err != nil && !errors.Is(err, ledger.ErrNotFound) {
			return err
		}
		then(r, quotes)
	}
	return nil
}

// owedSince is the pagesSince of a Forget that was cut short, or zero.
func owedSince(ctx context.Context, l *ledger.Ledger) (time.Time, error) {
	return ledger.DecodeField(l.Begin(ctx), keys.Meta, scrubField, time.Time{})
}

// FinishRemoval does what a Forget that was cut short has left undone in Redis.
func FinishRemoval(ctx context.Context, l *ledger.Ledger) error {
	since, err := owedSince(ctx, l)
	if since.IsZero() || err != nil {
		return err
	}
	return scrub(ctx, l, traces{pagesSince: since, tasksBefore: time.Now()}, &Removal{})
}

func scrubEvidence(ctx context.Context, l *ledger.Ledger, r *ledger.Record, prompts map[string]bool) error {
	return l.OnJob(ctx, "scrub", &ledger.Record{Job: tasks.Job{ID: r.ID}}, func(_ *ledger.Tx, job *ledger.Record) error {
		job.Evidence = slices.DeleteFunc(ledger.Drafts(job.Evidence), func(draft tasks.File) bool { return prompts[draft.SHA256] })
		return nil
	})
}

var namedBlob = regexp.MustCompile(`"sha256":"([0-9a-f]{64})"`)

func scrubTasks(ctx context.Context, l *ledger.Ledger, ids []string, before time.Time) error {
	records, err := l.Records(ctx, ids)
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r *ledger.Record) bool { return !r.Control || r.FinishedAt == nil || r.FinishedAt.After(before) })
	return l.Step(ctx, "scrub", func(t *ledger.Tx) error {
		if err := removeJobs(t, records); err != nil {
			return err
		}
		for _, r := range records {
			for _, found := range namedBlob.FindAllSubmatch(r.Result, -1) {
				blob.Drop(t.Step, string(found[1]))
			}
		}
		return nil
	})
}

// scrubFilled takes forgotten answers out of a prompt that has not been sent. It reports whether the job keeps any.
func scrubFilled(ctx context.Context, l *ledger.Ledger, r *ledger.Record) (keeps bool, err error) {
	if r.FilledSHA256 == "" || r.FilledSHA256 == r.PromptSHA256 {
		return false, nil
	}
	err = l.OnJob(ctx, "scrub", &ledger.Record{Job: tasks.Job{ID: r.ID}}, func(t *ledger.Tx, job *ledger.Record) error {
		if keeps = job.Sent() || job.OpenRound() != nil; !keeps {
			needs.Unfill(t, job)
		}
		return nil
	})
	return keeps, err
}

// needsAny reports whether one of these jobs is among a job's needs.
func needsAny(r *ledger.Record, ids map[string]bool) bool {
	return slices.ContainsFunc(r.Needs, func(id string) bool { return ids[id] })
}

// scrubUploads deletes the uploads from before a time, and those that hold the text of a job that is gone.
func scrubUploads(ctx context.Context, l *ledger.Ledger, before time.Time) error {
	all, err := l.Redis.ZRangeWithScores(ctx, keys.Uploads, 0, -1).Result()
	for i := 0; i < len(all) && err == nil; i++ {
		id, goes := step.Text(all[i].Member), time.UnixMicro(int64(all[i].Score)).Before(before)
		if !goes {
			goes, err = lostAJob(ctx, l, id)
		}
		if goes {
			err = callers.Of(l).DeleteUpload(ctx, id)
		}
	}
	return err
}

func lostAJob(ctx context.Context, l *ledger.Ledger, upload string) (bool, error) {
	fields, err := l.Redis.HKeys(ctx, keys.Upload(upload)).Result()
	var jobs []string
	for _, field := range fields {
		if id, is := strings.CutPrefix(field, callers.UploadJob); is {
			jobs = append(jobs, id)
		} else if name, is := strings.CutPrefix(field, callers.UploadBatch); is {
			if progress, err := inspect.Of(l).BatchProgress(ctx, name); err != nil && !errors.Is(err, ledger.ErrNotFound) || err == nil && progress.Pruned > 0 {
				return err == nil, err
			}
		}
	}
	if len(jobs) == 0 {
		return false, err
	}
	left, err := l.Records(ctx, jobs)
	return err == nil && len(left) < len(jobs), err
}

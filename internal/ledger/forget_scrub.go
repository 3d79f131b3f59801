package ledger

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/blob"
	"cbq/internal/ledger/journal"
	"cbq/internal/ledger/packed"
	"cbq/internal/ledger/server"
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
func (l *Ledger) scrub(ctx context.Context, what traces, removed *Removal) error {
	master, err := l.Server(ctx)
	if err != nil {
		return err
	}
	attached := map[string]bool{}
	for r, err := range l.Jobs(ctx, Filter{}) {
		if err == nil && !what.pagesSince.IsZero() && len(r.Evidence) > 0 && r.UpdatedAt.After(what.pagesSince) {
			err = l.scrubEvidence(ctx, r, what.prompts)
		}
		quotes := false
		if err == nil && r.needsAny(what.answers) {
			quotes, err = l.scrubFilled(ctx, r)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if what.prompts[r.PromptSHA256] || quotes {
			removed.Copies = append(removed.Copies, r.ID)
		}
		for _, file := range r.Attachments {
			attached[file.SHA256] = true
		}
	}
	if err := l.scrubUploads(ctx, what.journalBefore); err != nil {
		return err
	}
	err = server.Scan(ctx, master, keys.Job(""), func(ids []string) error { return l.scrubTasks(ctx, ids, what.tasksBefore) })
	if err == nil {
		err = server.Scan(ctx, master, keys.Blob(""), func(shas []string) error {
			return blob.Scrub(ctx, l.rdb, slices.DeleteFunc(shas, func(sha string) bool { return attached[sha] }))
		})
	}
	if err == nil {
		err = journal.Rewrite(ctx, l.rdb, what.journalBefore)
	}
	if err == nil {
		err = server.RewriteFiles(ctx, master)
		if _, refused := errors.AsType[redis.Error](err); refused {
			removed.OnDisk, err = true, nil
		}
	}
	if err == nil && !what.pagesSince.IsZero() {
		err = l.rdb.HDel(ctx, keys.Meta, scrubField).Err()
	}
	return err
}

// FinishRemoval does what a Forget that was cut short has left undone in Redis.
func (l *Ledger) FinishRemoval(ctx context.Context) error {
	owed, err := l.begin(ctx).Field(keys.Meta, scrubField)
	if owed == "" || err != nil {
		return err
	}
	var what traces
	if err := packed.Decode(owed, &what.pagesSince); err != nil {
		return err
	}
	what.tasksBefore = time.Now()
	return l.scrub(ctx, what, &Removal{})
}

func (l *Ledger) scrubEvidence(ctx context.Context, r *Record, prompts map[string]bool) error {
	return l.onJob(ctx, "scrub", &Record{Job: tasks.Job{ID: r.ID}}, func(_ *tx, job *Record) error {
		job.Evidence = slices.DeleteFunc(drafts(job.Evidence), func(draft tasks.File) bool { return prompts[draft.SHA256] })
		return nil
	})
}

var namedBlob = regexp.MustCompile(`"sha256":"([0-9a-f]{64})"`)

func (l *Ledger) scrubTasks(ctx context.Context, ids []string, before time.Time) error {
	records, err := l.records(ctx, ids)
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r *Record) bool { return !r.Control || r.FinishedAt == nil || r.FinishedAt.After(before) })
	return l.step(ctx, "scrub", func(t *tx) error {
		if err := t.removeJobs(records); err != nil {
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

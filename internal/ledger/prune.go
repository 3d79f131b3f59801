package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"cbq/internal/keys"
	"cbq/tasks"
)

// Prune removes the jobs that ended before a time, with their files and events, and returns how many.
// Keys stay, so that nothing is sent again, and so do conversations and their transcripts.
func (l *Ledger) Prune(ctx context.Context, before time.Time, dryRun bool) (pruned int, err error) {
	old := func(r *Record) bool { return r.Status.Ended() && r.FinishedAt != nil && r.FinishedAt.Before(before) }
	ended := Filter{Statuses: slices.DeleteFunc(tasks.Statuses(), func(s tasks.Status) bool { return !s.Ended() })}
	for r, err := range l.Jobs(ctx, ended) {
		if err != nil {
			return pruned, err
		}
		gone := old(r)
		if gone && !dryRun {
			err = l.step(ctx, "prune", func(t *tx) error {
				job, err := t.job(r.ID)
				if err != nil && !errors.Is(err, ErrNotFound) {
					return err
				}
				if gone = err == nil && old(job); !gone { // it has been retried, or pruned, since it was listed
					return nil
				}
				return t.prune(job)
			})
		}
		if err != nil {
			return pruned, err
		}
		if gone {
			pruned++
		}
	}
	if dryRun {
		return pruned, nil
	}
	return pruned, l.rdb.XTrimMinID(ctx, keys.Journal, strconv.FormatInt(max(0, before.UnixMilli()), 10)).Err()
}

func (t *tx) prune(job *Record) error {
	place := placeOf(job)
	for _, set := range place.sets {
		t.write("ZREM", set, job.ID)
	}
	for _, blob := range place.blobs {
		t.freeBlob(blob, job.ID)
	}
	t.write("DEL", keys.Job(job.ID))
	t.write("DEL", keys.JobJournal(job.ID))
	if job.Batch == "" {
		return nil
	}
	stored, err := t.field(keys.BatchRows(job.Batch), job.Key)
	var row Row
	if err == nil {
		err = json.Unmarshal([]byte(stored), &row)
	}
	t.setField(keys.BatchRows(job.Batch), job.Key, encode(Row{Job: row.Job, ID: row.ID}))
	return err
}

package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
)

// The fields of an upload's hash. Each job or batch that was made of it has one of its own.
const (
	uploadAbout   = "about"
	uploadContent = "content"
	uploadJob     = "job:"
	uploadBatch   = "batch:"
)

// Upload is what a caller has left with a server, such as a file for later requests. It goes when a job or a batch
// that was made of it is forgotten or pruned, and when it is pruned itself.
type Upload struct {
	ID      string
	About   string // in the server's own form
	Content []byte
}

// UploadUse names the job or the batch that was made of an upload.
type UploadUse struct{ Job, Batch string }

// PutUpload stores an upload, or replaces the one with its id.
func (l *Ledger) PutUpload(ctx context.Context, u Upload) error {
	pipe := l.rdb.TxPipeline()
	pipe.HSet(ctx, keys.Upload(u.ID), uploadAbout, u.About, uploadContent, u.Content)
	pipe.ZAddNX(ctx, keys.Uploads, redis.Z{Score: float64(time.Now().UnixMicro()), Member: u.ID})
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("store %s: %w", u.ID, err)
	}
	return nil
}

// UseUpload records what was made of an upload, if that is still there.
func (l *Ledger) UseUpload(ctx context.Context, id string, use UploadUse) error {
	field := uploadJob + use.Job
	if use.Batch != "" {
		field = uploadBatch + use.Batch
	}
	return l.step(ctx, "use-upload", func(t *tx) error {
		about, err := t.Field(keys.Upload(id), uploadAbout)
		if about != "" {
			t.Write("HSET", keys.Upload(id), field, "1")
		}
		return err
	})
}

// Upload reads an upload, with its content or without.
func (l *Ledger) Upload(ctx context.Context, id string, content bool) (Upload, error) {
	fields := []string{uploadAbout, uploadContent}
	if !content {
		fields[1] = ""
	}
	read, err := l.rdb.HMGet(ctx, keys.Upload(id), fields...).Result()
	switch {
	case err != nil:
		return Upload{}, fmt.Errorf("read %s: %w", id, err)
	case read[0] == nil:
		return Upload{}, notFound("nothing is stored as %q; it may have been deleted, forgotten or pruned", id)
	}
	return Upload{id, step.Text(read[0]), []byte(step.Text(read[1]))}, nil
}

// UploadIDs lists the uploads whose ids have a prefix, newest first.
func (l *Ledger) UploadIDs(ctx context.Context, prefix string) ([]string, error) {
	ids, err := l.rdb.ZRevRange(ctx, keys.Uploads, 0, -1).Result()
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) }), err
}

// DeleteUpload deletes an upload. Jobs keep their own copies.
func (l *Ledger) DeleteUpload(ctx context.Context, id string) error {
	return l.step(ctx, "delete-upload", func(t *tx) error {
		t.Delete(keys.Upload(id))
		t.Write("ZREM", keys.Uploads, id)
		return nil
	})
}

// scrubUploads deletes the uploads from before a time, and those that hold the text of a job that is gone.
func (l *Ledger) scrubUploads(ctx context.Context, before time.Time) error {
	all, err := l.rdb.ZRangeWithScores(ctx, keys.Uploads, 0, -1).Result()
	for i := 0; i < len(all) && err == nil; i++ {
		id, goes := step.Text(all[i].Member), time.UnixMicro(int64(all[i].Score)).Before(before)
		if !goes {
			goes, err = l.lostAJob(ctx, id)
		}
		if goes {
			err = l.DeleteUpload(ctx, id)
		}
	}
	return err
}

func (l *Ledger) lostAJob(ctx context.Context, upload string) (bool, error) {
	fields, err := l.rdb.HKeys(ctx, keys.Upload(upload)).Result()
	var jobs []string
	for _, field := range fields {
		if id, is := strings.CutPrefix(field, uploadJob); is {
			jobs = append(jobs, id)
		} else if name, is := strings.CutPrefix(field, uploadBatch); is {
			if progress, err := l.BatchProgress(ctx, name); err != nil && !errors.Is(err, ErrNotFound) || err == nil && progress.Pruned > 0 {
				return err == nil, err
			}
		}
	}
	if len(jobs) == 0 {
		return false, err
	}
	left, err := l.records(ctx, jobs)
	return err == nil && len(left) < len(jobs), err
}

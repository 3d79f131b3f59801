package callers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/step"
)

// The fields of an upload's hash. Each job or batch that was made of it has one of its own.
const (
	uploadAbout   = "about"
	uploadContent = "content"
	UploadJob     = "job:"
	UploadBatch   = "batch:"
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
func (l Store) PutUpload(ctx context.Context, u Upload) error {
	pipe := l.Redis.TxPipeline()
	pipe.HSet(ctx, keys.Upload(u.ID), uploadAbout, u.About, uploadContent, u.Content)
	pipe.ZAddNX(ctx, keys.Uploads, redis.Z{Score: float64(time.Now().UnixMicro()), Member: u.ID})
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("store %s: %w", u.ID, err)
	}
	return nil
}

// UseUpload records what was made of an upload, if that is still there.
func (l Store) UseUpload(ctx context.Context, id string, use UploadUse) error {
	field := UploadJob + use.Job
	if use.Batch != "" {
		field = UploadBatch + use.Batch
	}
	return l.Step(ctx, "use-upload", func(t *ledger.Tx) error {
		about, err := t.Field(keys.Upload(id), uploadAbout)
		if about != "" {
			t.Write("HSET", keys.Upload(id), field, "1")
		}
		return err
	})
}

// Upload reads an upload, with its content or without.
func (l Store) Upload(ctx context.Context, id string, content bool) (Upload, error) {
	fields := []string{uploadAbout, uploadContent}
	if !content {
		fields[1] = ""
	}
	read, err := l.Redis.HMGet(ctx, keys.Upload(id), fields...).Result()
	switch {
	case err != nil:
		return Upload{}, fmt.Errorf("read %s: %w", id, err)
	case read[0] == nil:
		return Upload{}, ledger.NotFound("nothing is stored as %q; it may have been deleted, forgotten or pruned", id)
	}
	return Upload{id, step.Text(read[0]), []byte(step.Text(read[1]))}, nil
}

// UploadIDs lists the uploads whose ids have a prefix, newest first.
func (l Store) UploadIDs(ctx context.Context, prefix string) ([]string, error) {
	ids, err := l.Redis.ZRevRange(ctx, keys.Uploads, 0, -1).Result()
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) }), err
}

// DeleteUpload deletes an upload. Jobs keep their own copies.
func (l Store) DeleteUpload(ctx context.Context, id string) error {
	return l.Step(ctx, "delete-upload", func(t *ledger.Tx) error {
		t.Delete(keys.Upload(id))
		t.Write("ZREM", keys.Uploads, id)
		return nil
	})
}

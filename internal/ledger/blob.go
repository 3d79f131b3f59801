package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

const (
	chunkSize = 1 << 20
	// blobGrace is how long content lives while no job names it: time enough for the step that will.
	blobGrace = time.Hour
	// unclaimedField, of a blob, is set from Put until a job names it.
	unclaimedField = "unclaimed"
	// stagingPrefix starts the name of content that Put is still reading.
	stagingPrefix = "incoming:"
)

// Put stores content under its SHA-256. Unless a job comes to name the file, it expires.
func (l *Ledger) Put(ctx context.Context, name string, content io.Reader) (tasks.File, error) {
	file, hash := tasks.File{Name: name}, sha256.New()
	// The content is read once, into a key of its own, so a file that changes meanwhile cannot end up
	// under a hash that is not its own.
	staging := keys.Blob(stagingPrefix + NewID())
	content = io.TeeReader(content, hash)
	for index := 0; ; index++ {
		chunk, err := io.ReadAll(io.LimitReader(content, chunkSize))
		if err != nil {
			return file, fmt.Errorf("read %s: %w", name, err)
		}
		pipe := l.rdb.TxPipeline()
		pipe.HSet(ctx, staging, strconv.Itoa(index), chunk)
		pipe.Expire(ctx, staging, blobGrace)
		if cmds, err := pipe.Exec(ctx); err != nil {
			return file, fmt.Errorf("store %s: %w", name, redisconn.Explain(cmp.Or(cmds[0].Err(), err)))
		}
		file.Size += int64(len(chunk))
		if len(chunk) < chunkSize {
			break
		}
	}
	file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return file, l.step(ctx, "put", func(t *tx) error {
		t.write("RENAME", staging, keys.Blob(file.SHA256))
		t.write("HSET", keys.Blob(file.SHA256), unclaimedField, "1")
		t.write("PERSIST", keys.Blob(file.SHA256))
		t.expireBlob(file.SHA256)
		return nil
	})
}

// Get writes a file's content to w, and checks it against its hash.
func (l *Ledger) Get(ctx context.Context, file tasks.File, w io.Writer) error {
	hash := sha256.New()
	for index := int64(0); index*chunkSize < file.Size; index++ {
		chunk, err := l.rdb.HGet(ctx, keys.Blob(file.SHA256), strconv.FormatInt(index, 10)).Bytes()
		if errors.Is(err, redis.Nil) {
			return notFound("%s is no longer stored", file.Name)
		}
		if err == nil {
			_, err = io.MultiWriter(w, hash).Write(chunk)
		}
		if err != nil {
			return fmt.Errorf("fetch %s: %w", file.Name, err)
		}
	}
	if hex.EncodeToString(hash.Sum(nil)) != file.SHA256 {
		return fmt.Errorf("fetch %s: the content does not match its SHA-256", file.Name)
	}
	return nil
}

func (t *tx) keepBlob(sha, owner string) {
	t.write("SADD", keys.BlobOwners(sha), owner)
	t.write("HDEL", keys.Blob(sha), unclaimedField)
	t.write("PERSIST", keys.Blob(sha))
}

func (t *tx) freeBlob(sha, owner string) {
	t.write("SREM", keys.BlobOwners(sha), owner)
	t.expireBlob(sha)
}

func (t *tx) expireBlob(sha string) {
	t.write("FREE", keys.Blob(sha), t.key(keys.BlobOwners(sha)), seconds(blobGrace))
}

// dropBlob deletes content now, unless a job needs it.
func (t *tx) dropBlob(sha string) { t.write("FREE", keys.Blob(sha), t.key(keys.BlobOwners(sha)), "0") }

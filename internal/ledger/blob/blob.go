// Package blob keeps files in Redis by their SHA-256, for as long as a job needs them.
package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"cbq/internal/keys"
	"cbq/internal/ledger/step"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

const (
	chunkSize = 1 << 20
	// grace is how long content lives while no job names it: time enough for the step that will.
	grace = time.Hour
	// claimLimit is how long after Put a step may still be about to name the content.
	claimLimit = 10 * time.Minute
	// unclaimedField, of a blob, is set from Put until a job names it.
	unclaimedField = "unclaimed"
	// stagingPrefix starts the name of content that Put is still reading.
	stagingPrefix = "incoming:"
)

// Store puts and gets content.
type Store struct{ rdb redis.UniversalClient }

// New returns the store on a Redis.
func New(rdb redis.UniversalClient) Store { return Store{rdb} }

// Put stores content under its SHA-256. Unless a job comes to name the file, it expires.
func (b Store) Put(ctx context.Context, name string, content io.Reader) (tasks.File, error) {
	file, hash := tasks.File{Name: name}, sha256.New()
	// The content is read once, into a key of its own, so a file that changes meanwhile cannot end up
	// under a hash that is not its own.
	staging := keys.Blob(stagingPrefix + step.NewID())
	content = io.TeeReader(content, hash)
	for index := 0; ; index++ {
		chunk, err := io.ReadAll(io.LimitReader(content, chunkSize))
		if err != nil {
			return file, fmt.Errorf("read %s: %w", name, err)
		}
		pipe := b.rdb.TxPipeline()
		pipe.HSet(ctx, staging, strconv.Itoa(index), chunk)
		pipe.Expire(ctx, staging, grace)
		if cmds, err := pipe.Exec(ctx); err != nil {
			return file, fmt.Errorf("store %s: %w", name, redisconn.Explain(cmp.Or(cmds[0].Err(), err)))
		}
		file.Size += int64(len(chunk))
		if len(chunk) < chunkSize {
			break
		}
	}
	file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	s := step.New(ctx, b.rdb)
	s.Write("RENAME", staging, keys.Blob(file.SHA256))
	s.Write("HSET", keys.Blob(file.SHA256), unclaimedField, "1")
	s.Write("PERSIST", keys.Blob(file.SHA256))
	expire(s, file.SHA256, grace)
	_, err := s.Commit("put", nil) // it has no guard to fail
	return file, err
}

// Get writes a file's content to w, and checks it against its hash.
func (b Store) Get(ctx context.Context, file tasks.File, w io.Writer) error {
	hash := sha256.New()
	for index := int64(0); index*chunkSize < file.Size; index++ {
		chunk, err := b.rdb.HGet(ctx, keys.Blob(file.SHA256), strconv.FormatInt(index, 10)).Bytes()
		if errors.Is(err, redis.Nil) {
			return step.Errorf(step.ErrNotFound, "%s is no longer stored", file.Name)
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

// Keep makes a job an owner of content, which then does not expire.
func Keep(s *step.Step, sha, owner string) {
	s.Write("SADD", keys.BlobOwners(sha), owner)
	s.Write("HDEL", keys.Blob(sha), unclaimedField)
	s.Write("PERSIST", keys.Blob(sha))
}

// Free undoes Keep.
func Free(s *step.Step, sha, owner string) {
	s.Write("SREM", keys.BlobOwners(sha), owner)
	expire(s, sha, grace)
}

// Drop deletes content now, unless a job needs it.
func Drop(s *step.Step, sha string) { expire(s, sha, 0) }

func expire(s *step.Step, sha string, after time.Duration) {
	s.Write("FREE", keys.Blob(sha), keys.BlobOwners(sha), step.Seconds(after))
}

// Scrub deletes content that is only waiting to expire, such as the evidence of a hold that has cleared.
func Scrub(ctx context.Context, rdb redis.UniversalClient, shas []string) error {
	for {
		s := step.New(ctx, rdb)
		for _, sha := range shas {
			left, err := rdb.TTL(ctx, keys.Blob(sha)).Result()
			unclaimed, other := s.Field(keys.Blob(sha), unclaimedField)
			if err := cmp.Or(err, other); err != nil {
				return err
			}
			if awaited := unclaimed != "" || strings.HasPrefix(sha, stagingPrefix); left >= 0 && (!awaited || left < grace-claimLimit) {
				Drop(s, sha)
			}
		}
		if s.Empty() {
			return nil
		}
		if taken, err := s.Commit("scrub", nil); taken || err != nil {
			return err
		}
	}
}

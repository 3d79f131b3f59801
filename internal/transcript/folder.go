package transcript

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// stamp is a time in a file's name.
const stamp = "20060102T150405.000Z"

// Folder is a directory of transcript files, one for each conversation.
type Folder struct {
	Ledger *ledger.Ledger
	Dir    string
}

// Update brings a conversation's file up to date. It fetches only the turns that the file lacks, unless
// earlier ones have changed. A file that holds anything that the new one would not is moved aside first.
func (f Folder) Update(ctx context.Context, key string) (saved tasks.SavedFile, err error) {
	c, err := f.Ledger.Conversation(ctx, key)
	if err == nil && c.ID != "" && c.Turns > 0 {
		err = f.inTurn(ctx, func(dir string) error {
			err := f.erase(ctx, dir)
			if err == nil {
				saved, err = f.update(ctx, dir, c)
			}
			return err
		})
	}
	if errors.Is(err, ledger.ErrNotFound) { // it has been forgotten
		err = nil
	}
	return saved, err
}

// inTurn works on the folder alone, since lanes and commands may share it.
func (f Folder) inTurn(ctx context.Context, work func(dir string) error) error {
	dir, err := privateDir(f.Dir)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return work(dir)
}

func (f Folder) update(ctx context.Context, dir string, c *ledger.Conversation) (saved tasks.SavedFile, err error) {
	path := filepath.Join(dir, url.QueryEscape(c.ID)+".md")
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return saved, err
	}
	content, stale, err := f.revise(ctx, c.Key, old)
	if err == nil && stale {
		aside := path + ".stale-" + time.Now().UTC().Format(stamp)
		if err = os.Rename(path, aside); err == nil {
			saved.Stale = aside
		}
	}
	if err == nil && !bytes.Equal(content, old) {
		err = atomic.WriteFile(path, bytes.NewReader(content))
	}
	if err == nil {
		saved.File = path
	}
	return saved, err
}

// revise returns what a file should hold, and whether what it holds now must be kept.
func (f Folder) revise(ctx context.Context, key string, old []byte) (content []byte, stale bool, err error) {
	body, was, intact := unseal(old)
	stale = len(old) > 0
	if intact && was.key == key {
		r, err := f.Ledger.Read(ctx, key, was.turns-1)
		if err != nil {
			return nil, false, err
		}
		turns := turnsOf(r.Entries)
		if len(turns) > 0 && r.Revision == was.revision && bytes.HasSuffix(body, []byte(sections(turns[:1], was.turns-1))) {
			return seal(append(bytes.Clone(body), sections(turns[1:], was.turns)...), r), false, nil
		}
		// Filling a gap, or completing a turn, loses nothing.
		stale = r.Revision <= was.revision || r.Replaced != was.replaced
	}
	r, err := f.Ledger.Read(ctx, key, 0)
	if err != nil {
		return nil, false, err
	}
	content = seal([]byte("# Conversation "+r.ID+"\n\n"+sections(turnsOf(r.Entries), 0)), r)
	return content, stale && !bytes.Equal(content, old), nil
}

// A file's last line says which state of the ledger it was written from.
const sealFormat = "<!-- cbq %s turns=%d revision=%d replaced=%d crc=%08x -->\n"

type sealed struct {
	key                       string
	turns, revision, replaced int
}

func seal(body []byte, r *ledger.Reading) []byte {
	return fmt.Appendf(body, sealFormat, r.Key, r.Turns, r.Revision, r.Replaced, crc32.ChecksumIEEE(body))
}

// unseal reports whether a file is just as cbq wrote it.
func unseal(file []byte) (body []byte, s sealed, intact bool) {
	body = file[:bytes.LastIndexByte(bytes.TrimSuffix(file, []byte("\n")), '\n')+1]
	var sum uint32
	_, err := fmt.Sscanf(string(file[len(body):]), sealFormat, &s.key, &s.turns, &s.revision, &s.replaced, &sum)
	return body, s, err == nil && s.turns > 0 && sum == crc32.ChecksumIEEE(body)
}

// privateDir makes a directory that only the user can enter, unless it exists, and returns its whole path.
func privateDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

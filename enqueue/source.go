package enqueue

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"

	"cbq/internal/ledger"
	"cbq/internal/ledger/batches"
)

// Stream is the File of a batch whose rows come from standard input or a pipe.
const Stream = "-"

// sampleSize is how many prompts a batch remembers by their hashes, to know its file under another name.
const sampleSize = 16

// OtherFileError means that a batch was read from another file, and that these rows may or may not be that one's.
// Set Replace if they are, and choose another Name if not. It is an ErrRefused.
type OtherFileError struct {
	Batch string
	File  string // that the batch remembers; empty for none
}

func (e *OtherFileError) Error() string {
	switch e.File {
	case "":
		return fmt.Sprintf("batch %q remembers no file, and has rows that this one lacks", e.Batch)
	case Stream:
		return fmt.Sprintf("batch %q was read from standard input, with other rows", e.Batch)
	}
	return fmt.Sprintf("batch %q was read from %s, and this may be another file", e.Batch, e.File)
}

func (e *OtherFileError) Unwrap() error { return ErrRefused }

func hostname() string {
	host, _ := os.Hostname() // without one, the path alone tells files apart
	return host
}

// isAt reports whether a batch's file is the one at this path.
func isAt(b *ledger.Batch, path string) bool {
	if b.File == "" || b.File == Stream || b.Host != hostname() {
		return false
	}
	was, err := os.Stat(b.File)
	now, other := os.Stat(path)
	return b.File == path || err == nil && other == nil && os.SameFile(was, now)
}

func fileHash(path string) string {
	data, _ := os.ReadFile(path) // what cannot be read counts as empty, which no batch's file is
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// pathInUse reports whether some file, edited or another, is known to be where a batch's was.
func pathInUse(b *ledger.Batch) bool {
	_, err := os.Stat(b.File)
	return b.File != Stream && b.Host == hostname() && err == nil
}

// stillThere reports whether a batch's file is known to be where it was, and as it was.
func stillThere(b *ledger.Batch) bool { return pathInUse(b) && fileHash(b.File) == b.Hash }

// claim decides whether a rehearsed run may have the batch, so that two files never mix.
func (c *Client) claim(ctx context.Context, b *Batch, run *batches.Run, placed []batches.Placed) error {
	was, next := &run.Was, &run.Next
	if b.File == "" {
		if was.File != "" && was.File != Stream {
			return refusef("batch %q is the file %s; add the rows there, or use another batch", b.Name, was.File)
		}
		return nil
	}
	if !b.Replace && was.Part != next.Part && was.Content != next.Content && isAt(was, b.File) && stillThere(was) {
		return &OtherFileError{b.Name, was.File}
	}
	if !b.Replace && isAt(was, b.File) && was.Spelling != next.Spelling && was.Spelling != "" {
		return refusef("batch %q has this folder as %q, and as %q every file would be sent again. Write it as before, or use a new batch", b.Name, was.Spelling, next.Spelling)
	}
	if b.Replace || isAt(was, b.File) && was.Hash == next.Hash {
		return nil
	}
	if was.Content == next.Content {
		if stillThere(was) { // a copy gets the same answers, and the batch stays with its file
			next.File, next.Host, next.Hash = was.File, was.Host, was.Hash
		}
		return nil
	}
	had, err := c.ledger.CountRows(ctx, b.Name)
	kept := int64(0)
	for _, row := range placed {
		if row.Listed {
			kept++
		}
	}
	switch {
	case err != nil:
		return err
	case was.File == Stream && b.File == Stream && kept > 0 && 2*kept >= had:
	case isAt(was, b.File) && (kept > 0 || sharedPrompts(was, b.promptHashes()) > 0): // it has been edited
	case !pathInUse(was) && !was.Incomplete && kept == had: // it has moved, and no row would go
	default:
		return &OtherFileError{b.Name, was.File}
	}
	return nil
}

func shortHash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// promptHashes are sorted, so that the first few are a sample that most edits leave alone.
func (b Batch) promptHashes() []uint64 {
	rows := b.all().rows
	hashes := make([]uint64, len(rows))
	for i, row := range rows {
		hashes[i] = shortHash(row.prompt + row.variant)
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// sharedPrompts counts the prompts of a batch's sample that are among these.
func sharedPrompts(b *ledger.Batch, hashes []uint64) int {
	lacks := func(hash uint64) bool { _, found := slices.BinarySearch(hashes, hash); return !found }
	return len(slices.DeleteFunc(slices.Clone(b.Sample), lacks))
}

// BatchesOf lists the batches that were read from a file, and those of them that read it as it is now.
func (c *Client) BatchesOf(ctx context.Context, path string) (names, current []string, err error) {
	all, err := c.ledger.StoredBatches(ctx)
	hash := sync.OnceValue(func() string { return fileHash(path) })
	for name, batch := range all {
		if isAt(batch, path) {
			if names = append(names, name); batch.Hash == hash() {
				current = append(current, name)
			}
		}
	}
	slices.Sort(names)
	return names, current, err
}

// CheckRenamed returns an *OtherFileError if these rows are most like those of another batch, whose file has gone or changed.
func (c *Client) CheckRenamed(ctx context.Context, b Batch) error {
	all, err := c.ledger.StoredBatches(ctx)
	hashes, best, most := sync.OnceValue(b.promptHashes), b.Name, 0
	for name, batch := range all {
		switch shared := sharedPrompts(batch, hashes()); {
		case shared == 0 || 2*shared < len(batch.Sample) || batch.File == Stream:
		case name == b.Name && isAt(batch, b.File):
			return nil
		case stillThere(batch):
		case shared > most, shared == most && best != b.Name && (name == b.Name || batch.CreatedAt.After(all[best].CreatedAt)):
			best, most = name, shared
		}
	}
	if best != b.Name {
		return &OtherFileError{best, all[best].File}
	}
	return err
}

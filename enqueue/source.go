package enqueue

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"cbq/internal/ledger"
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

// stillThere reports whether a batch's file is known to be where it was.
func stillThere(b *ledger.Batch) bool {
	_, err := os.Stat(b.File)
	return b.File != Stream && b.Host == hostname() && err == nil
}

// claim decides whether a rehearsed run may have the batch, so that two files never mix.
func (c *Client) claim(ctx context.Context, b *Batch, run *ledger.Run, placed []ledger.Placed) error {
	was, next := &run.Was, &run.Next
	if b.File == "" {
		if was.File != "" && was.File != Stream {
			return refusef("batch %q is the file %s; add the rows there, or use another batch", b.Name, was.File)
		}
		return nil
	}
	if b.Replace || isAt(was, b.File) {
		return nil
	}
	if was.Content == next.Content {
		if stillThere(was) { // a copy gets the same answers, and the batch stays with its file
			next.File, next.Host = was.File, was.Host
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
	case !stillThere(was) && !was.Incomplete && kept == had: // it has moved, and no row would go
	default:
		return &OtherFileError{b.Name, was.File}
	}
	return nil
}

func promptHash(prompt string) uint64 {
	sum := sha256.Sum256([]byte(prompt))
	return binary.BigEndian.Uint64(sum[:])
}

// promptHashes are sorted, so that the first few are a sample that most edits leave alone.
func (b Batch) promptHashes() []uint64 {
	hashes := make([]uint64, len(b.Rows))
	for i := range b.Rows {
		hashes[i] = promptHash(b.Rows[i].Prompt)
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// BatchesOf lists the batches that were read from a file.
func (c *Client) BatchesOf(ctx context.Context, path string) (names []string, err error) {
	all, err := c.ledger.StoredBatches(ctx)
	for name, batch := range all {
		if isAt(batch, path) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// CheckRenamed returns an *OtherFileError if a batch does not exist yet, and has most of the prompts of one whose file has gone.
func (c *Client) CheckRenamed(ctx context.Context, b Batch) error {
	all, err := c.ledger.StoredBatches(ctx)
	if err != nil || all[b.Name] != nil {
		return err
	}
	hashes := b.promptHashes()
	var latest *OtherFileError
	for name, batch := range all {
		shared := 0
		for _, hash := range batch.Sample {
			if _, found := slices.BinarySearch(hashes, hash); found {
				shared++
			}
		}
		likely := shared > 0 && 2*shared >= len(batch.Sample) && batch.File != Stream && !stillThere(batch)
		if likely && (latest == nil || batch.CreatedAt.After(all[latest.Batch].CreatedAt)) {
			latest = &OtherFileError{name, batch.File}
		}
	}
	if latest != nil {
		return latest
	}
	return nil
}

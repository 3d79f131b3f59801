package enqueue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"cbq/tasks"
)

// Limits on a request's attachments.
const (
	MaxAttachments     = 20
	MaxAttachmentBytes = 128 << 20 // of each
)

func checkAttachments(paths []string) error {
	if len(paths) > MaxAttachments {
		return refusef("%d attachments are more than the limit of %d", len(paths), MaxAttachments)
	}
	for _, path := range paths {
		file, err := openAttachment(path)
		if err != nil {
			return err
		}
		_ = file.Close() // it was only read
	}
	return nil
}

func openAttachment(path string) (*os.File, error) {
	info, err := os.Stat(path) // opening a pipe would wait for its writer
	switch {
	case err != nil:
		return nil, refusef("cannot attach %q: %v", path, err)
	case !info.Mode().IsRegular():
		return nil, refusef("cannot attach %q: it is not a regular file", path)
	case info.Size() == 0:
		return nil, refusef("cannot attach %q: it is empty", path)
	case info.Size() > MaxAttachmentBytes:
		return nil, tooLarge(path)
	}
	if err := checkName("attachment's name", filepath.Base(path), 255); err != nil {
		return nil, err
	}
	file, err := os.Open(path) //nolint:gosec // the caller names its own files
	if err != nil {
		return nil, refusef("cannot attach %q: %v", path, err)
	}
	return file, nil
}

func tooLarge(path string) error {
	return refusef("cannot attach %q: it is larger than the limit of %d MiB", path, MaxAttachmentBytes>>20)
}

// describeAttachment is what store would make of a file.
func describeAttachment(path string) (tasks.File, error) {
	source, err := openAttachment(path)
	if err != nil {
		return tasks.File{}, err
	}
	defer func() { _ = source.Close() }() // it was only read
	hash := sha256.New()
	size, err := io.Copy(hash, source)
	return tasks.File{Name: filepath.Base(path), Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}

// store copies files into the ledger, so that later edits and the worker's own disk make no difference.
func (c *Client) store(ctx context.Context, paths []string) (files []tasks.File, err error) {
	for _, path := range paths {
		source, err := openAttachment(path)
		if err != nil {
			return nil, err
		}
		file, err := c.ledger.Put(ctx, filepath.Base(path), io.LimitReader(source, MaxAttachmentBytes+1))
		_ = source.Close()
		if err != nil {
			return nil, err
		}
		if file.Size > MaxAttachmentBytes {
			return nil, tooLarge(path)
		}
		files = append(files, file)
	}
	return files, nil
}

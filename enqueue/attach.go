package enqueue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"

	"cbq/tasks"
)

// Limits on a request's attachments.
const (
	MaxAttachments     = 20
	MaxAttachmentBytes = 128 << 20 // of each
)

// InlineFile is an attachment that is no file on this machine.
type InlineFile struct {
	Name    string `json:"name" jsonschema:"as the app is to see it, with no folder"`
	Content []byte `json:"content"`
}

// CheckInline reports what is wrong with files that are to go with the request.
func (req Request) CheckInline(files []InlineFile) error {
	if n := len(req.Attachments) + len(files); n > MaxAttachments {
		return refusef("%d attachments are more than the limit of %d", n, MaxAttachments)
	}
	for _, file := range files {
		if strings.Trim(file.Name, ". ") == "" || strings.ContainsAny(file.Name, `/\`) {
			return refusef("cannot attach %q: give a file's name, with no folder", file.Name)
		}
		if err := checkAttachment(file.Name, int64(len(file.Content))); err != nil {
			return err
		}
	}
	return nil
}

func checkAttachment(path string, size int64) error {
	switch {
	case size == 0:
		return refusef("cannot attach %q: it is empty", path)
	case size > MaxAttachmentBytes:
		return refusef("cannot attach %q: it is larger than the limit of %d MiB", path, MaxAttachmentBytes>>20)
	}
	return checkName("attachment's name", filepath.Base(path), 255)
}

func checkAttachments(paths []string) error {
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
	}
	if err := checkAttachment(path, info.Size()); err != nil {
		return nil, err
	}
	file, err := os.Open(path) //nolint:gosec // the caller names its own files
	if err != nil {
		return nil, refusef("cannot attach %q: %v", path, err)
	}
	return file, nil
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
		if err = cmp.Or(err, checkAttachment(path, file.Size)); err != nil { // it may have changed meanwhile
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

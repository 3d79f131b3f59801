package enqueue

import (
	"bytes"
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
	maxFileNameBytes   = 255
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
	return checkName("attachment's name", filepath.Base(path), maxFileNameBytes)
}

// Upload is one file as the app gets it.
type Upload struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Sources are the file that it is, or the text files that are packed into it.
	Sources []Source `json:"sources"`
	Packed  bool     `json:"packed,omitempty"`

	key string // the same for uploads that are
}

// Source is a file on this machine.
type Source struct {
	Name string `json:"name"` // from its folder's own name down, if a folder or a glob gave it
	Path string `json:"path"`
	Size int64  `json:"size"`
}

func (u Upload) open() (io.ReadCloser, error) {
	if u.Packed {
		text, err := pack(u.Sources)
		return io.NopCloser(bytes.NewReader(text)), err
	}
	return openAttachment(u.Sources[0].Path)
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

// describe is what store would make of an upload.
func (u Upload) describe() (tasks.File, error) {
	source, err := u.open()
	if err != nil {
		return tasks.File{}, err
	}
	defer source.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, source)
	return tasks.File{Name: u.Name, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}

// store copies an upload into the ledger, so that later edits and the worker's own disk make no difference.
func (c *Client) store(ctx context.Context, u Upload) (tasks.File, error) {
	source, err := u.open()
	if err != nil {
		return tasks.File{}, err
	}
	defer source.Close()
	file, err := c.ledger.Put(ctx, u.Name, io.LimitReader(source, MaxAttachmentBytes+1))
	return file, cmp.Or(err, checkAttachment(u.Name, file.Size)) // it may have changed meanwhile
}

// storeAll stores what the paths stand for, as at most so many files.
func (c *Client) storeAll(ctx context.Context, paths []string, room int) (files []tasks.File, err error) {
	found, err := gather(paths, room)
	for i := 0; i < len(found.Uploads) && err == nil; i++ {
		var file tasks.File
		file, err = c.store(ctx, found.Uploads[i])
		files = append(files, file)
	}
	return files, err
}

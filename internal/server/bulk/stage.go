package bulk

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"cbq/enqueue"
)

// Stage holds inline files on disk while a batch, whose rows take only paths, copies them into the ledger.
type Stage struct{ dir string }

// Add returns a path for each file. Equal files get the same one.
func (s *Stage) Add(files []enqueue.InlineFile) (paths []string, err error) {
	if err := (enqueue.Request{}).CheckInline(files); err != nil {
		return nil, malformed(err)
	}
	for _, file := range files {
		if s.dir == "" {
			if s.dir, err = os.MkdirTemp("", "cbq-batch-"); err != nil {
				return nil, err
			}
		}
		path := filepath.Join(s.dir, fmt.Sprintf("%x", sha256.Sum256(file.Content)), file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, file.Content, 0o600); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// Close deletes the files.
func (s *Stage) Close() error { return os.RemoveAll(s.dir) }

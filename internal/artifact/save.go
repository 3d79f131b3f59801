package artifact

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"cbq/tasks"
)

// Save writes a manifest's files, and last the manifest, into a new folder artifacts/CONVERSATION/TIME under
// dir, and returns that folder. Only the user can read it. If Save fails it leaves no such folder.
func Save(dir string, m *Manifest, files []tasks.File, read func(tasks.File, io.Writer) error) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	folder, err := newFolder(root, m)
	if err != nil {
		return "", fmt.Errorf("make a folder in %s: %w", dir, err)
	}
	for _, file := range files {
		if err := write(root, folder, file, read); err != nil {
			return "", errors.Join(fmt.Errorf("save %q: %w", file.Name, err), root.RemoveAll(folder))
		}
	}
	return filepath.Abs(filepath.Join(dir, folder))
}

// Dir is the folder, under the transcript folder, that has a conversation's artifacts.
func Dir(conversationID string) string {
	return filepath.Join("artifacts", cmp.Or(plainName(conversationID), "new-chat"))
}

func newFolder(root *os.Root, m *Manifest) (string, error) {
	parent := Dir(m.ConversationID)
	if err := root.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	// A root lets through a link that stays inside it.
	if info, err := root.Lstat(parent); err != nil || !info.IsDir() {
		return "", cmp.Or(err, fmt.Errorf("%s is a link", parent))
	}
	stem := filepath.Join(parent, m.CollectedAt.UTC().Format("2006-01-02T15-04-05Z"))
	for n, folder := 2, stem; ; n++ {
		if err := root.Mkdir(folder, 0o700); !errors.Is(err, fs.ErrExist) {
			return folder, err
		}
		folder = fmt.Sprintf("%s-%d", stem, n)
	}
}

func write(root *os.Root, folder string, file tasks.File, read func(tasks.File, io.Writer) error) error {
	if file.Name != filepath.Base(file.Name) || !filepath.IsLocal(file.Name) {
		return errors.New("that is not a plain file name")
	}
	out, err := root.OpenFile(filepath.Join(folder, file.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(read(file, out), out.Sync(), out.Close())
}

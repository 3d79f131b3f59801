package artifact

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cbq/tasks"
)

// Save writes a manifest's files, and last the manifest, into a new folder artifacts/CONVERSATION/TIME under
// dir, and returns that folder. Only the user can read it. If Save fails it leaves no such folder.
func Save(dir string, m *Manifest, files []tasks.File, read func(tasks.File, io.Writer) error) (string, error) {
	root, err := openRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	folder, err := newFolder(root, m)
	if err != nil {
		return "", fmt.Errorf("make a folder in %s: %w", dir, err)
	}
	for _, file := range files {
		if err := write(root, folder, file.Name, func(w io.Writer) error { return read(file, w) }); err != nil {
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

func openRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func write(root *os.Root, folder, name string, content func(io.Writer) error) error {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return errors.New("that is not a plain file name")
	}
	out, err := root.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(content(out), out.Sync(), out.Close())
}

// SaveRow writes the files of a batch's row, by name, into the folder ROW-JOB under dir. The folder appears whole,
// and one that is there already is left as it is.
func SaveRow(dir, row, jobID string, contents map[string]func(io.Writer) error) error {
	root, err := openRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	folder := strings.TrimLeft(plainName(strings.NewReplacer("/", "_", `\`, "_").Replace(row))+"-"+jobID, ".-")
	if _, err := root.Lstat(folder); err == nil {
		return nil
	}
	unfinished := "." + folder + ".part"
	if err := errors.Join(root.RemoveAll(unfinished), root.Mkdir(unfinished, 0o700)); err != nil {
		return err
	}
	for name, content := range contents {
		if err := write(root, unfinished, name, content); err != nil {
			return errors.Join(fmt.Errorf("save %q: %w", filepath.Join(folder, name), err), root.RemoveAll(unfinished))
		}
	}
	return root.Rename(unfinished, folder)
}

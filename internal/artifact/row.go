package artifact

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"cbq/tasks"
)

// SaveRow writes the files of a batch's row, by name, into the folder ROW-JOB under dir. The folder appears whole,
// and one that is there already is left as it is.
func SaveRow(dir, row, jobID string, contents map[string]func(io.Writer) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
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
		if err := write(root, unfinished, tasks.File{Name: name}, func(_ tasks.File, w io.Writer) error { return content(w) }); err != nil {
			return errors.Join(fmt.Errorf("save %q: %w", filepath.Join(folder, name), err), root.RemoveAll(unfinished))
		}
	}
	return root.Rename(unfinished, folder)
}

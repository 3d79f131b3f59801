package artifact_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"cbq/internal/artifact"
	"cbq/tasks"
)

func TestSaveFollowsNoLink(t *testing.T) {
	for _, link := range []string{"artifacts", "artifacts/chat"} {
		dir, outside := t.TempDir(), t.TempDir()
		path := filepath.Join(dir, link)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(outside, path)); err != nil {
			t.Fatal(err)
		}
		_, err := artifact.Save(dir, &artifact.Manifest{ConversationID: "chat"}, []tasks.File{{Name: "a.txt"}}, func(tasks.File, io.Writer) error { return nil })
		if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
			t.Errorf("with %s a link, Save gave %v and wrote %v through it", link, err, written)
		}
	}
}

package testkit

import (
	"bytes"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"cbq/internal/child"
)

// Serve starts a server and waits until its output matches the regular
// expression ready. It returns the process, which the caller must end, and the
// text that matched.
func Serve(t testing.TB, cmd *exec.Cmd, ready string) (process *child.Process, match string) {
	t.Helper()
	output := &watcher{want: regexp.MustCompile(ready), found: make(chan string, 1)}
	cmd.Stdout, cmd.Stderr = output, output
	process, err := child.Start(cmd)
	if err != nil {
		t.Fatalf("%v (`make test` installs what the tests need)", err)
	}
	select {
	case match = <-output.found:
		return process, match
	case <-process.Done():
	case <-time.After(Patience):
		process.Kill()
	}
	t.Fatalf("%s did not start (%v):\n%s", cmd.Path, process.Wait(), output.seen.String())
	return nil, ""
}

// watcher keeps a program's output until the awaited text appears.
type watcher struct {
	mu    sync.Mutex
	want  *regexp.Regexp
	seen  bytes.Buffer
	found chan string
}

func (w *watcher) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.want != nil {
		w.seen.Write(p)
		if match := w.want.Find(w.seen.Bytes()); match != nil {
			w.found <- string(match)
			w.want = nil
		}
	}
	return len(p), nil
}

package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"cbq/internal/test/testkit"
)

// Wreckage returns the folder in which a failed test leaves what it found.
func (r *Rig) Wreckage() string {
	dir := filepath.Join(testkit.Root(r.T), "wreckage", r.T.Name())
	_ = os.MkdirAll(dir, 0o750) // the test has failed already
	return dir
}

func (r *Rig) keepWreckage() {
	if !r.T.Failed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var journal []byte
	for e, err := range r.Client.Journal(ctx, "", false) {
		if err == nil {
			journal = fmt.Appendf(journal, "%s %s %s %s %s %s\n", e.Time.Format("15:04:05.000"), e.Lane, e.JobID, e.Type, e.Code, e.Message)
		}
	}
	_ = os.WriteFile(filepath.Join(r.Wreckage(), "journal.txt"), journal, 0o600)
	if r.App != nil {
		sends, _ := json.MarshalIndent(r.App.Sends(), "", " ")
		_ = os.WriteFile(filepath.Join(r.Wreckage(), "sends.json"), sends, 0o600)
	}
	r.T.Logf("wreckage is in %s; the journal ends:\n%s", r.Wreckage(), journal[max(0, len(journal)-4000):])
}

func (r *Rig) keepScreenshots() {
	if !r.T.Failed() {
		return
	}
	tabs, _ := r.Browser.Tabs()
	for i, tab := range tabs {
		_ = r.Browser.Screenshot(tab.ID, filepath.Join(r.Wreckage(), fmt.Sprintf("tab-%d.png", i)))
	}
}

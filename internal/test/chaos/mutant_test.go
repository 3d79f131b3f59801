package chaos

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/test/testkit"
)

// sabotage gives the start of a function's first line, and a statement to put after that line. With them a
// build of cbq drops the safeguard that SAFEGUARD_OFF names.
var sabotage = map[string]string{
	"func Dispatch(": `if off("write-ahead") { return 0, nil }`,
	"func (r *Round) Settle(": `if off("write-ahead") && r.Tabs.Active == nil && r.Job.OpenRound().State == "prepared" {
		return rounds.Abort(ctx, r.Ledger, r.Job, "no record of a send")
	}`,

	"func (t *Tab) Commit(": `if off("fence") { picker = "unfenced" }`,
	"api.commit = (":        `if (picker === 'unfenced') return only('Send control', sendControls()).click();`,

	"func attest(":                   `if off("attestation") { return len(view.Exchanges) - 1, byUniqueText }`,
	"func (r *Round) shows(":         `if off("attestation") && view.Route.ID != "" { return true }`,
	"func (f *follower) loadAfresh(": `if off("attestation") { f.Tabs.Loaded, f.Job.Attempt.Document = f.Tabs.Snapshot.Document, ""; return nil }`,
}

// mutant builds cbq from sabotaged copies of its files. The product itself has no such switch.
func mutant(t *testing.T) string {
	t.Helper()
	root, dir := testkit.Root(t), t.TempDir()
	overlay, found := map[string]string{}, map[string]int{}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	replace := func(path, content string) {
		overlay[path] = filepath.Join(dir, strings.ReplaceAll(strings.TrimPrefix(path, root), string(filepath.Separator), "-"))
		must(os.WriteFile(overlay[path], []byte(content), 0o600))
	}
	for _, folder := range []string{"browser", "worker", filepath.Join("internal", "ledger")} {
		must(filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			source := string(content)
			for start, statement := range sabotage {
				if before, after, there := strings.Cut(source, "\n"+start); there {
					found[start]++
					source = before + "\n" + start + strings.Replace(after, "\n", "\n"+statement+"\n", 1)
				}
			}
			if source == string(content) {
				return err
			}
			replace(path, source)
			if _, clause, isGo := strings.Cut("\n"+source, "\npackage "); isGo {
				replace(filepath.Join(filepath.Dir(path), "off.go"), "package "+strings.Fields(clause)[0]+`
					import "os"
					func off(name string) bool { return os.Getenv("SAFEGUARD_OFF") == name }`)
			}
			return err
		}))
	}
	for start := range sabotage {
		if found[start] != 1 {
			t.Fatalf("%q starts a line in %d files, want one", start, found[start])
		}
	}
	listing, err := json.Marshal(map[string]any{"Replace": overlay})
	must(err)
	must(os.WriteFile(filepath.Join(dir, "overlay.json"), listing, 0o600))
	return testkit.Build(t, filepath.Join(dir, "cbq"), "-tags=crashpoints", "-overlay="+filepath.Join(dir, "overlay.json"))
}

package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// The lines that the demo prints, and then the README's block of shell, are run as a new user would paste them.
func TestReadmeLeadsFromTheDemoToABatchsResults(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	readme, err := os.ReadFile(filepath.Join(testkit.Root(t), "README.md"))
	r.Must(err)
	block := regexp.MustCompile("(?s)```sh\n(cat > tickets.csv.*?)```").FindSubmatch(readme)
	if block == nil {
		t.Fatal("the README makes no tickets.csv")
	}

	demo, screen := r.Command("demo", "--headless"), rig.NewOutput()
	terminal, err := pty.Start(demo)
	r.Must(err)
	t.Cleanup(func() { _, _, _ = demo.Process.Signal(os.Interrupt), demo.Wait(), terminal.Close() })
	go func() { _, _ = io.Copy(screen, terminal) }() // until the terminal closes
	var pasted string
	testkit.Eventually(t, "the lines to paste", func() bool {
		pasted = regexp.MustCompile(`export CBQ_DATA_DIR=.*\n.* --not-sent`).FindString(strings.ReplaceAll(screen.String(), "\r", ""))
		return pasted != ""
	})

	r.Must(os.Mkdir(filepath.Join(r.Home, "bin"), 0o700))
	r.Must(os.Symlink(demo.Path, filepath.Join(r.Home, "bin", "cbq")))
	r.Renew()
	shell := exec.CommandContext(r.Ctx, "sh", "-ec", "unset CBQ_REDIS_URL CBQ_HOLD_GRACE\n"+pasted+"\n"+string(block[1]))
	shell.Env, shell.Dir = demo.Env, r.Home
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantContains(t, string(output), "kind,urgency", "The app crashes on start", "How do I export a report?")
	wantEqual(t, "rows that are done, with their fields", len(regexp.MustCompile(`(?m)^[12],.*bug,1`).FindAll(output, -1)), 2)
	wantEqual(t, "keys in the user's Redis", r.Redis.Client().DBSize(r.Ctx).Val(), 0)
}

package release

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

var dist = flag.String("dist", "", "the folder in which GoReleaser has left its packages")

func run(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, said)
	}
}

// mainJob follows the README with a program that is outside the checkout.
func mainJob(t *testing.T, program string) {
	r := rig.New(t, standin.Options{})
	r.Program = []string{program}
	r.UsePrivateRedis()
	r.OK("start")
	r.Enqueue("--alias", "a", "first")
	if answer := r.OK("enqueue", "--conversation", "a", "--wait", "second"); answer != standin.DefaultAnswer("second")+"\n" {
		t.Errorf("the answer is %q", answer)
	}
	r.WantSends("first", "second")
	if version := r.OK("version"); strings.Contains(version, "devel") {
		t.Errorf("the build has no version: %s", version)
	}
}

func TestInstalledFromAGitURL(t *testing.T) {
	if testing.Short() {
		t.Skip("left out: it compiles cbq afresh")
	}
	t.Parallel()
	dir := t.TempDir()
	clone, program := filepath.Join(dir, "clone"), filepath.Join(dir, "cbq")
	run(t, dir, "git", "clone", "--quiet", "--depth=1", "file://"+testkit.Root(t), clone)
	run(t, clone, "env", "GOBIN="+dir, "go", "install", "-buildvcs=true", "./cmd/cbq")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	mainJob(t, program)
}

func TestInstalledFromTheDebianPackage(t *testing.T) {
	if *dist == "" {
		t.Skip("left out: make release-test builds the package")
	}
	packages, _ := filepath.Glob(filepath.Join(*dist, "cbq_*_"+runtime.GOARCH+".deb"))
	if len(packages) != 1 {
		t.Fatalf("the packages are %q", packages)
	}
	root := t.TempDir()
	run(t, root, "mkdir", "-p", "var/lib/dpkg")
	run(t, root, "dpkg", "--root", root, "--log", "dpkg.log", "--force-not-root", "--force-bad-path", "--install", packages[0])
	for file, want := range map[string]string{
		"usr/share/man/man1/cbq-enqueue.1":          "--conversation",
		"usr/share/man/man1/cbq.1":                  "~/.local/share/cbq",
		"usr/share/bash-completion/completions/cbq": "__start_cbq",
		"usr/share/doc/cbq/docs/codes.md":           "SEND_UNCERTAIN",
		"usr/lib/systemd/user/cbq-worker.service":   "ExecStart=cbq ",

		"usr/share/doc/cbq/licenses/temml-0.14.0/LICENSE":         "MIT",
		"usr/share/doc/cbq/licenses/highlight.js-11.13.0/LICENSE": "BSD",
	} {
		if content, err := os.ReadFile(filepath.Join(root, file)); !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
	mainJob(t, filepath.Join(root, "usr/bin/cbq"))
}

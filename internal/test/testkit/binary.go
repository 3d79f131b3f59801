package testkit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var builds sync.Map // Build flags to a func() (string, error) that runs once.

// Binary returns the path of cbq built with the given tags, and with the race
// detector if the test has it. It builds once per test process.
func Binary(t testing.TB, tags ...string) string {
	t.Helper()
	root := Root(t)
	flags := []string{"-buildvcs=false", "-tags=" + strings.Join(slices.Sorted(slices.Values(tags)), ",")}
	once, _ := builds.LoadOrStore(fmt.Sprint(flags), sync.OnceValues(func() (string, error) { return build(root, flags) }))
	path, err := once.(func() (string, error))()
	must(t, err)
	return path
}

// build writes to a fixed place under bin/. No test is last, so none could
// remove a temporary file; and Go skips the link when the file is up to date.
func build(root string, flags []string) (string, error) {
	sum := sha256.Sum256([]byte(fmt.Sprint(flags)))
	dir := filepath.Join(root, "bin", fmt.Sprintf("test-%x", sum[:4]))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock")) // Packages are tested side by side.
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(dir, "cbq")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	return path, goBuild(root, path, flags)
}

// Build builds a cbq of the test's own at path, and returns that.
func Build(t testing.TB, path string, flags ...string) string {
	t.Helper()
	must(t, goBuild(Root(t), path, append(flags, "-buildvcs=false")))
	return path
}

func goBuild(root, path string, flags []string) error {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"./cmd/cbq"})...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build cbq: %w\n%s", err, output)
	}
	return nil
}

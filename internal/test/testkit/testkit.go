// Package testkit gives tests real servers and browsers of their own. Each is
// on its own loopback port and is removed when the test ends. A program that is
// not installed fails the test.
package testkit

import (
	"cmp"
	"context"
	"hash/crc32"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is meant to be reached only by a failing test.
const Patience = 2 * time.Minute

// impatience shortens it for somebody who expects a test to fail.
var impatience, _ = time.ParseDuration(os.Getenv("CBQ_TEST_PATIENCE"))

// Context returns a context that ends after Patience, or with the test.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(impatience, Patience))
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits until done is true, for a state that announces itself by no
// event. It fails the test, naming what it waited for, after Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(cmp.Or(impatience, Patience)); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// startDir is where the test process began: its package's folder.
var startDir, _ = os.Getwd()

// Root returns the repository's root directory.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("found no go.mod above %s", startDir)
	return ""
}

// Shared returns the path of an outside test file under ../shared, and skips
// the test if it is absent.
func Shared(t testing.TB, rel string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", rel)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("left out: it needs ../shared/%s, which is not part of the repository", rel)
	}
	return path
}

// NodeModules returns the directory of the npm packages that tests use.
func NodeModules(t testing.TB) string {
	t.Helper()
	path := filepath.Join(Root(t), ".ci", "node_modules")
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("the npm packages are missing; run `.ci/install npm`: %v", err)
	}
	return path
}

// Lacks fails a test in CI for want of something that not every machine can have, and elsewhere skips it.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("missing: " + what)
	}
	t.Skip("left out for want of " + what)
}

// Variants returns all that a test should be run with, or with -short the one that its name picks.
func Variants[T any](t testing.TB, all ...T) []T {
	if !testing.Short() {
		return all
	}
	at := int(crc32.ChecksumIEEE([]byte(t.Name())) % uint32(len(all)))
	return all[at : at+1]
}

// Long leaves a test to "make test-all".
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("left out with -short, for its length")
	}
}

// Size returns full, or with -short the smaller number.
func Size(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

var portsGiven sync.Map

// FreePort returns a loopback port that nothing listens on. It lies below the
// range that the system hands out, so that no outgoing connection takes it
// while its server is down for a restart.
func FreePort(t testing.TB) int {
	t.Helper()
	if runtime.GOOS == "linux" { // elsewhere net.Listen takes this lock itself
		// A child that is forked during the probe would keep the port until it has started.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	for range 1000 {
		port := 10000 + rand.IntN(16000)
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			must(t, listener.Close())
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

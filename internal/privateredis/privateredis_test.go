//go:build unix

package privateredis

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"cbq/internal/redisconn"
	"cbq/internal/test/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dataDir names a directory that does not exist yet.
func dataDir(t *testing.T, name string) string {
	dir := filepath.Join(t.TempDir(), name)
	t.Cleanup(func() {
		must(t, Stop(context.Background(), dir))
		if socket, _ := socketPath(filepath.Join(dir, "redis")); !strings.HasPrefix(socket, dir) {
			must(t, os.Remove(filepath.Dir(socket)))
		}
	})
	return dir
}

func connect(t *testing.T, start func(context.Context, string) (string, error), dir string) redis.UniversalClient {
	t.Helper()
	url, err := start(testkit.Context(t), dir)
	must(t, err)
	client, err := redisconn.Open(url)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func pid(t *testing.T, client redis.UniversalClient) int {
	t.Helper()
	info := redis.NewInfoCmd(t.Context(), "info")
	must(t, client.Process(t.Context(), info))
	n, err := strconv.Atoi(info.Item("Server", "process_id"))
	must(t, err)
	return n
}

func TestSimultaneousStartsShareOnePrivateServer(t *testing.T) {
	t.Parallel()
	ctx, dir := testkit.Context(t), dataDir(t, "d")
	var starts sync.WaitGroup
	for range 20 {
		starts.Go(func() {
			if _, err := Start(ctx, dir); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	log, err := os.ReadFile(filepath.Join(dir, "redis", logName))
	must(t, err)
	if n := strings.Count(string(log), "just started"); n != 1 {
		t.Errorf("%d servers started:\n%s", n, log)
	}

	client := connect(t, Start, dir)
	if warnings, _ := redisconn.Settings(ctx, client); len(warnings) > 0 {
		t.Error(warnings)
	}
	if port := client.ConfigGet(ctx, "port").Val()["port"]; port != "0" {
		t.Errorf("it listens on port %q", port)
	}
	info, err := os.Stat(filepath.Join(dir, "redis"))
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the directory's mode is %v", info.Mode())
	}
	if group, err := syscall.Getpgid(pid(t, client)); err != nil || group == syscall.Getpgrp() {
		t.Errorf("our Ctrl-C would reach the server (%v)", err)
	}
}

func TestDataSurvivesAKillAndAStop(t *testing.T) {
	t.Parallel()
	for _, name := range []string{`a "b' %20?#@é`, strings.Repeat("deep/", 40)} {
		ctx, dir := testkit.Context(t), dataDir(t, name)
		client := connect(t, Start, dir)
		must(t, client.Incr(ctx, "n").Err())
		must(t, syscall.Kill(pid(t, client), syscall.SIGKILL))

		client = connect(t, Existing, dir)
		must(t, client.Incr(ctx, "n").Err())
		must(t, Stop(ctx, dir))
		if client.Ping(ctx).Err() == nil {
			t.Error("it still answers after Stop")
		}
		if n := connect(t, Existing, dir).Get(ctx, "n").Val(); n != "2" {
			t.Errorf("%s: n is %q", name, n)
		}
	}
}

func TestLostSocketStartsNoSecondServer(t *testing.T) {
	t.Parallel()
	dir := dataDir(t, "d")
	connect(t, Start, dir)
	socket := filepath.Join(dir, "redis", socketName)
	must(t, os.Rename(socket, socket+"~"))
	if _, err := Start(testkit.Context(t), dir); err == nil || !strings.Contains(err.Error(), pidName) {
		t.Errorf("got %v", err)
	}
	must(t, os.Rename(socket+"~", socket))
}

func TestExistingAndStopCreateNothing(t *testing.T) {
	dir := dataDir(t, "d")
	if _, err := Existing(t.Context(), dir); !errors.Is(err, ErrNone) {
		t.Errorf("got %v", err)
	}
	must(t, Stop(t.Context(), dir))
	if _, err := os.Stat(dir); err == nil {
		t.Error("the directory was created")
	}
}

func TestDamagedDataIsReported(t *testing.T) {
	dir := dataDir(t, "d")
	must(t, os.MkdirAll(filepath.Join(dir, "redis"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "redis", "appendonly.aof"), []byte("not a log\n"), 0o600))
	if _, err := Existing(testkit.Context(t), dir); err == nil || !strings.Contains(err.Error(), "Bad file format") {
		t.Errorf("got %v", err)
	}
}

func TestMissingServerSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Start(t.Context(), dataDir(t, "d")); err == nil || !strings.Contains(err.Error(), "install redis") {
		t.Errorf("got %v", err)
	}
}

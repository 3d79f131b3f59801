//go:build unix

package privateredis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"cbq/internal/child"
	"cbq/internal/daemon"
)

const (
	socketName = "redis.sock"
	logName    = "redis.log"
	pidName    = "redis.pid"
	// turnLock is held by the one command that is starting or stopping the server.
	turnLock = "turn.lock"
	// lifeLock is held by the server itself, so that a lost socket can never
	// lead to two servers that append to one file.
	lifeLock = "life.lock"

	pollEvery = 5 * time.Millisecond
	// silenceLimit is how long a live server may give no answer at all.
	// One that answers that it is loading gets as long as it needs.
	silenceLimit = 4 * time.Second
	// launchLimit is the same for a server that has just been launched.
	launchLimit = 30 * time.Second
)

func start(ctx context.Context, dir string) (string, error) {
	socket, err := socketPath(dir)
	if err != nil {
		return "", err
	}
	address := (&url.URL{Scheme: "unix", Path: socket}).String()
	err = send(ctx, socket, "PING")
	if err == nil {
		return address, nil
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "", unresponsive(dir, err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	return address, inTurn(ctx, dir, func() error { return bringUp(ctx, dir, socket) })
}

func bringUp(ctx context.Context, dir, socket string) error {
	launched := false
	giveUp := time.Now().Add(silenceLimit)
	return daemon.Poll(ctx, pollEvery, func() (bool, error) {
		silence := send(ctx, socket, "PING")
		if silence == nil {
			return true, nil
		}
		life, err := claimLife(dir)
		if err != nil {
			return false, err
		}
		defer life.Close()
		switch {
		case life != nil && launched:
			err = fmt.Errorf("the server ended; %s says:\n%s", filepath.Join(dir, logName), logTail(dir))
		case life != nil:
			err, launched, giveUp = launch(dir, life), true, time.Now().Add(launchLimit)
		case errors.Is(silence, errLoading):
			giveUp = time.Now().Add(launchLimit)
		case time.Now().After(giveUp):
			err = unresponsive(dir, silence)
		}
		return false, err
	})
}

func launch(dir string, life *os.File) error {
	program, err := Program()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(dir, logName), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// Every path is relative, so the directory's name needs no quoting and may be of any length.
	cmd := exec.Command(program,
		"--port", "0", "--unixsocket", socketName, "--unixsocketperm", "700", "--pidfile", pidName,
		"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--maxmemory-policy", "noeviction",
		"--auto-aof-rewrite-min-size", "256mb") // or it would copy itself twice while it takes a long file
	cmd.Dir = dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{life}
	cmd.Env = append(os.Environ(), "LC_ALL=C") // Redis refuses to start under a locale that is not installed.
	_, err = child.Detach(cmd)
	return err
}

// Program finds the server that Start would run.
func Program() (string, error) {
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	install := "`sudo apt-get install redis-server` (Debian, Ubuntu) or `sudo dnf install valkey` (Fedora)"
	if runtime.GOOS == "darwin" {
		install = "`brew install redis`"
	}
	return "", fmt.Errorf("neither redis-server nor valkey-server is on PATH; run %s, or name a Redis with --redis", install)
}

func stop(ctx context.Context, dir string) error {
	socket, err := socketPath(dir)
	if err != nil {
		return err
	}
	return inTurn(ctx, dir, func() error {
		giveUp := time.Now().Add(launchLimit)
		return daemon.Poll(ctx, pollEvery, func() (bool, error) {
			if life, err := claimLife(dir); life != nil || err != nil {
				return true, cmp.Or(err, life.Close())
			}
			// A server that obeys hangs up without a reply; the lock tells the outcome.
			if err := send(ctx, socket, "SHUTDOWN"); err != nil && time.Now().After(giveUp) {
				return false, unresponsive(dir, err)
			}
			return false, nil
		})
	})
}

func inTurn(ctx context.Context, dir string, act func() error) error {
	turn := flock.New(filepath.Join(dir, turnLock))
	if _, err := turn.TryLockContext(ctx, pollEvery); err != nil {
		return fmt.Errorf("wait for another cbq command: %w", err)
	}
	defer turn.Close()
	return act()
}

// claimLife returns the locked life file, or nil while a server holds it.
// The lock is taken by hand because the file must be passed on to the server.
func claimLife(dir string) (*os.File, error) {
	life, err := os.OpenFile(filepath.Join(dir, lifeLock), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(life.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = life.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil
		}
		return nil, fmt.Errorf("lock %s: %w", life.Name(), err)
	}
	return life, nil
}

func unresponsive(dir string, cause error) error {
	return fmt.Errorf("the server runs but does not answer; end the process named in %s and try again: %w",
		filepath.Join(dir, pidName), cause)
}

func logTail(dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, logName))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-4):], "\n")
}

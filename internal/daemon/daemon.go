// Package daemon keeps track of the one background worker of a data directory.
//
// running.json names its process. The name counts only while that process holds a lock file that bears
// its id, which the system releases at its death. So an id that has passed to another program is never signalled.
package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

// ErrRunning means that the data directory has a daemon already.
var ErrRunning = errors.New("a daemon is running in this data directory")

// Info is the content of running.json.
type Info struct {
	PID       int       `json:"pid"`
	Host      string    `json:"host"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"started_at"`
	Ready     bool      `json:"ready"`
	Lanes     []string  `json:"lanes"`
	Redis     string    `json:"redis"` // without passwords; empty for the private one
	URL       string    `json:"url"`   // of its listener, if it has one
	Log       string    `json:"log"`
	Flags     []string  `json:"flags"`

	LaneSettings string `json:"lane_settings,omitempty"` // a digest of the settings file's [lanes.NAME]
}

// Home is a data directory.
type Home string

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// LogFile is where the daemon's log goes.
func (h Home) LogFile() string { return h.path("daemon.log") }

func (h Home) identity(pid int, options ...flock.Option) *flock.Flock {
	return flock.New(h.path("daemon-"+strconv.Itoa(pid)+".lock"), options...)
}

// Claim makes this process the daemon until release is called or it dies.
func (h Home) Claim() (release func(), err error) {
	sole := flock.New(h.path("daemon.lock"))
	switch got, err := sole.TryLock(); {
	case err != nil:
		return nil, err
	case !got:
		return nil, ErrRunning
	}
	h.clear()
	self := h.identity(os.Getpid())
	if err := self.Lock(); err != nil {
		return nil, errors.Join(err, sole.Close())
	}
	return func() {
		h.clear()
		_, _ = self.Close(), sole.Close() // the process is about to end
	}, nil
}

// clear removes the traces of a daemon. Any that stay are harmless, since nobody holds their lock.
func (h Home) clear() {
	locks, _ := fs.Glob(os.DirFS(string(h)), "daemon-*.lock")
	for _, name := range append(locks, "running.json") {
		_ = os.Remove(h.path(name))
	}
}

// Publish writes running.json in one move, for the process that has the claim.
func (h Home) Publish(info Info) error {
	info.PID, info.Log = os.Getpid(), h.LogFile()
	info.Host, _ = os.Hostname()
	content, err := json.Marshal(info)
	if err != nil {
		return err
	}
	return atomic.WriteFile(h.path("running.json"), bytes.NewReader(append(content, '\n')))
}

// State says whether there is a daemon.
type State string

// The states.
const (
	Stopped  State = "stopped"
	Stale    State = "stale" // running.json names no live daemon
	Starting State = "starting"
	Running  State = "running"
)

// Alive reports whether the state has a process.
func (s State) Alive() bool { return s == Starting || s == Running }

// Look reads running.json, and checks that the process that it names is the daemon. It writes nothing.
func (h Home) Look() (state State, info Info, err error) {
	content, err := os.ReadFile(h.path("running.json"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Stopped, info, nil
	case err != nil:
		return "", info, err
	case json.Unmarshal(content, &info) != nil:
		return Stale, Info{}, nil
	}
	switch held, err := locked(h.identity(info.PID, flock.SetFlag(os.O_RDONLY))); {
	case !held:
		return Stale, info, err
	case info.Ready:
		return Running, info, nil
	}
	return Starting, info, nil
}

func locked(lock *flock.Flock) (bool, error) {
	got, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !got && err == nil, errors.Join(err, lock.Close())
}

// Await asks until done says yes or fails, or ctx ends. Neither a file nor its lock announces a change.
func Await(ctx context.Context, done func() (bool, error)) error {
	return Poll(ctx, 10*time.Millisecond, done)
}

// Poll is Await with a given gap between two questions.
func Poll(ctx context.Context, gap time.Duration, done func() (bool, error)) error {
	for {
		if is, err := done(); is || err != nil {
			return err
		}
		select {
		case <-time.After(gap):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stop ends a daemon that Look has just found alive, and reports whether it had to be killed after grace.
func (h Home) Stop(ctx context.Context, info Info, grace time.Duration) (killed bool, err error) {
	if host, _ := os.Hostname(); host != info.Host {
		return false, fmt.Errorf("the daemon runs on %s, and must be stopped there", info.Host)
	}
	process, err := os.FindProcess(info.PID)
	if err != nil {
		return false, err
	}
	end := func(signal os.Signal) error {
		if err := process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("signal process %d: %w", info.PID, err)
		}
		limited, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		return Await(limited, func() (bool, error) {
			held, err := locked(h.identity(info.PID, flock.SetFlag(os.O_RDONLY)))
			return !held, err
		})
	}
	if runtime.GOOS != "windows" { // it has no gentler signal for a process without a console
		if err := end(syscall.SIGTERM); !errors.Is(err, context.DeadlineExceeded) {
			return false, err
		}
	}
	if err := end(os.Kill); err != nil {
		return true, err
	}
	if release, err := h.Claim(); err == nil { // otherwise a new daemon has tidied up
		release()
	}
	return true, nil
}

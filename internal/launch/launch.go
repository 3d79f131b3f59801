// Package launch finds a Chromium-family browser and starts it with a profile
// of its own and a debugging port.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"cbq/internal/child"
)

const (
	startLimit = time.Minute
	closeGrace = 5 * time.Second
	// portFile, in the profile, is where a browser given port 0 writes its choice.
	portFile = "DevToolsActivePort"
)

// The causes that Start can name.
var (
	ErrPortTaken    = errors.New("the debugging port is taken")
	ErrProfileInUse = errors.New("another browser is using the profile")
	ErrNoDisplay    = errors.New("there is no display to open a window on; run this on a desktop or under xvfb-run")
)

// Options says how to start a browser.
type Options struct {
	Path       string // The program; empty means Find.
	ProfileDir string // Required; created if absent.
	Port       int    // The debugging port; 0 means any free one.
	URL        string // The first page; empty means a blank one.
	Headless   bool
	Detach     bool     // Outlive this process and its Ctrl-C.
	Offline    bool     // Make no connection that a page did not ask for.
	Args       []string // Further flags.
	Env        []string // KEY=VALUE pairs added to the environment.
}

// Browser is a running browser.
type Browser struct {
	*child.Process
	Endpoint string // http://127.0.0.1:PORT
	// ProfileDir is the profile in use. It differs from the one asked for
	// when the browser is a snap that could not reach that one.
	ProfileDir string
}

// Close asks the browser to save its profile and quit, and waits until it has.
func (b *Browser) Close() { b.Stop(closeGrace) }

// Start starts a browser and returns once its debugging port answers.
// The context bounds the start only, not the browser's life.
func Start(ctx context.Context, opt Options) (*Browser, error) {
	b, err := start(ctx, opt)
	if err != nil {
		return nil, fmt.Errorf("start the browser: %w", err)
	}
	return b, nil
}

func start(ctx context.Context, opt Options) (*Browser, error) {
	if err := opt.resolve(); err != nil {
		return nil, err
	}
	if err := opt.claim(); err != nil {
		return nil, err
	}
	// A file and not a pipe, which would break under a browser that outlives us.
	output, err := os.CreateTemp(opt.ProfileDir, "start-*.log")
	if err != nil {
		return nil, err
	}
	defer os.Remove(output.Name())
	defer output.Close()

	cmd := exec.Command(opt.Path, opt.flags(os.Geteuid() == 0)...)
	cmd.Env = append(os.Environ(), opt.Env...)
	cmd.Stdout, cmd.Stderr = output, output
	run := child.Start
	if opt.Detach {
		run = child.Detach
	}
	process, err := run(cmd)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		if endpoint := opt.endpoint(); endpoint != "" && answers(ctx, endpoint) {
			return &Browser{Endpoint: endpoint, ProfileDir: opt.ProfileDir, Process: process}, nil
		}
		select {
		case <-process.Done():
			said, _ := os.ReadFile(output.Name()) // Without it the exit status still says something.
			return nil, opt.explainExit(cmd.ProcessState.ExitCode(), string(said))
		case <-ctx.Done():
			process.Kill()
			return nil, fmt.Errorf("wait for the debugging port: %w", ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// resolve fills in the program and the profile's real place.
func (o *Options) resolve() (err error) {
	if o.Port < 0 || o.Port > 65535 {
		return fmt.Errorf("%d is not a port", o.Port)
	}
	if o.ProfileDir == "" {
		return errors.New("no profile directory is set")
	}
	if o.ProfileDir, err = filepath.Abs(o.ProfileDir); err != nil {
		return err
	}
	if o.Path == "" {
		if o.Path, err = Find(); err != nil {
			return err
		}
	}
	if snap := snapName(o.Path); snap != "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		o.ProfileDir = snapProfile(snap, home, o.ProfileDir)
	}
	return nil
}

// claim checks that the profile and the port are free. The browser would not
// complain: it would open a tab in the other browser, or run without its port.
func (o *Options) claim() error {
	if socket, err := os.Readlink(filepath.Join(o.ProfileDir, "SingletonSocket")); err == nil {
		if conn, err := net.DialTimeout("unix", socket, time.Second); err == nil {
			_ = conn.Close()
			return o.profileInUse()
		}
	}
	if o.Port != 0 {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(o.Port))
		if err != nil {
			return fmt.Errorf("%w; close what uses it or choose another: %w", ErrPortTaken, err)
		}
		_ = listener.Close()
	}
	if err := os.Remove(filepath.Join(o.ProfileDir, portFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.MkdirAll(o.ProfileDir, 0o700)
}

func (o *Options) flags(root bool) []string {
	flags := []string{
		"--user-data-dir=" + o.ProfileDir, "--remote-debugging-port=" + strconv.Itoa(o.Port),
		"--no-first-run", "--no-default-browser-check",
	}
	if root {
		flags = append(flags, "--no-sandbox") // Chromium refuses to run as root without it.
	}
	if o.Headless {
		flags = append(flags, "--headless", "--disable-gpu")
	}
	if o.Offline {
		flags = append(flags, "--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--disable-quic", "--disable-domain-reliability", "--disable-default-apps", "--no-pings")
	}
	flags = append(flags, o.Args...)
	if o.URL == "" {
		return append(flags, "about:blank")
	}
	return append(flags, "--", o.URL) // So that the URL is never read as a flag.
}

// endpoint returns "" until the browser has chosen its port.
func (o *Options) endpoint() string {
	if o.Port != 0 {
		return "http://127.0.0.1:" + strconv.Itoa(o.Port)
	}
	text, err := os.ReadFile(filepath.Join(o.ProfileDir, portFile))
	port, _, whole := strings.Cut(string(text), "\n")
	if err != nil || !whole {
		return ""
	}
	return "http://127.0.0.1:" + port
}

func answers(ctx context.Context, endpoint string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/json/version", http.NoBody)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (o *Options) explainExit(code int, said string) error {
	const codeProfileInUse = 21
	switch {
	case strings.Contains(said, "Missing X server"), strings.Contains(said, "Failed to connect to Wayland"):
		return ErrNoDisplay
	case code == codeProfileInUse, code == 0: // With 0 it has handed its page to the other browser.
		return o.profileInUse()
	}
	lines := strings.Split(strings.TrimSpace(said), "\n")
	return fmt.Errorf("%s ended with status %d: %s", o.Path, code, strings.Join(lines[max(0, len(lines)-5):], "\n"))
}

func (o *Options) profileInUse() error {
	return fmt.Errorf("%w %s; close that browser first", ErrProfileInUse, o.ProfileDir)
}

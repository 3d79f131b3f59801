package testkit

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"cbq/internal/launch"
)

// lightFlags spare the processor. None of them changes how a page in the
// background is throttled or hidden, which the driver has to cope with.
var lightFlags = []string{
	"--disable-gpu", "--disable-extensions", "--disable-component-extensions-with-background-pages",
	"--disable-breakpad", "--disable-dev-shm-usage", "--mute-audio", "--window-size=1280,900",
	"--password-store=basic", "--use-mock-keychain", "--hide-crash-restore-bubble", "--no-proxy-server",
	"--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication," +
		"SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton",
	// Whatever a page links to, a test reaches only this machine.
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost",
}

// Browser is a Chromium that belongs to one test. Its methods act as a person
// at the keyboard would, over a connection of their own.
type Browser struct {
	Endpoint string // http://127.0.0.1:PORT

	t       testing.TB
	options launch.Options
	running *launch.Browser

	mu       sync.Mutex
	sessions map[string]*session
}

// Chromium starts a headless browser with one tab, and waits until that has
// loaded url (a blank page if empty). args are further flags.
func Chromium(t testing.TB, url string, args ...string) *Browser {
	t.Helper()
	return newBrowser(t, launch.Options{URL: url, Args: args, Headless: true})
}

// LightChromium is Chromium for a test that is about the page alone. With -short it is Chromium's headless
// shell, if that is installed, which has no windows and takes a third less of the processor.
func LightChromium(t testing.TB, url string) *Browser {
	t.Helper()
	options := launch.Options{URL: url, Headless: true}
	if testing.Short() && os.Getenv("CBQ_BROWSER") == "" {
		options.Path, _ = exec.LookPath("chromium-headless-shell")
	}
	return newBrowser(t, options)
}

// VisibleChromium is Chromium with a real window, on an Xvfb display of its own.
// Systems other than Linux have no Xvfb, and show the window on the desktop.
func VisibleChromium(t testing.TB, url string, args ...string) *Browser {
	t.Helper()
	if runtime.GOOS != "linux" {
		return newBrowser(t, launch.Options{URL: url, Args: args})
	}
	return newBrowser(t, launch.Options{
		URL:  url,
		Args: append([]string{"--ozone-platform=x11"}, args...),
		Env:  []string{virtualDisplay(t)},
	})
}

// virtualDisplay starts an Xvfb, and returns the variable that names it.
func virtualDisplay(t testing.TB, args ...string) string {
	t.Helper()
	args = append(args, "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp")
	xvfb, number := Serve(t, exec.Command("Xvfb", args...), `(?m)^\d+\n`)
	t.Cleanup(func() { xvfb.Stop(5 * time.Second) }) // Gently, so that it removes its socket.
	return "DISPLAY=:" + strings.TrimSpace(number)
}

func newBrowser(t testing.TB, options launch.Options) *Browser {
	t.Helper()
	// Not t.TempDir: the browser keeps a socket in here, whose path must be short.
	dir, err := os.MkdirTemp("", "cbq-")
	must(t, err)
	options.ProfileDir = dir
	options.Env = append(options.Env, "TMPDIR="+dir)
	options.Port = FreePort(t)
	options.Offline = true
	options.Args = append(append([]string{}, lightFlags...), options.Args...)
	b := &Browser{Endpoint: "http://" + loopback(options.Port), t: t, options: options, sessions: map[string]*session{}}
	t.Cleanup(func() {
		b.Kill()
		// A dying helper process may still be writing to the profile.
		Eventually(t, "the profile to be removed", func() bool {
			return os.RemoveAll(dir) == nil && (b.running == nil || os.RemoveAll(b.running.ProfileDir) == nil)
		})
	})
	b.Restart()
	return b
}

// PID is the id of the browser's process, and of the group that has its helpers.
func (b *Browser) PID() int { return b.running.PID() }

// Kill ends the browser as a crash would.
func (b *Browser) Kill() {
	if b.running != nil {
		b.running.Kill()
	}
	b.hangUp()
}

// Close quits the browser as a person would, so that it saves its profile.
func (b *Browser) Close() {
	b.running.Close()
	b.hangUp()
}

// Restart kills the browser if it runs, and starts it at its first URL with
// the same port and profile.
func (b *Browser) Restart() {
	b.t.Helper()
	b.Kill()
	var running *launch.Browser
	var err error
	// Where a script starts the browser, that can outlive the script for a moment.
	Eventually(b.t, "the killed browser to let go of its port", func() bool {
		running, err = launch.Start(Context(b.t), b.options)
		return b.running == nil || !errors.Is(err, launch.ErrPortTaken)
	})
	must(b.t, err)
	b.running = running
	Eventually(b.t, "the first tab to load", func() bool {
		tabs, err := b.Tabs()
		return err == nil && len(tabs) > 0 && b.loaded(tabs[0].ID, b.options.URL)
	})
}

package testkit

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"cbq/internal/launch"
)

// Everyday is a visible Chromium as a person has it: started with no debugging flag, and with remote debugging switched
// on in its settings. It asks before each connection, so the test works it by screen, mouse and keyboard.
type Everyday struct {
	t       testing.TB
	display string
	screen  string // the file that holds the display's pixels
}

// EverydayChromium starts one with a profile in the given folder, and a tab for each URL. The first, which is in
// front, must be a white page.
func EverydayChromium(t testing.TB, profile string, urls ...string) *Everyday {
	t.Helper()
	program, err := launch.Find()
	must(t, err)
	dir, err := os.MkdirTemp("", "cbq-")
	must(t, err)
	t.Cleanup(func() {
		Eventually(t, "the profile to be removed", func() bool { return os.RemoveAll(dir) == nil && os.RemoveAll(profile) == nil })
	})
	e := &Everyday{t: t, display: virtualDisplay(t, "-fbdir", dir), screen: filepath.Join(dir, "Xvfb_screen0")}
	must(t, os.MkdirAll(profile, 0o700))
	must(t, os.WriteFile(filepath.Join(profile, "Local State"), []byte(`{"devtools":{"remote_debugging":{"user-enabled":true}}}`), 0o600))
	// It takes the port that it had last, and would otherwise take the default.
	must(t, os.WriteFile(filepath.Join(profile, "DevToolsActivePort"), []byte(strconv.Itoa(FreePort(t))), 0o600))

	flags := []string{
		"--user-data-dir=" + profile, "--ozone-platform=x11", "--no-first-run", "--no-default-browser-check", "--no-sandbox",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
	}
	cmd := exec.Command(program, slices.Concat(flags, lightFlags, urls)...)
	cmd.Env = append(os.Environ(), e.display, "TMPDIR="+dir, "HOME="+dir)
	process, _ := Serve(t, cmd, "DevTools listening on")
	t.Cleanup(process.Kill)
	return e
}

// Input gives xdotool a command, such as "key ctrl+2".
func (e *Everyday) Input(args ...string) {
	e.t.Helper()
	cmd := exec.Command("xdotool", args...)
	cmd.Env = []string{e.display}
	if said, err := cmd.CombinedOutput(); err != nil {
		e.t.Fatalf("xdotool %v: %v: %s", args, err, said)
	}
}

// question finds the lower right corner of the browser's question: a white box over a dimmed page.
func (e *Everyday) question() (x, y int, asking bool) {
	e.t.Helper()
	dump, err := os.ReadFile(e.screen)
	must(e.t, err)
	const width, height = 1280, 900
	pixels := dump[len(dump)-4*width*height:]
	colour := func(x, y int) uint32 { return binary.LittleEndian.Uint32(pixels[4*(y*width+x):]) & 0xffffff }
	dim := colour(width-100, height-200)
	if dim < 0x404040 || dim > 0xc0c0c0 {
		return 0, 0, false
	}
	const white, margin = 0xffffff, 10
	x, y = width/2, height-200
	for y > margin && colour(x, y) != white {
		y--
	}
	for x < width-1 && colour(x, y-margin) == white {
		x++
	}
	return x, y, y > margin
}

// Asking reports whether the browser is asking to allow a connection.
func (e *Everyday) Asking() bool {
	_, _, asking := e.question()
	return asking
}

// Answer clicks Allow or Cancel whenever the question shows, until the answer has been heard.
func (e *Everyday) Answer(allow bool, heard func() bool) {
	e.t.Helper()
	fromEdge := map[bool]int{true: 60, false: 150}[allow]
	var clicked time.Time
	Eventually(e.t, "the browser's question to be answered", func() bool {
		x, y, asking := e.question()
		if asking && time.Since(clicked) > time.Second { // it ignores a click that comes quickly
			e.Input("mousemove", fmt.Sprint(x-fromEdge), fmt.Sprint(y-38), "click", "1")
			clicked = time.Now()
		}
		return !asking && heard()
	})
}

package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const snapChromium = "/snap/bin/chromium"

// Find returns the browser named by CBQ_BROWSER, or else the first of Chrome,
// Chromium, Edge and Brave that is on PATH or in its usual place.
func Find() (string, error) {
	if name := os.Getenv("CBQ_BROWSER"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("CBQ_BROWSER: %w", err)
		}
		return path, nil
	}
	names := []string{
		"google-chrome", "google-chrome-stable", "chrome", "chromium", "chromium-browser",
		"microsoft-edge", "microsoft-edge-stable", "msedge", "brave-browser", "brave",
	}
	for _, name := range append(names, usualPlaces()...) {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("found no Chrome, Chromium, Edge or Brave; " + installAdvice() + ", or set CBQ_BROWSER to the browser's path")
}

func usualPlaces() []string {
	var places []string
	switch runtime.GOOS {
	case "darwin":
		for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"} {
			program := filepath.Join("/Applications", app+".app", "Contents", "MacOS", app)
			places = append(places, program, filepath.Join(os.Getenv("HOME"), program))
		}
	case "windows":
		for _, program := range []string{
			`Google\Chrome\Application\chrome.exe`, `Chromium\Application\chrome.exe`,
			`Microsoft\Edge\Application\msedge.exe`, `BraveSoftware\Brave-Browser\Application\brave.exe`,
		} {
			for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if root := os.Getenv(variable); root != "" {
					places = append(places, filepath.Join(root, program))
				}
			}
		}
	default:
		places = []string{
			"/opt/google/chrome/chrome", "/usr/bin/chromium", snapChromium,
			"/opt/microsoft/msedge/msedge", "/opt/brave.com/brave/brave",
		}
	}
	return places
}

func installAdvice() string {
	switch runtime.GOOS {
	case "darwin":
		return "run `brew install --cask google-chrome`"
	case "windows":
		return "run `winget install Google.Chrome`"
	default:
		return "run `sudo apt-get install chromium` (Debian) or `sudo snap install chromium` (Ubuntu)"
	}
}

// snapName returns the name of the snap that path runs, or "" if it runs none.
func snapName(path string) string {
	if name, ok := strings.CutPrefix(path, "/snap/bin/"); ok {
		return name
	}
	// Ubuntu's chromium-browser is a short script that hands over to the snap.
	if info, err := os.Stat(path); err == nil && info.Size() < 64<<10 {
		if script, err := os.ReadFile(path); err == nil && strings.Contains(string(script), snapChromium) {
			return "chromium"
		}
	}
	return ""
}

// snapProfile returns dir if a snap can use it, and otherwise a fixed place of
// its own in the snap's folder. A snap sees only the home directory, without
// the hidden folders at its top.
func snapProfile(snap, home, dir string) string {
	if rel, err := filepath.Rel(home, dir); err == nil && !strings.HasPrefix(rel, ".") {
		return dir
	}
	sum := sha256.Sum256([]byte(dir))
	return filepath.Join(home, "snap", snap, "common", fmt.Sprintf("cbq-%x", sum[:6]))
}

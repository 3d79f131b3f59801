package browser

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"cbq/tasks"
)

// FullEndpoint spells the folder of "auto:FOLDER" so that it means the same to every process. No shell expands a ~ there.
func FullEndpoint(endpoint string) string {
	folder, named := strings.CutPrefix(endpoint, "auto:")
	if !named {
		return endpoint
	}
	if folder == "" {
		return "auto"
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(folder), "~/") {
		folder = filepath.Join(home, folder[2:])
	}
	if full, err := filepath.Abs(folder); err == nil {
		folder = full
	}
	return "auto:" + folder
}

// findEveryday finds the one browser that has remote debugging switched on. That asks the person nothing.
func findEveryday(ctx context.Context, endpoint string) (activePort, error) {
	folders, where := everydayProfiles(), "of yours"
	if folder, named := strings.CutPrefix(FullEndpoint(endpoint), "auto:"); named {
		// The profile's path, as chrome://version shows it, is one below the folder that has the port.
		folders, where = []string{folder, filepath.Dir(folder)}, "with its profile in "+folder
	}
	var live []activePort
	for _, folder := range folders {
		if port, found := readActivePort(folder); found {
			if _, id, err := discover(ctx, port.Host); errors.Is(err, errAsksFirst) || err == nil && id == path.Base(port.Path) {
				live = append(live, port)
			}
		}
	}
	// Of the profiles that name one port, only the latest has it.
	slices.SortFunc(live, func(a, b activePort) int { return b.Written.Compare(a.Written) })
	if len(live) == 0 {
		return activePort{}, troublef(tasks.CodeBrowserUnreachable, "No browser %s is open for debugging. %s.", where, EverydayAdvice)
	}
	if other := slices.IndexFunc(live, func(port activePort) bool { return port.Host != live[0].Host }); other >= 0 {
		return activePort{}, troublef(tasks.CodeBrowserUnreachable, "More than one browser is open for debugging. Name one: --cdp %q or --cdp %q.",
			"auto:"+live[0].Folder, "auto:"+live[other].Folder)
	}
	return live[0], nil
}

// everydayProfiles lists the folders in which Chrome, Chromium, Edge and Brave keep this user's own profiles.
func everydayProfiles() (folders []string) {
	add := func(root string, names ...string) {
		for _, name := range names {
			if root != "" {
				folders = append(folders, filepath.Join(root, name))
			}
		}
	}
	config, _ := os.UserConfigDir() // without a home there are none
	home, _ := os.UserHomeDir()
	switch runtime.GOOS {
	case "darwin":
		add(config, "Google/Chrome", "Google/Chrome Beta", "Google/Chrome Dev", "Google/Chrome Canary", "Chromium", "Microsoft Edge", "BraveSoftware/Brave-Browser")
	case "windows":
		add(os.Getenv("LocalAppData"), "Google/Chrome/User Data", "Google/Chrome Beta/User Data", "Google/Chrome Dev/User Data", "Google/Chrome SxS/User Data",
			"Chromium/User Data", "Microsoft/Edge/User Data", "BraveSoftware/Brave-Browser/User Data")
	default:
		add(config, "google-chrome", "google-chrome-beta", "google-chrome-unstable", "chromium", "microsoft-edge", "BraveSoftware/Brave-Browser")
		add(home, "snap/chromium/common/chromium", ".var/app/com.google.Chrome/config/google-chrome", ".var/app/org.chromium.Chromium/config/chromium")
	}
	return folders
}

// activePort is where a browser has said that it can be debugged. It stays in the profile after the browser has gone.
type activePort struct {
	Folder  string
	Host    string // with the port
	Path    string // of the socket
	Written time.Time
}

// readActivePort reports false if a profile folder has no such word.
func readActivePort(folder string) (activePort, bool) {
	file := filepath.Join(folder, "DevToolsActivePort")
	info, errStat := os.Stat(file)
	text, errRead := os.ReadFile(file)
	lines := strings.Fields(string(text))
	if errStat != nil || errRead != nil || len(lines) != 2 || !strings.HasPrefix(lines[1], "/devtools/browser/") {
		return activePort{}, false
	}
	_, err := strconv.ParseUint(lines[0], 10, 16)
	return activePort{folder, "127.0.0.1:" + lines[0], lines[1], info.ModTime()}, err == nil
}

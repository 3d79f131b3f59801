//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSandboxIsOffOnlyForRoot(t *testing.T) {
	for _, root := range []bool{false, true} {
		if off := slices.Contains(new(Options).flags(root), "--no-sandbox"); off != root {
			t.Errorf("root %t: --no-sandbox %t", root, off)
		}
	}
}

func TestSnapGetsAProfileThatItCanReach(t *testing.T) {
	for dir, moved := range map[string]bool{"/home/u/cbq/.p": false, "/home/u/.local/cbq": true, "/tmp/p": true, "/home/u2": true} {
		got := snapProfile("chromium", "/home/u", dir)
		if moved && !strings.HasPrefix(got, "/home/u/snap/chromium/common/") || !moved && got != dir {
			t.Errorf("%s: got %s", dir, got)
		}
	}
	wrapper := filepath.Join(t.TempDir(), "chromium-browser")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\nexec /snap/bin/chromium\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if snapName(wrapper) != "chromium" || snapName("launch.go") != "" {
		t.Error("a snap's wrapper is not told from another file")
	}
}

func TestFindDoesNotPassOverAWrongSetting(t *testing.T) {
	t.Setenv("CBQ_BROWSER", filepath.Join(t.TempDir(), "absent"))
	if path, err := Find(); err == nil || !strings.Contains(err.Error(), "CBQ_BROWSER") {
		t.Errorf("got %q, %v", path, err)
	}
}

package standin

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// In a circle, which module runs first depends on where the circle is entered.
func TestScriptsImportInNoCircle(t *testing.T) {
	imported := regexp.MustCompile(`(?:from |await import\(|(?m:^)import )"\./([^"]+)"`)
	cleared := map[string]bool{}
	var visit func(chain []string, name string)
	visit = func(chain []string, name string) {
		if at := slices.Index(chain, name); at >= 0 {
			t.Fatalf("%s imports %s", strings.Join(chain[at:], " imports "), name)
		}
		if cleared[name] {
			return
		}
		source, err := os.ReadFile(filepath.Join("web", name))
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range imported.FindAllSubmatch(source, -1) {
			visit(append(chain, name), string(match[1]))
		}
		cleared[name] = true
	}
	visit(nil, "main.js")
	if scripts, _ := filepath.Glob("web/*.js"); len(cleared) != len(scripts)-1 { // types.js has only types
		t.Errorf("main.js leads to %d of %d scripts", len(cleared), len(scripts))
	}
}

package release

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cbq/browser/site"
	"cbq/internal/test/testkit"
)

func TestProfileInTheManualLoads(t *testing.T) {
	_, example, _ := strings.Cut(source(t, "docs/sites.md"), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	path := filepath.Join(t.TempDir(), "site.toml")
	if err := os.WriteFile(path, []byte(example), 0o600); err != nil {
		t.Fatal(err)
	}
	if profile, err := site.Load(path, ""); err != nil || profile.Timing.Load.Minutes() != 1 {
		t.Errorf("the example does not take effect: %v", err)
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	root := testkit.Root(t)
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, _ := os.ReadFile(page)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.\w+)?(?:#([\w-]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			content, err := os.ReadFile(target)
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", "[ -]") + `$`)
			if err != nil || link[2] != "" && !heading.Match(content) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), link[0])
			}
		}
	}
}

package folder

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cbq/internal/test/testkit"
)

// plant writes files. A content that starts with -> is a link.
func plant(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if target, link := strings.CutPrefix(content, "->"); err == nil && link {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func names(pattern string) string {
	listing, err := List(Split(pattern))
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, file := range listing.Files {
		all = append(all, file.Name)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestSecretsAndLinksStayBehind(t *testing.T) {
	t.Chdir(t.TempDir())
	key := "-----BEGIN " + `PRIVATE KEY-----\n` + strings.Repeat("QUJD", 16)
	plant(t, ".", map[string]string{
		"outside.txt": "x", ".gitignore": "*.log\r\nbuild/\r\n", "p/a.go": "x", "p/env.go": `const h = "-----BEGIN PRIVATE KEY-----"`, "p/[id]/b.go": "x", "p/in.txt": "->a.go",
		"p/.env": "x", "p/.ENV.local": "x", "p/prod.env": "x", "p/id_ed25519": "x", "p/tls.PEM": "x", "p/.ssh/config": "x", "p/.git/config": "x", "p/account.json": key,
		"p/empty.go": "", "p/out.txt": "->../outside.txt", "p/up": "->..", "p/env.txt": "->.env", "p/git.txt": "->.git/config", "p/key.txt": "->account.json", "p/dead": "->nothing",
		"q/a.log": "x", "q/log.txt": "->a.log", "q/a.md": "x", "q/d/b.md": "x", "q/build/c.md": "x", "q/build/c.log": "x",
	})
	for pattern, want := range map[string]string{
		"p": "[id]/b.go a.go env.go in.txt", "p/**/*.go": "[id]/b.go a.go env.go", "p/[id]/*.go": "b.go", "p/*.{txt,json}": "in.txt",
		"q/": "a.md d/b.md", "q/*.md": "a.md", "q/*/*.md": "d/b.md", "q/build": "c.md",
		"q/*.log": "it has no files but those that are left out unless named: a.log (in .gitignore)", "q/*.pdf": "no file is there, or matches",
		"q/[a": "there is no such file, and the pattern's brackets or braces do not pair up",
	} {
		if got := names(pattern); got != want {
			t.Errorf("%s gives %q, want %q", pattern, got, want)
		}
	}
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	root, files := t.TempDir(), map[string]string{}
	for _, dir := range []string{"", "a/", "b/", "a/b/", "a/b/a/", "b/c/"} {
		for _, name := range []string{"x.go", "y.log", "c.d", "{z}", "#n"} {
			files[dir+name] = "x"
		}
	}
	plant(t, root, files)
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = root, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init", "-q")
	lines := []string{"*", "*/", "a", "/a", "b/", "a/b", "a/*", "a/**", "**/b", "a/**/x.go", "**/a/*.log", "*.log", "*.go ", "/x.go", "[!x].*", "c*", "?.d", "{z}", `\#n`, "#n", "b/**/", "**", "/"}
	dice := rand.New(rand.NewPCG(3, 3))
	for range testkit.Size(1000, 100) {
		rules := map[string]string{}
		for _, file := range []string{".git/info/exclude", ".gitignore", "a/.gitignore"} {
			rules[file] = "\n"
			for range dice.IntN(4) {
				rules[file] += []string{"", "!"}[dice.IntN(2)] + lines[dice.IntN(len(lines))] + "\n"
			}
		}
		plant(t, root, rules)
		want := strings.Fields(git("ls-files", "--others", "--exclude-standard"))
		if slices.Sort(want); len(want) > 0 && names(root) != strings.Join(want, " ") {
			t.Fatalf("%q\n got %s\nwant %s", rules, names(root), strings.Join(want, " "))
		}
	}
}

package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// rule is a line of a .gitignore, as a glob. go-git's matcher is not used, since it lets "!*/" bring back every
// file in a folder.
type rule struct {
	dir, glob      string
	keeps, dirOnly bool
}

// plainBraces escapes braces, to which Git gives no meaning, unless they are escaped.
var plainBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`)

func parseRules(dir, text string) (rules []rule) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimRight(line, " \r\n"); strings.Trim(line, "!/") == "" || line[0] == '#' {
			continue
		} else if strings.HasSuffix(line, `\`) {
			line += " "
		}
		r := rule{dir: dir}
		line, r.keeps = strings.CutPrefix(line, "!")
		if line, r.dirOnly = strings.CutSuffix(line, "/"); !strings.Contains(line, "/") {
			line = "**/" + line
		}
		if strings.HasSuffix(line, "/**") { // what is inside, and not the folder itself
			line += "/*"
		}
		r.glob = plainBraces.Replace(strings.TrimPrefix(line, "/"))
		rules = append(rules, r)
	}
	return rules
}

// decider is the index of the rule that ignores a file, or -1.
func decider(rules []rule, file string, isDir bool) int {
	for i, r := range slices.Backward(rules) {
		name := strings.TrimPrefix(filepath.ToSlash(file[len(r.dir):]), "/")
		if (isDir || !r.dirOnly) && doublestar.MatchUnvalidated(r.glob, name) {
			if r.keeps {
				break
			}
			return i
		}
	}
	return -1
}

// ignorer applies the .gitignore files in and below a folder, and those above it up to the top of its repository.
type ignorer struct {
	root  string
	rules map[string][]rule // that hold in a folder, weakest first
}

func (g ignorer) ignores(file string, isDir bool) (bool, error) {
	rules, err := g.rulesIn(filepath.Dir(file))
	return decider(rules, file, isDir) >= 0, err
}

func (g ignorer) rulesIn(dir string) (rules []rule, err error) {
	if rules, known := g.rules[dir]; known {
		return rules, nil
	}
	sources, named := []string{".gitignore"}, len(dir) <= len(g.root)
	git, noGit := os.Stat(filepath.Join(dir, ".git"))
	if noGit == nil && git.IsDir() {
		sources = []string{".git/info/exclude", ".gitignore"}
	}
	if parent := filepath.Dir(dir); parent != dir && (noGit != nil || !named) {
		if rules, err = g.rulesIn(parent); err != nil {
			return nil, err
		}
	}
	for named && decider(rules, dir, true) >= 0 { // a folder that was asked for is wanted, though Git ignores it
		at := decider(rules, dir, true)
		rules = slices.Concat(rules[:at], rules[at+1:])
	}
	for _, source := range sources {
		text, err := os.ReadFile(filepath.Join(dir, source))
		if err == nil {
			rules = slices.Concat(rules, parseRules(dir, string(text)))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	g.rules[dir] = rules
	return rules, nil
}

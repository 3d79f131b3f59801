// Package folder finds the files that a folder or a glob stands for, less those that must not leave the machine unasked.
package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// MaxFiles is the most files that one folder or glob may stand for.
const MaxFiles = 100_000

// File is a file that was found.
type File struct {
	Name string // below the folder, with slashes
	Path string // on the disk, with no link in it
	Size int64
}

// Omission is a file, or with a slash at its end a folder, that was left out.
type Omission struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// Listing is what a folder or a glob stands for, in the order of the names.
type Listing struct {
	Files   []File
	LeftOut []Omission
}

// Described is how many omissions Describe names.
const Described = 8

// Describe names the first few omissions in a sentence.
func Describe(omissions []Omission) string {
	var names []string
	for _, o := range omissions[:min(len(omissions), Described)] {
		names = append(names, fmt.Sprintf("%s (%s)", o.Name, o.Why))
	}
	if len(omissions) > Described {
		names = append(names, fmt.Sprintf("and %d more", len(omissions)-Described))
	}
	return strings.Join(names, ", ")
}

// Split parts a folder or a glob into the folder in which all its files lie, and a glob for the names below that.
// What exists is taken as it is spelt, so a[1].txt is a file if there is one. For a file the glob is "".
func Split(pattern string) (dir, glob string) {
	if pattern == "" { // it does not mean the working folder
		return "", ""
	}
	pattern = filepath.Clean(pattern)
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		return pattern, "**"
	} else if err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return pattern, ""
	}
	for dir = pattern; dir != filepath.Dir(dir); {
		dir, glob = filepath.Dir(dir), path.Join(filepath.Base(dir), glob)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			break
		}
	}
	return dir, glob
}

// RealPath is a file's absolute path, with no link in it.
func RealPath(file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(file)
}

// Covers reports whether a folder or a glob stands for a file, which need not exist yet.
func Covers(pattern, file string) bool {
	dir, glob := Split(pattern)
	root, noRoot := RealPath(dir)
	parent, noParent := RealPath(filepath.Dir(file))
	name, unrelated := filepath.Rel(root, filepath.Join(parent, filepath.Base(file)))
	return cmp.Or(noRoot, noParent, unrelated) == nil && filepath.IsLocal(name) && doublestar.MatchUnvalidated(glob, filepath.ToSlash(name))
}

// List finds the files below dir whose names match a glob. It fails if there are none.
func List(dir, glob string) (Listing, error) {
	if !doublestar.ValidatePattern(glob) {
		return Listing{}, errors.New("there is no such file, and the pattern's brackets or braces do not pair up")
	}
	root, err := RealPath(dir)
	if err != nil {
		return Listing{}, err
	}
	w := &walk{root: root, glob: glob, ignorer: ignorer{root, map[string][]rule{}}}
	switch err := filepath.WalkDir(root, w.visit); {
	case err != nil:
		return Listing{}, err
	case len(w.Files) == 0 && len(w.LeftOut) > 0:
		return Listing{}, fmt.Errorf("it has no files but those that are left out unless named: %s", Describe(w.LeftOut))
	case len(w.Files) == 0:
		return Listing{}, errors.New("no file is there, or matches")
	}
	return w.Listing, nil
}

type walk struct {
	Listing
	root, glob string
	ignorer    ignorer
}

func (w *walk) name(file string) string {
	name, _ := filepath.Rel(w.root, file) // on another drive it is "", which is not local
	return filepath.ToSlash(name)
}

func (w *walk) visit(file string, entry fs.DirEntry, err error) error {
	if err != nil || file == w.root {
		return err
	}
	name := w.name(file)
	if entry.IsDir() {
		return w.enter(name)
	}
	if !doublestar.MatchUnvalidated(w.glob, name) {
		return nil
	}
	found := File{Name: name, Path: file}
	why, err := w.barred(name, false)
	if why == "" && err == nil && !entry.Type().IsRegular() {
		found.Path, why, err = w.follow(file)
	}
	if why == "" && err == nil {
		found.Size, why, err = inspect(found.Path)
	}
	switch {
	case err != nil:
		return err
	case why != "":
		w.LeftOut = append(w.LeftOut, Omission{name, why})
	case len(w.Files) == MaxFiles:
		return fmt.Errorf("it has more files than the limit of %d", MaxFiles)
	default:
		w.Files = append(w.Files, found)
	}
	return nil
}

func (w *walk) enter(name string) error {
	if !strings.Contains(w.glob, "**") && strings.Count(name, "/") >= strings.Count(w.glob, "/") {
		return fs.SkipDir // no name below it can match
	}
	why, err := w.barred(name, true)
	if why == "" || err != nil {
		return err
	}
	w.LeftOut = append(w.LeftOut, Omission{name + "/", why})
	return fs.SkipDir
}

// barred says why a name is left out, given that its folder is not.
func (w *walk) barred(name string, isDir bool) (why string, err error) {
	if why := byName(path.Base(name), isDir); why != "" {
		return why, nil
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return "its name is not printable", nil
	}
	ignored, err := w.ignorer.ignores(filepath.Join(w.root, name), isDir)
	if ignored {
		why = "in .gitignore"
	}
	return why, err
}

// follow gives a link's file, unless that would itself be left out.
func (w *walk) follow(link string) (file, why string, err error) {
	if file, err = filepath.EvalSymlinks(link); err != nil {
		return "", "a broken link", nil
	}
	name := w.name(file)
	if !filepath.IsLocal(name) {
		return "", "a link that leads outside", nil
	}
	for part := name; part != "." && why == "" && err == nil; part = path.Dir(part) {
		why, err = w.barred(part, part != name)
	}
	return file, why, err
}

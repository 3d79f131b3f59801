package enqueue

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cbq/internal/folder"
)

// Find lists the files that a folder or a glob stands for, as for a batch with a row for each, under names that
// start as the pattern does. It leaves out what an attachment would. A pattern that names a file gives that.
func Find(pattern string) (files []Source, leftOut []Omission, err error) {
	dir, glob := folder.Split(pattern)
	if glob == "" {
		info, err := os.Stat(dir)
		if err != nil || !info.Mode().IsRegular() {
			return nil, nil, refusef("no file or folder is called %q", pattern)
		}
		return []Source{{filepath.ToSlash(dir), dir, info.Size()}}, nil, nil
	}
	if files, leftOut, err = list(dir, glob, filepath.ToSlash(dir)); err != nil {
		return nil, nil, refusal(err.Error())
	}
	return files, leftOut, nil
}

func named(name string) (Source, error) {
	file, err := openAttachment(name)
	if err != nil {
		return Source{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Source{}, err
	}
	return Source{filepath.Base(name), name, info.Size()}, nil
}

// list names a folder's files below a label.
func list(dir, glob, label string) (files []Source, leftOut []Omission, err error) {
	listing, err := folder.List(dir, glob)
	for _, file := range listing.Files {
		files = append(files, Source{path.Join(label, file.Name), file.Path, file.Size})
	}
	for _, omission := range listing.LeftOut {
		omission.Name = strings.TrimPrefix(label+"/"+omission.Name, "./")
		leftOut = append(leftOut, omission)
	}
	return files, leftOut, err
}

// gather turns files, folders and globs into at most so many uploads. A file that is named always goes by itself.
func gather(paths []string, room int) (p Preview, err error) {
	var sets []string
	taken := map[string]bool{} // by real path
	for _, name := range paths {
		if _, glob := folder.Split(name); glob != "" {
			sets = append(sets, name)
			continue
		}
		file, err := named(name)
		if err != nil {
			return p, err
		}
		p.Uploads, taken[realPath(name)] = append(p.Uploads, single(file)), true
	}
	var found []Source
	for i, label := range labels(sets) {
		dir, glob := folder.Split(sets[i])
		files, leftOut, err := list(dir, glob, label)
		if err != nil {
			return p, refusef("cannot attach %q: %v", sets[i], err)
		}
		for _, file := range files {
			if !taken[file.Path] {
				found, taken[file.Path] = append(found, file), true
			}
		}
		dir = realPath(dir)
		wasNamed := func(o Omission) bool { return taken[filepath.Join(dir, strings.TrimPrefix(o.Name, label))] }
		p.LeftOut = append(p.LeftOut, slices.DeleteFunc(leftOut, wasNamed)...)
	}
	fitted, err := fit(found, room-len(p.Uploads), listKey(paths))
	p.Uploads = append(p.Uploads, fitted...)
	return p, err
}

func realPath(name string) string {
	name, _ = folder.RealPath(name) // it has just been read
	return name
}

// labels names each folder by itself, with as many folders above it as tell it from the others. So the names
// that the app gets are the same from any working folder.
func labels(sets []string) []string {
	dirs, names := make([][]string, len(sets)), make([]string, len(sets))
	for i, set := range sets {
		dir, _ := folder.Split(set)
		dirs[i] = strings.Split(filepath.ToSlash(realPath(dir)), "/")
	}
	for i, dir := range dirs {
		for n := 1; n <= len(dir); n++ {
			tail := dir[len(dir)-n:]
			names[i] = path.Join(tail...)
			if !slices.ContainsFunc(dirs, func(other []string) bool {
				return !slices.Equal(other, dir) && slices.Equal(other[max(len(other)-n, 0):], tail)
			}) {
				break
			}
		}
	}
	return names
}

// single uploads a file under its path, with two underscores for each slash, which no file dialog gives an app.
func single(s Source) Upload {
	return Upload{Name: strings.ReplaceAll(s.Name, "/", "__"), Size: s.Size, Sources: []Source{s}, key: s.Name + "\x00" + s.Path}
}

// fit gives each file an upload of its own if there is room, and otherwise packs the text files into one.
func fit(files []Source, room int, key string) (uploads []Upload, err error) {
	crowded := len(files) > room || slices.ContainsFunc(files, func(s Source) bool { return len(single(s).Name) > maxFileNameBytes })
	var texts []Source
	var size int64
	for _, file := range files {
		if err := checkAttachment(file.Path, file.Size); err != nil {
			return nil, err
		}
		var err error
		if crowded {
			_, err = folder.ReadText(file.Path, MaxAttachmentBytes)
		}
		switch {
		case crowded && err == nil:
			texts, size = append(texts, file), size+file.Size
		case err == nil, errors.Is(err, folder.ErrBinary), errors.Is(err, folder.ErrEncoding):
			uploads = append(uploads, single(file))
			if err := checkAttachment(single(file).Name, file.Size); err != nil {
				return nil, err
			}
		default:
			return nil, refusef("cannot attach %q: %v", file.Path, err)
		}
		if size > MaxAttachmentBytes {
			return nil, refusef("the text files to attach are together larger than the limit of %d MiB; name fewer, with a glob such as 'src/**/*.go'", MaxAttachmentBytes>>20)
		} else if len(uploads)+min(len(texts), 1) > room {
			return nil, refusef("with %s the attachments are more than the limit of %d, and only UTF-8 text can be packed; name fewer, with a glob such as 'src/**/*.go'",
				uploads[len(uploads)-1].Sources[0].Name, MaxAttachments)
		}
	}
	if len(texts) == 0 {
		return uploads, nil
	}
	text, err := pack(texts)
	packed := Upload{Name: packName, Size: int64(len(text)), Sources: texts, Packed: true, key: "\x00" + key}
	return append([]Upload{packed}, uploads...), cmp.Or(err, checkAttachment(packed.Name, packed.Size))
}

const packName = "packed-files.txt"

var backticks = regexp.MustCompile("`{3,}")

// pack puts each text under its path, in a fence longer than any that it holds, so that none can pass for another file.
func pack(files []Source) ([]byte, error) {
	all := fmt.Appendf(nil, "This holds %d files. Each stands whole in a code fence, below a line with its path.\n", len(files))
	for _, file := range files {
		text, err := folder.ReadText(file.Path, MaxAttachmentBytes)
		if err != nil {
			return nil, refusef("cannot attach %q: %v", file.Path, err)
		}
		fence := "```"
		for _, run := range backticks.FindAllString(text, -1) {
			fence = max(fence, run+"`")
		}
		all = fmt.Appendf(all, "\n## File: %s\n%s\n%s\n%[2]s\n", file.Name, fence, strings.TrimSuffix(text, "\n"))
	}
	return all, nil
}

package batch

import (
	"errors"
	"fmt"
	"slices"

	"cbq/enqueue"
	"cbq/internal/folder"
)

// Each makes a row of each file that the source's Path stands for, which is a folder or a glob. A row is known by its
// column "path". The template may also use "content", which the results do not repeat.
func (s Source) Each() (*File, error) {
	pattern := s.Path
	s.Path, s.Columns = "", append([]string{"id=path"}, s.Columns...)
	if s.Template == "" {
		return nil, errors.New("say what to ask of each file, as in --template 'Summarise {{path}}: {{content}}'")
	}
	m, err := s.rowMaker()
	if err != nil {
		return nil, err
	}
	for _, name := range m.columns.needs(m.template) {
		if name != "path" && name != "content" {
			return nil, fmt.Errorf("a file has a {{path}} and a {{content}}, and no %q", name)
		}
	}
	files, leftOut, err := enqueue.Find(pattern)
	if err != nil {
		return nil, err
	}
	file := &File{LeftOut: leftOut, place: func(line int) string { return files[line-1].Name }}
	return m.collect(file, func(yield func(record, error) bool) {
		total := 0
		for i, found := range files {
			rec := record{line: i + 1, cells: cells{{"path", quote(found.Name)}}}
			var text string
			var err error
			if slices.Contains(m.template.columns, "content") {
				text, err = folder.ReadText(found.Path, enqueue.MaxPromptBytes)
				rec.unlisted, total = cells{{"content", quote(text)}}, total+len(text)
			}
			switch {
			case errors.Is(err, folder.ErrBinary):
				rec.unfit, err = "not text; to attach each file, give --column attach=path in place of {{content}}", nil
			case len(text) > enqueue.MaxPromptBytes:
				err = fmt.Errorf("the file is longer than a prompt's limit of %d MiB; to attach each file, give --column attach=path in place of {{content}}", enqueue.MaxPromptBytes>>20)
			case total > MaxFileBytes:
				err = fmt.Errorf("with this one the files are larger than the limit of %d MiB", MaxFileBytes>>20)
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", file.place(rec.line), err)
			}
			if !yield(rec, err) {
				return
			}
		}
	})
}

package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/cli/app"
	"cbq/internal/cli/queue"
	"cbq/internal/folder"
)

// readTemplate reads @FILE. A template that only starts with @ is known by its {{column}}.
func readTemplate(flag, template string) (string, error) {
	path, named := strings.CutPrefix(template, "@")
	if !named || strings.Contains(path, "{{") {
		return template, nil
	}
	text, err := folder.ReadText(path, enqueue.MaxPromptBytes)
	if err == nil && (strings.TrimSpace(text) == "" || len(text) > enqueue.MaxPromptBytes) {
		err = fmt.Errorf("it is empty, or longer than the limit of %d MiB", enqueue.MaxPromptBytes>>20)
	}
	if err != nil {
		return "", app.Usagef("--%s %s: %w", flag, template, err)
	}
	return strings.TrimRight(text, "\r\n"), nil
}

// read reads the rows, and gives the batch its usual name unless it has one.
func (o *batchOptions) read(a *app.App) (*batch.File, error) {
	if o.each {
		dir, _ := folder.Split(o.origin())
		o.batch.Name = cmp.Or(o.batch.Name, filepath.Base(dir))
		return o.source.Each()
	}
	if o.source.Path == "-" {
		if o.batch.Name == "" {
			return nil, errors.New("standard input has no name; give the batch one with --batch")
		}
		return o.source.Read(a.In)
	}
	source, err := os.Open(o.source.Path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("it is a folder; for a row for each of its files, use --each")
	} else if err == nil && info.Size() > 2*batch.MaxFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", batch.MaxFileBytes>>20)
	}
	o.batch.Name = cmp.Or(o.batch.Name, queue.BatchNameOf(o.source.Path))
	return o.source.Read(source)
}

// origin is what the batch remembers as its file.
func (o *batchOptions) origin() string {
	if o.each {
		path, _ := filepath.Abs(o.source.Path) // without a working folder nothing is found either
		return path
	}
	if o.source.Path == "-" {
		return enqueue.Stream
	}
	return cmp.Or(queue.RealPath(o.source.Path), enqueue.Stream)
}

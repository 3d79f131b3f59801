package prompt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"cbq/internal/batch"
	"cbq/internal/cli/app"
	"cbq/internal/cli/queue"
)

const outputKinds = ".xlsx, .csv, .tsv or .jsonl"

// destination is where a batch's results go: to a file, or with no path to standard output.
type destination struct{ path, format string }

// check settles the format, and finds before a long wait what would keep the results from being written.
func (d *destination) check(a *app.App, input string) error {
	ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(d.path), "."))
	if d.format = cmp.Or(strings.ToLower(d.format), ending); d.format == "json" && ending != "json" || d.format == "" && d.path == "" {
		d.format = "jsonl"
	}
	known := slices.Contains(batch.Formats, d.format)
	switch {
	case d.path == "" && (!known || a.JSON && d.format != "jsonl" && d.format != "openai"):
		return app.Usagef("--format takes one of %q, and --json means the first", batch.Formats)
	case d.path == "" && d.format == "xlsx" && a.OutTTY:
		return app.Usagef("a workbook is not for a terminal; give --output FILE.xlsx")
	case d.path == "":
		return nil
	case !known:
		return app.Usagef("--output takes a file that ends in %s, or else a --format of %q", outputKinds, batch.Formats)
	case slices.Contains(batch.Formats, ending) && ending != strings.Replace(d.format, "openai", "jsonl", 1):
		return app.Usagef("--format is %s, and --output ends in .%s", d.format, ending)
	}
	if old, err := os.Stat(d.path); err == nil {
		// Its added columns, such as conversation_id, would change what the rows ask if it were run again.
		if own, err := os.Stat(input); err == nil && os.SameFile(old, own) {
			return app.Usagef("--output %s is the batch's own file; give the results another name", d.path)
		}
		if d.path = cmp.Or(queue.RealPath(d.path), d.path); !old.Mode().IsRegular() {
			return app.Usagef("--output %s is not a regular file", d.path)
		}
	}
	trial, err := os.CreateTemp(filepath.Dir(d.path), filepath.Base(d.path))
	if err != nil {
		return app.Usagef("--output %s cannot be written: %w", d.path, errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

func writeResults(ctx context.Context, a *app.App, view batchView, to destination) error {
	results := atMost(view.limit, a.Client.Results(ctx, view.name))
	switch {
	case to.path != "" || to.format == "xlsx":
	case a.OutTTY: // a character must not be cut in two on its way to being made harmless
		var whole strings.Builder
		err := batch.Write(&whole, to.format, results)
		return errors.Join(err, a.Write(whole.String()))
	default:
		return batch.Write(a.Out, to.format, results)
	}
	stored, err := a.View.Batch(ctx, view.name)
	if err == nil {
		err = to.check(a, stored.File)
	}
	if err != nil {
		return err
	}
	if _, err := os.Stat(to.path); err == nil {
		if progress, err := a.View.BatchProgress(ctx, view.name); err != nil {
			return err
		} else if progress.Pruned > 0 {
			return app.Usagef("%s is not written over: %d rows have been pruned or forgotten, and it may have their only answers. Give --output another name, or remove it", to.path, progress.Pruned)
		}
	}
	out := batch.Output{Format: to.format, Part: stored.Part}
	if to.format == "xlsx" && stored.Part != "" {
		debug.SetGCPercent(gcPercent)
		if kept, _, err := a.Client.Workbook(ctx, view.name); err != nil {
			return err
		} else if kept != nil {
			out.Original = bytes.NewReader(kept)
		} else if original, err := os.Open(queue.RealPath(stored.File)); err != nil || !filepath.IsAbs(stored.File) {
			a.Notef("note: this is a new workbook, since the batch's own is not to be had at %q.", stored.File)
		} else {
			defer original.Close()
			out.Original = original
		}
	}
	var notes []string
	if to.path == "" {
		notes, err = out.Write(a.Out, results)
	} else if notes, err = out.Save(to.path, results); err != nil {
		return fmt.Errorf("%s was not written: %w", to.path, err)
	}
	for _, note := range notes {
		a.Notef("note: %s", note)
	}
	if to.path != "" {
		a.Notef("Wrote %s", to.path)
	}
	return err
}

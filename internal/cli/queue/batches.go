package queue

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/inspect"
	"cbq/internal/shellword"
	"cbq/tasks"
)

func batchesCommand(a *app.App) *cobra.Command {
	return app.Command("batches [NAME...]", "Show each batch's progress, its failures and the time that it still needs", nil, func(cmd *cobra.Command, names []string) error {
		ctx := cmd.Context()
		if len(names) == 0 {
			return a.List(ctx, func() error {
				all, err := a.View.Batches(ctx)
				if err == nil && len(all) == 0 {
					a.Notef("There is no batch. To make one: cbq enqueue --file FILE")
				}
				for i := 0; i < len(all) && err == nil; i++ {
					err = printBatch(a, all[i])
				}
				return err
			})
		}
		for _, name := range names {
			name, err := FindBatch(ctx, a, name)
			if err != nil {
				return err
			}
			p, err := a.View.BatchProgress(ctx, name)
			if err == nil {
				err = printBatch(a, p)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func printBatch(a *app.App, p *inspect.BatchProgress) error {
	lines := []string{p.Name + ": " + batchSummary(p)}
	if p.File != "" {
		lines = append(lines, "file: "+p.File)
	}
	for _, f := range p.Failures {
		lines = append(lines, fmt.Sprintf("job %s, %s: %s", f.JobID, f.Code, strings.Join(strings.Fields(f.Message), " ")), "  next: "+f.Next)
	}
	if more := p.Counts[tasks.StatusFailed] + p.Counts[tasks.StatusNeedsRecovery] - int64(len(p.Failures)); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more: cbq results --batch %s", more, shellword.Quote(p.Name)))
	}
	return a.Show(p, "%s\n", strings.Join(lines, "\n  "))
}

// batchSummary is how a batch stands, in one line without its name.
func batchSummary(p *inspect.BatchProgress) string {
	switch {
	case p.Incomplete:
		return p.String() + "; not all rows are queued: unless its cbq enqueue still runs, run that again"
	case p.Finished && p.Rows < p.FileRows:
		return p.String() + "; for the rest, run the file without --limit"
	case p.Finished:
		return p.String() + "; finished"
	case p.SecondsLeft != nil:
		return p.String() + "; about " + app.ShortSpan(time.Duration(*p.SecondsLeft)*time.Second) + " left"
	}
	return p.String()
}

// BatchNameOf is the name that a file's batch has by default.
func BatchNameOf(path string) string {
	name := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
}

// RealPath is the one name of a regular file, or "" for anything else.
func RealPath(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, _ = filepath.EvalSymlinks(path) // a file that has been deleted has no name
	}
	return path
}

// batchOfFile returns the batch that remembers a file, or "". Of several it is the one with the usual name, unless
// only others have read the file as it is now. The batches that other says so of do not count.
func batchOfFile(ctx context.Context, a *app.App, file, usual string, other func(name string) bool) (string, error) {
	names, current, err := a.Client.BatchesOf(ctx, file)
	names, current = slices.DeleteFunc(names, other), slices.DeleteFunc(current, other)
	switch {
	case err != nil || len(names) == 0:
		return "", err
	case slices.Contains(names, usual) && (len(current) == 0 || slices.Contains(current, usual)):
		return usual, nil
	case len(names) > 1:
		return "", app.Usagef("%s has been run as the batches %q; name one with --batch", file, names)
	}
	return names[0], nil
}

// BatchOfList names the batch of rows that were read from a file, where b has the usual name. A workbook's first
// batch gets that, and a further sheet that is asked for by name gets one of its own.
func BatchOfList(ctx context.Context, a *app.App, b enqueue.Batch, sheet string) (string, error) {
	usual := b.Name
	name, err := batchOfFile(ctx, a, b.File, b.Name, func(name string) bool {
		was, err := a.View.Batch(ctx, name)
		other := err == nil && was.Part != b.Part && sheet != ""
		if other && name == b.Name {
			usual = b.Name + "-" + strings.TrimSpace(sheet)
		}
		return other
	})
	return cmp.Or(name, usual), err
}

// FindBatch takes a batch's name, or its file.
func FindBatch(ctx context.Context, a *app.App, name string) (string, error) {
	if err := a.ConnectExisting(ctx); err != nil {
		return "", err
	}
	names, err := a.View.BatchNames(ctx)
	if err != nil || slices.Contains(names, name) {
		return name, err
	}
	if found, err := batchOfFile(ctx, a, RealPath(name), BatchNameOf(name), func(string) bool { return false }); found != "" || err != nil {
		return found, err
	}
	if !slices.Contains(names, BatchNameOf(name)) {
		return "", app.Usagef("no batch is called %q; the batches are %q", name, names)
	}
	batch, err := a.View.Batch(ctx, BatchNameOf(name))
	if err != nil {
		return "", err
	}
	// A path that leads to no file may still be meant for another folder's.
	if filepath.IsAbs(batch.File) && (RealPath(name) != "" || !strings.HasSuffix(batch.File, string(filepath.Separator)+filepath.Clean(name)) && batch.File != name) {
		return "", app.Usagef("no batch was read from %s. Batch %q is the file %s; for that one give --batch %s", name, BatchNameOf(name), batch.File, shellword.Quote(BatchNameOf(name)))
	}
	return BatchNameOf(name), nil
}

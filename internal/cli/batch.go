package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/batch"
)

type batchOptions struct {
	source  batch.Source
	batch   enqueue.Batch // but for its rows
	appends bool
}

func (o *batchOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&o.source.Path, "file", "f", "", "queue each row of this `file` of JSON lines, CSV or TSV; - is standard input")
	flags.StringVar(&o.batch.Name, "batch", "", "the batch's `name` (default: the file's, without its extension)")
	flags.StringVar(&o.source.Template, "template", "", "build each prompt from this `text`, in which {{column}} stands for a cell")
	flags.StringArrayVar(&o.source.Columns, "column", nil, "take a field, such as model or lane, from a column: `FIELD=NAME`; with --template, other columns are only data")
	flags.IntVar(&o.batch.Limit, "limit", 0, "queue only the first `N` rows, and withdraw nothing")
	flags.StringVar((*string)(&o.batch.Order), "order", "", "what a row's own failure holds: its `conversation` (the default) or, with strict, the lane")
	flags.BoolVar(&o.batch.Replace, "replace", false, "this is the batch's file, though it remembers another")
	flags.BoolVar(&o.appends, "append", false, "add the rows to those that the batch has, as for a list that comes in parts")
	flags.BoolVar(&o.batch.DryRun, "dry-run", false, "check the file and show what would be sent")
	cmd.MarkFlagsMutuallyExclusive("append", "replace")
	cmd.MarkFlagsMutuallyExclusive("append", "limit")
	for _, other := range []string{"key", "alias", "kind", "show-artifacts"} {
		cmd.MarkFlagsMutuallyExclusive("file", other)
	}
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
}

// wanted reports whether the command is about a file.
func (o *batchOptions) wanted(cmd *cobra.Command) (bool, error) {
	for _, name := range []string{"batch", "template", "dry-run", "column", "limit", "order", "replace", "append"} {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed("file") {
			return false, usagef("--%s needs --file", name)
		}
	}
	if cmd.Flags().Changed("limit") && o.batch.Limit < 1 {
		return false, usagef("--limit must be at least 1")
	}
	return cmd.Flags().Changed("file"), refuseEmpty(cmd, "file", "batch", "template", "order")
}

func (a *app) readBatch(o *batchOptions) (*batch.File, error) {
	if o.source.Path == "-" {
		if o.batch.Name == "" {
			return nil, errors.New("standard input has no name; give the batch one with --batch")
		}
		return o.source.Read(a.in)
	}
	source, err := os.Open(o.source.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }() // it was only read
	if info, err := source.Stat(); err == nil && info.Size() > 2*batch.MaxFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", batch.MaxFileBytes>>20)
	}
	o.batch.Name = cmp.Or(o.batch.Name, batchNameOf(o.source.Path))
	return o.source.Read(source)
}

func (a *app) enqueueBatch(cmd *cobra.Command, o *batchOptions, p *promptOptions, wait bool) (err error) {
	ctx := cmd.Context()
	if err := refuseEmpty(cmd, "conversation", "lane", "model", "project", "pool"); err != nil {
		return err
	}
	o.source.Defaults = p.request
	defaults := &o.source.Defaults
	defaults.CollectArtifacts = a.artifacts.wanted()
	if defaults.Conversation == "current" {
		if err = a.connect(ctx); err == nil {
			defaults.Conversation, err = a.resolveCurrent(ctx, &p.browser, defaults.Lane, "current")
		}
		if err != nil {
			return err
		}
	}
	file, err := a.readBatch(o)
	if err != nil {
		return usagef("%s: %w. Nothing was queued", o.source.Path, err)
	}
	b := o.batch
	if b.Rows, b.ServedOnly = file.Rows, true; !o.appends {
		if b.File = realPath(o.source.Path); b.File == "" || o.source.Path == "-" {
			b.File = enqueue.Stream
		}
	}
	report, err := a.runBatch(cmd, &b, o.source.Path)
	if bad, is := errors.AsType[*enqueue.RowError](err); is {
		return usagef("%s: line %d: %w. Nothing was queued", o.source.Path, file.Lines[bad.Index], bad.Err)
	} else if other, is := errors.AsType[*enqueue.OtherFileError](err); is {
		return a.explainOtherFile(ctx, o.source.Path, b.Name, other, file.FieldLike)
	} else if n := len(report.Receipts); err != nil && n > 0 && errors.Is(err, enqueue.ErrRefused) {
		return fmt.Errorf("after %d of %d rows: %w", n, len(b.Rows), err)
	} else if err != nil && (n > 0 || errors.Is(err, enqueue.ErrUnknownOutcome)) {
		return fmt.Errorf("after %d of %d rows: %w. Run the same command again to queue the rest", n, len(b.Rows), err)
	} else if err != nil {
		return err
	}
	if b.Limit > 0 {
		report.Receipts = report.Receipts[:min(b.Limit, len(report.Receipts))]
	}
	a.noteBatch(ctx, b, file.Notes, report)
	if wait {
		return a.finishBatch(ctx, &p.wait, batchView{b.Name, b.Limit}, "jsonl")
	}
	return a.printReceipts(b, file.Lines, report.Receipts)
}

// runBatch finds the file's batch, unless the command names one, and runs it.
func (a *app) runBatch(cmd *cobra.Command, b *enqueue.Batch, path string) (report enqueue.Report, err error) {
	ctx := cmd.Context()
	if err := b.Check(); err != nil {
		return report, err
	}
	if err := a.connect(ctx); err != nil {
		return report, err
	}
	if !cmd.Flags().Changed("batch") && filepath.IsAbs(b.File) {
		name, err := a.batchOfFile(ctx, path)
		if b.Name = cmp.Or(name, b.Name); name == "" && err == nil {
			err = a.client.CheckRenamed(ctx, *b)
		}
		if err != nil {
			return report, err
		}
	}
	return a.client.RunBatch(ctx, *b)
}

func (a *app) noteBatch(ctx context.Context, b enqueue.Batch, notes []string, report enqueue.Report) {
	for _, note := range notes {
		a.notef("note: %s", note)
	}
	added, would := 0, map[bool]string{true: "would be "}[b.DryRun]
	for _, receipt := range report.Receipts {
		if receipt.New {
			added++
		}
	}
	a.notef("Batch %q: %d %squeued, %d already there.", b.Name, added, would, len(report.Receipts)-added)
	switch {
	case b.Limit > 0 && report.Unsent > 0:
		a.notef("Jobs of edited or removed rows that stay queued, since --limit withdraws nothing: %d. Run the file without it to withdraw them.", report.Unsent)
	case report.Dropped+report.Unsent > 0:
		a.notef("Edited or removed rows are %sleft out of the results. Of their jobs, %d unsent %swithdrawn.", map[bool]string{true: "to be "}[b.DryRun], report.Unsent, would)
	}
	if b.DryRun {
		return
	}
	if i := slices.IndexFunc(b.Rows[:len(report.Receipts)], func(row enqueue.Row) bool { return row.Alias != "" }); i >= 0 {
		if job, err := a.ledger.Peek(ctx, report.Receipts[i].JobID); err == nil && job.Alias != b.Rows[i].Alias {
			a.notef("note: another conversation is called %q, so outside this file this batch's is %q.", b.Rows[i].Alias, job.Alias)
		}
	}
	if job, err := a.ledger.Peek(ctx, report.Receipts[len(report.Receipts)-1].JobID); err == nil && !job.Status.Ended() {
		a.warnIfUnserved(ctx, job.Job)
	}
}

// printReceipts prints each row's job id or, for a dry run, its prompt.
func (a *app) printReceipts(b enqueue.Batch, lines []int, receipts []enqueue.Receipt) error {
	type line struct {
		Line         int      `json:"line"`
		ID           string   `json:"id"`
		JobID        string   `json:"job_id"`
		New          bool     `json:"new"`
		Prompt       string   `json:"prompt,omitempty"`
		Conversation string   `json:"conversation,omitempty"`
		Alias        string   `json:"alias,omitempty"`
		Model        string   `json:"model,omitempty"`
		Attachments  []string `json:"attachments,omitempty"`
	}
	for i, receipt := range receipts {
		row := b.Rows[i]
		l := line{Line: lines[i], ID: row.ID, JobID: receipt.JobID, New: receipt.New}
		if b.DryRun {
			l.Prompt, l.Conversation, l.Alias, l.Model, l.Attachments = row.Prompt, row.Conversation, row.Alias, row.Model, row.Attachments
		}
		var err error
		switch {
		case a.json:
			err = a.writeJSON(l)
		case !b.DryRun:
			err = a.writeText(l.JobID)
		case l.New:
			about := slices.Concat([]string{fmt.Sprint("row ", i+1), l.ID, cmp.Or(l.Conversation, "new conversation"), l.Alias, l.Model}, l.Attachments)
			err = a.printf("==> %s\n%s\n", strings.Join(slices.DeleteFunc(about, func(s string) bool { return s == "" }), ", "), l.Prompt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

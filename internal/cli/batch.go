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
	"cbq/tasks"
)

type batchOptions struct {
	source batch.Source
	name   string
	dryRun bool
}

func (o *batchOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&o.source.Path, "file", "f", "", "queue each row of this `file` of JSON lines, CSV or TSV; - is standard input")
	flags.StringVar(&o.name, "batch", "", "the batch's `name` (default: the file's, without its extension)")
	flags.StringVar(&o.source.Template, "template", "", "build each prompt from this `text`, in which {{column}} stands for a cell")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check the file and show what would be sent")
	for _, other := range []string{"key", "alias", "kind", "show-artifacts"} {
		cmd.MarkFlagsMutuallyExclusive("file", other)
	}
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
}

// wanted reports whether the command is about a file.
func (o *batchOptions) wanted(cmd *cobra.Command) (bool, error) {
	for _, name := range []string{"batch", "template", "dry-run"} {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed("file") {
			return false, usagef("--%s needs --file", name)
		}
	}
	return cmd.Flags().Changed("file"), refuseEmpty(cmd, "file", "batch", "template")
}

func batchNameOf(path string) string {
	name := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
}

func (a *app) readBatch(o *batchOptions) (*batch.File, error) {
	if o.source.Path == "-" {
		if o.name == "" {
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
	o.name = cmp.Or(o.name, batchNameOf(o.source.Path))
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
	b := enqueue.Batch{Name: o.name, Rows: file.Rows, DryRun: o.dryRun}
	var receipts []enqueue.Receipt
	if err = b.Check(); err == nil {
		err = a.connect(ctx)
	}
	if err == nil {
		receipts, err = a.client.EnqueueBatch(ctx, b)
	}
	if bad, is := errors.AsType[*enqueue.RowError](err); is {
		return usagef("%s: line %d: %w. Nothing was queued", o.source.Path, file.Lines[bad.Index], bad.Err)
	} else if err != nil && (len(receipts) > 0 || errors.Is(err, enqueue.ErrUnknownOutcome)) {
		return fmt.Errorf("after %d of %d rows: %w. Run the same command again to queue the rest", len(receipts), len(b.Rows), err)
	} else if err != nil {
		return err
	}
	a.noteBatch(ctx, b, file.Notes, receipts)
	if wait {
		return a.finishBatch(ctx, &p.wait, b.Name, "jsonl")
	}
	return a.printReceipts(b, file.Lines, receipts)
}

func (a *app) noteBatch(ctx context.Context, b enqueue.Batch, notes []string, receipts []enqueue.Receipt) {
	for _, note := range notes {
		a.notef("note: %s", note)
	}
	added := 0
	for _, receipt := range receipts {
		if receipt.New {
			added++
		}
	}
	a.notef("Batch %q: %d %s, %d already there.", b.Name, added, map[bool]string{true: "would be queued", false: "queued"}[b.DryRun], len(receipts)-added)
	if last := receipts[len(receipts)-1]; !b.DryRun {
		if job, err := a.ledger.Peek(ctx, last.JobID); err == nil && !job.Status.Ended() {
			a.warnIfUnserved(ctx, job.Job)
		}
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

// findBatch takes a batch's name, or that of its file.
func (a *app) findBatch(ctx context.Context, name string) (string, error) {
	if err := a.connectExisting(ctx); err != nil {
		return "", err
	}
	names, err := a.ledger.BatchNames(ctx)
	switch {
	case err != nil || slices.Contains(names, name):
		return name, err
	case slices.Contains(names, batchNameOf(name)):
		return batchNameOf(name), nil
	}
	return "", usagef("no batch is called %q; the batches are %q", name, names)
}

func (a *app) resultsCommand() *cobra.Command {
	var name, format string
	var wait bool
	var o waitOptions
	cmd := &cobra.Command{
		Use:   "results --batch NAME",
		Short: "Print a batch's rows, in the order of its input, with their answers so far",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if format = strings.ToLower(format); format == "json" {
				format = "jsonl"
			}
			if !slices.Contains(batch.Formats, format) || a.json && strings.HasSuffix(format, "sv") {
				return usagef("--format takes one of %q, and --json means the first", batch.Formats)
			}
			if name, err = a.findBatch(ctx, name); err != nil {
				return err
			}
			if wait {
				return a.finishBatch(ctx, &o, name, format)
			}
			p, err := a.surveyBatch(ctx, name)
			if err == nil && p.counts[tasks.StatusDone] < p.total {
				a.notef("%s", p)
			}
			if err = cmp.Or(err, a.writeResults(ctx, name, format)); err == nil && p.pruned > 0 {
				return &exitError{code: exitEnded}
			}
			return err
		},
	}
	cmd.Flags().StringVar(&name, "batch", "", "the batch's `name`, or its file's")
	cmd.Flags().StringVar(&format, "format", "jsonl", strings.Join(batch.Formats, ", "))
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "first wait for the batch to end")
	o.register(cmd.Flags())
	_ = cmd.MarkFlagRequired("batch") // it exists
	return cmd
}

func (a *app) writeResults(ctx context.Context, name, format string) error {
	if a.outTTY { // a character must not be cut in two on its way to being made harmless
		var whole strings.Builder
		err := batch.Write(&whole, format, a.client.Results(ctx, name))
		return errors.Join(err, a.write(whole.String()))
	}
	return batch.Write(a.out, format, a.client.Results(ctx, name))
}

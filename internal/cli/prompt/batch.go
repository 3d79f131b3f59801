package prompt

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
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/cli/queue"
	"cbq/internal/redisconn"
	"cbq/internal/shellword"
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
			return false, app.Usagef("--%s needs --file", name)
		}
	}
	if cmd.Flags().Changed("limit") && o.batch.Limit < 1 {
		return false, app.Usagef("--limit must be at least 1")
	}
	return cmd.Flags().Changed("file"), app.RefuseEmpty(cmd, "file", "batch", "template", "order")
}

func readBatch(a *app.App, o *batchOptions) (*batch.File, error) {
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
	defer func() { _ = source.Close() }() // it was only read
	if info, err := source.Stat(); err == nil && info.Size() > 2*batch.MaxFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", batch.MaxFileBytes>>20)
	}
	o.batch.Name = cmp.Or(o.batch.Name, queue.BatchNameOf(o.source.Path))
	return o.source.Read(source)
}

func enqueueBatch(a *app.App, cmd *cobra.Command, o *batchOptions, p *promptOptions, wait bool) (err error) {
	ctx := cmd.Context()
	if err := app.RefuseEmpty(cmd, fieldFlags()...); err != nil {
		return err
	}
	o.source.Defaults = p.request
	defaults := &o.source.Defaults
	defaults.CollectArtifacts = a.Artifacts.Wanted()
	if defaults.Conversation == "current" {
		if err = a.Connect(ctx); err == nil {
			defaults.Conversation, err = a.ResolveCurrent(ctx, &p.browser, defaults.Lane, "current")
		}
		if err != nil {
			return err
		}
	}
	file, err := readBatch(a, o)
	if err != nil {
		return app.Usagef("%s: %w. Nothing was queued", o.source.Path, err)
	}
	for i := range file.Rows {
		if row := &file.Rows[i]; row.NotBefore.Equal(defaults.NotBefore) {
			row.Delay = p.delay
		}
	}
	b := o.batch
	if b.Rows, b.ServedOnly = file.Rows, true; !o.appends {
		if b.File = queue.RealPath(o.source.Path); b.File == "" || o.source.Path == "-" {
			b.File = enqueue.Stream
		}
	}
	report, err := runBatch(a, cmd, &b, o.source.Path)
	if bad, is := errors.AsType[*enqueue.RowError](err); is {
		return app.Usagef("%s: line %d: %w. Nothing was queued", o.source.Path, file.Lines[bad.Index], bad.Err)
	} else if other, is := errors.AsType[*enqueue.OtherFileError](err); is {
		return explainOtherFile(ctx, a, o.source.Path, b.Name, other, file.FieldLike)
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
	noteBatch(ctx, a, b, file.Notes, report)
	if wait {
		return finishBatch(ctx, a, &p.wait, batchView{b.Name, b.Limit}, "jsonl")
	}
	return printReceipts(a, b, file.Lines, report.Receipts)
}

// runBatch finds the file's batch, unless the command names one, and runs it.
func runBatch(a *app.App, cmd *cobra.Command, b *enqueue.Batch, path string) (report enqueue.Report, err error) {
	ctx := cmd.Context()
	if err := b.Check(); err != nil {
		return report, err
	}
	if err := a.Connect(ctx); err != nil {
		return report, err
	}
	if !cmd.Flags().Changed("batch") && filepath.IsAbs(b.File) {
		name, err := queue.BatchOfFile(ctx, a, path)
		if b.Name = cmp.Or(name, b.Name); err == nil {
			err = a.Client.CheckRenamed(ctx, *b)
		}
		if err != nil {
			return report, err
		}
	}
	return a.Client.RunBatch(ctx, *b)
}

func noteBatch(ctx context.Context, a *app.App, b enqueue.Batch, notes []string, report enqueue.Report) {
	for _, note := range notes {
		a.Notef("note: %s", note)
	}
	added, would := 0, map[bool]string{true: "would be "}[b.DryRun]
	for _, receipt := range report.Receipts {
		if receipt.New {
			added++
		}
	}
	a.Notef("Batch %q: %d %squeued, %d already there.", b.Name, added, would, len(report.Receipts)-added)
	switch {
	case b.Limit > 0 && report.Unsent > 0:
		a.Notef("Jobs of edited or removed rows that stay queued, since --limit withdraws nothing: %d. Run the file without it to withdraw them.", report.Unsent)
	case report.Dropped+report.Unsent > 0:
		a.Notef("Edited or removed rows are %sleft out of the results. Of their jobs, %d unsent %swithdrawn.", map[bool]string{true: "to be "}[b.DryRun], report.Unsent, would)
	}
	if b.DryRun {
		return
	}
	if i := slices.IndexFunc(b.Rows[:len(report.Receipts)], func(row enqueue.Row) bool { return row.Alias != "" }); i >= 0 {
		if job, err := a.View.Peek(ctx, report.Receipts[i].JobID); err == nil && job.Alias != b.Rows[i].Alias {
			a.Notef("note: another conversation is called %q, so outside this file this batch's is %q.", b.Rows[i].Alias, job.Alias)
		}
	}
	if job, err := a.View.Peek(ctx, report.Receipts[len(report.Receipts)-1].JobID); err == nil && !job.Status.Ended() {
		outcome.WarnIfUnserved(ctx, a, job.Job)
	}
}

// printReceipts prints each row's job id or, for a dry run, its prompt.
func printReceipts(a *app.App, b enqueue.Batch, lines []int, receipts []enqueue.Receipt) error {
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
		case a.JSON:
			err = a.WriteJSON(l)
		case !b.DryRun:
			err = a.WriteText(l.JobID)
		case l.New:
			about := slices.Concat([]string{fmt.Sprint("row ", i+1), l.ID, cmp.Or(l.Conversation, "new conversation"), l.Alias, l.Model}, l.Attachments)
			err = a.Printf("==> %s\n%s\n", strings.Join(slices.DeleteFunc(about, func(s string) bool { return s == "" }), ", "), l.Prompt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// explainOtherFile names the command for each thing that the file may be.
func explainOtherFile(ctx context.Context, a *app.App, path, wanted string, other *enqueue.OtherFileError, fieldLike []string) error {
	names, err := a.View.BatchNames(ctx)
	if err != nil {
		return err
	}
	fresh := wanted
	if folder := filepath.Base(filepath.Dir(queue.RealPath(path))); slices.Contains(names, fresh) && queue.RealPath(path) != "" {
		fresh = strings.TrimLeft(folder+"-"+wanted, `-./\`)
	}
	for n := 2; slices.Contains(names, fresh); n++ {
		fresh = fmt.Sprint(wanted, "-", n)
	}
	again := withoutBatch(os.Args[1:])
	same := again
	if other.File == "" { // when it was queued, such columns were fields, and its rows are known by them
		for _, pair := range fieldLike {
			same += " --column " + shellword.Quote(pair)
		}
	}
	return app.Usagef("%s: %w. Nothing was queued.\nIf it is the same file, moved or edited (rows that the batch has are not sent again):\n  %s --batch %s --replace\nIf it is another file (all its rows are sent):\n  %s --batch %s",
		path, other, same, shellword.Quote(other.Batch), again, shellword.Quote(fresh))
}

// withoutBatch spells a command line again, but for its --batch and any password.
func withoutBatch(args []string) string {
	words := []string{"cbq"}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--batch":
			i++
		case strings.HasPrefix(arg, "--batch="), arg == "--replace":
		case strings.HasPrefix(arg, "--redis="):
			words = append(words, "--redis", shellword.Quote(redisconn.Redact(strings.TrimPrefix(arg, "--redis="))))
		case i > 0 && args[i-1] == "--redis":
			words = append(words, shellword.Quote(redisconn.Redact(arg)))
		default:
			words = append(words, shellword.Quote(arg))
		}
	}
	return strings.Join(words, " ")
}

package prompt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/cli/queue"
	"cbq/internal/folder"
	"cbq/internal/redisconn"
	"cbq/internal/shellword"
)

// gcPercent trades a little time for memory, most of which is a long file's rows from the first to the last.
const gcPercent = 35

type batchOptions struct {
	source  batch.Source
	batch   enqueue.Batch // but for its rows
	appends bool
	each    bool // the source is a folder or a glob
	to      destination
	then    string
}

func (o *batchOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&o.source.Path, "file", "f", "", "queue each row of this `file` of JSON lines, CSV, TSV or Excel, or each line of a .txt; - is standard input")
	flags.StringVar(&o.source.Sheet, "sheet", "", "the workbook's `sheet` (default: the one that has the columns)")
	flags.StringVar(&o.source.Path, "each", "", "queue a row for each file of this folder or `glob`, with {{path}} and {{content}} for --template")
	flags.StringVarP(&o.to.path, "output", "o", "", "wait for the batch, and write its results to this `file`: "+outputKinds)
	flags.StringVar(&o.batch.Name, "batch", "", "the batch's `name` (default: the file's, without its extension)")
	flags.StringVar(&o.source.Template, "template", "", "build each prompt from this `text`, in which {{column}} stands for a cell; @FILE reads it from a file")
	flags.StringArrayVar(&o.source.Columns, "column", nil, "take a field, such as model or lane, from a column: `FIELD=NAME`; with --template, other columns are only data")
	flags.StringVar(&o.then, "then", "", "once every row is done, send this `prompt`, in which {{answers}} stands for their answers; @FILE reads it from a file")
	flags.IntVar(&o.batch.Limit, "limit", 0, "queue only the first `N` rows, and withdraw nothing")
	flags.StringVar((*string)(&o.batch.Order), "order", "", "the `order`: with conversation (the default) a row's own failure holds only that, and with strict the lane")
	flags.BoolVar(&o.batch.Replace, "replace", false, "this is the batch's file, though it remembers another")
	flags.BoolVar(&o.appends, "append", false, "add the rows to those that the batch has, as for a list that comes in parts")
	cmd.MarkFlagsMutuallyExclusive("append", "replace")
	cmd.MarkFlagsMutuallyExclusive("append", "limit")
	for _, other := range []string{"key", "alias", "kind", "show-artifacts"} {
		cmd.MarkFlagsMutuallyExclusive("file", other)
		cmd.MarkFlagsMutuallyExclusive("each", other)
	}
	for _, pair := range [][]string{{"each", "file"}, {"each", "sheet"}, {"then", "append"}, {"dry-run", "wait"}, {"dry-run", "output"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
}

// wanted reports whether the command is about a file.
func (o *batchOptions) wanted(cmd *cobra.Command) (bool, error) {
	o.each = cmd.Flags().Changed("each")
	wanted := o.each || cmd.Flags().Changed("file")
	for _, name := range []string{"batch", "template", "sheet", "output", "column", "then", "limit", "order", "replace", "append"} {
		if cmd.Flags().Changed(name) && !wanted {
			return false, app.Usagef("--%s needs --file or --each", name)
		}
	}
	if cmd.Flags().Changed("limit") && o.batch.Limit < 1 {
		return false, app.Usagef("--limit must be at least 1")
	}
	return wanted, app.RefuseEmpty(cmd, "file", "each", "sheet", "output", "batch", "template", "then", "order")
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
	if o.source.Template, err = readTemplate("template", o.source.Template); err != nil {
		return err
	}
	if o.then, err = readTemplate("then", o.then); err != nil {
		return err
	}
	o.source.Delay = p.delay
	debug.SetGCPercent(gcPercent)
	file, err := o.read(a)
	if err != nil {
		return app.Usagef("%s: %w. Nothing was queued", o.source.Path, err)
	}
	b := o.batch
	b.Then = o.source.Then(o.then)
	if b.List, b.ServedOnly, b.DryRun = file.Rows, true, p.dryRun; !o.appends {
		b.File, b.Part, b.Workbook = o.origin(), file.Part, file.Workbook
	}
	if o.each {
		dir, _ := folder.Split(o.source.Path)
		b.Spelling = filepath.ToSlash(filepath.Clean(dir))
	}
	if err := o.to.check(a, o.origin()); err != nil {
		return err
	}
	if o.each && o.to.path != "" && folder.Covers(o.source.Path, o.to.path) {
		return app.Usagef("--output %s would be among the files of --each, and the next run would send it; put it outside them", o.to.path)
	}
	report, err := runBatch(a, cmd, &b, o.source.Sheet)
	if bad, is := errors.AsType[*enqueue.RowError](err); is {
		return app.Usagef("%s: %s: %w. Nothing was queued", o.source.Path, file.Where(bad.Index), bad.Err)
	} else if other, is := errors.AsType[*enqueue.OtherFileError](err); is {
		return explainOtherFile(ctx, a, o.source.Path, b.Name, other, file.FieldLike)
	} else if n := len(report.Receipts); err != nil && n > 0 && errors.Is(err, enqueue.ErrRefused) {
		return fmt.Errorf("after %d of %d rows: %w", n, b.List.Len(), err)
	} else if err != nil && (n > 0 || errors.Is(err, enqueue.ErrUnknownOutcome)) {
		return fmt.Errorf("after %d of %d rows: %w. Run the same command again to queue the rest", n, b.List.Len(), err)
	} else if err != nil {
		return err
	}
	if b.Limit > 0 {
		report.Receipts = report.Receipts[:min(b.Limit, len(report.Receipts))]
	}
	noteBatch(ctx, a, b, file.Notes, report)
	if b.DryRun {
		return previewBatch(a, file, b.Then, report)
	}
	noteLeftOut(a, b.List, len(report.Receipts))
	if wait {
		return finishBatch(ctx, a, &p.wait, batchView{b.Name, b.Limit}, o.to)
	}
	return printReceipts(a, file, report)
}

// runBatch finds the file's batch, unless the command names one, and runs it.
func runBatch(a *app.App, cmd *cobra.Command, b *enqueue.Batch, sheet string) (report enqueue.Report, err error) {
	ctx := cmd.Context()
	if err := b.Check(); err != nil {
		return report, err
	}
	if err := a.Connect(ctx); err != nil {
		return report, err
	}
	if !cmd.Flags().Changed("batch") && filepath.IsAbs(b.File) {
		if b.Name, err = queue.BatchOfList(ctx, a, *b, sheet); err == nil {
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
	case b.Then == nil:
	case report.Then.New:
		a.Notef("The prompt of --then %s sent once every row is done.", cmp.Or(strings.TrimSpace(would), "is"))
	case report.Then.JobID == "":
		a.Notef("The prompt of --then is not queued, since --limit leaves it out.")
	}
	switch {
	case b.Limit > 0 && report.Unsent > 0:
		a.Notef("Jobs of edited or removed rows that stay queued, since --limit withdraws nothing: %d. Run the file without it to withdraw them.", report.Unsent)
	case report.Dropped+report.Unsent > 0:
		a.Notef("Edited or removed rows are %sleft out of the results. Of their jobs, %d unsent %swithdrawn.", map[bool]string{true: "to be "}[b.DryRun], report.Unsent, would)
	}
	if b.DryRun {
		return
	}
	for i, receipt := range report.Receipts {
		if alias := b.List.At(i).Alias; alias != "" {
			if job, err := a.View.Peek(ctx, receipt.JobID); err == nil && job.Alias != alias && job.Alias != "" {
				a.Notef("note: another conversation is called %q, so outside this file this batch's is %q.", alias, job.Alias)
			}
			break
		}
	}
	if job, err := a.View.Peek(ctx, report.Receipts[len(report.Receipts)-1].JobID); err == nil && !job.Status.Ended() {
		outcome.WarnIfUnserved(ctx, a, job.Job)
	}
}

// receiptLine is a row of the JSON that enqueue prints for a batch.
type receiptLine struct {
	Line  int    `json:"line"`
	ID    string `json:"id"`
	JobID string `json:"job_id"`
	New   bool   `json:"new"`
}

// printReceipts prints each row's job id, and last that of --then.
func printReceipts(a *app.App, file *batch.File, report enqueue.Report) (err error) {
	show := func(l receiptLine) error {
		if a.JSON {
			return a.WriteJSON(l)
		}
		return a.WriteText(l.JobID)
	}
	for i, receipt := range report.Receipts {
		if err := show(receiptLine{file.Lines[i], file.Rows.At(i).ID, receipt.JobID, receipt.New}); err != nil {
			return err
		}
	}
	if report.Then.JobID != "" {
		err = show(receiptLine{0, enqueue.ThenID, report.Then.JobID, report.Then.New})
	}
	return err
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

package prompt

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/batch"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/cli/queue"
	"cbq/internal/ledger/inspect"
	"cbq/internal/shellword"
	"cbq/tasks"
)

// batchView is a batch, or with a limit its first rows.
type batchView struct {
	name  string
	limit int
}

// atMost ends a list after limit items, unless that is 0.
func atMost[T any](limit int, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		n := 0
		for item, err := range items {
			if n++; !yield(item, err) || n == limit {
				return
			}
		}
	}
}

func resultsCommand(a *app.App) *cobra.Command {
	var name, files string
	var to destination
	var wait bool
	var o outcome.WaitOptions
	cmd := &cobra.Command{
		Use:   "results --batch NAME",
		Short: "Print a batch's rows, in the order of its input, with their answers so far",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if err := cmp.Or(app.RefuseEmpty(cmd, "output", "format", "files"), to.check(a, "")); err != nil {
				return err
			}
			if name, err = queue.FindBatch(ctx, a, name); err != nil {
				return err
			}
			if files != "" { // also when some rows are not done
				defer func() { err = cmp.Or(writeRowFiles(ctx, a, name, files), err) }()
			}
			if wait {
				return finishBatch(ctx, a, &o, batchView{name: name}, to)
			}
			p, err := surveyBatch(ctx, a, batchView{name: name})
			if err != nil {
				return err
			}
			if p.Counts[tasks.StatusDone] < max(p.Rows, p.FileRows) {
				a.Notef("%s", p)
			}
			if err := writeResults(ctx, a, batchView{name: name}, to); err != nil {
				return err
			}
			return app.Gravest(lacking(a, p))
		},
	}
	cmd.Flags().StringVar(&name, "batch", "", "the batch's `name`, or its file's")
	cmd.Flags().StringVar(&to.format, "format", "", strings.Join(batch.Formats, ", ")+" (default: jsonl, or as --output ends)")
	cmd.Flags().StringVarP(&to.path, "output", "o", "", "write them to this `file`, whole or not at all: "+outputKinds)
	cmd.Flags().StringVar(&files, "files", "", "also write each done row's answer, sources, pictures and files to a folder in this `directory`")
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "first wait for the batch to end")
	o.Register(cmd.Flags())
	_ = cmd.MarkFlagRequired("batch") // it exists
	return cmd
}

// progressRest spaces out the lines of progress.
const progressRest = 5 * time.Second

// batchProgress is how a batch stands, row by row.
type batchProgress struct {
	inspect.BatchProgress           // its counts, and whether it is incomplete
	open                  []openRow // the rows that have not ended, in order
}

type openRow struct {
	job    string
	status tasks.Status
	need   string // the job for which it waits
}

func surveyBatch(ctx context.Context, a *app.App, view batchView) (*batchProgress, error) {
	batch, err := a.View.Batch(ctx, view.name)
	if err != nil {
		return nil, err
	}
	p := &batchProgress{BatchProgress: inspect.BatchProgress{Counts: map[tasks.Status]int64{}, FileRows: batch.Rows, Incomplete: batch.Incomplete}}
	for row, err := range atMost(view.limit, a.View.Rows(ctx, view.name)) {
		if err != nil {
			return nil, err
		}
		if p.Rows++; row.Record == nil {
			p.Pruned++
			continue
		}
		if p.Counts[row.Record.Status]++; !row.Record.Status.Ended() {
			p.open = append(p.open, openRow{row.Job, row.Record.Status, row.Record.WaitsFor})
		}
	}
	return p, nil
}

// lacking is the exit code of results that are not those of the whole file.
func lacking(a *app.App, p *batchProgress) int {
	if p.Incomplete {
		a.Notef("These are not all the file's rows: the command that queues them has not come to the end. Unless it still runs, run it again.")
	}
	if p.Incomplete || p.Pruned > 0 {
		return app.ExitEnded
	}
	return 0
}

// finishBatch waits until no row can get further without a person, and prints the results.
func finishBatch(ctx context.Context, a *app.App, o *outcome.WaitOptions, view batchView, to destination) error {
	opts := outcome.Waiting(a, o)
	told := map[string]bool{}
	tell := opts.OnChange
	opts.OnChange = func(job tasks.Job) { // every row behind a hold hears of it
		if hold := job.ID + job.Message; job.Status.Holds() && !told[hold] {
			told[hold] = true
			tell(job)
		}
	}
	var p *batchProgress
	run, err := a.View.Batch(ctx, view.name)
	if err != nil {
		return err
	}
	var stuck []*enqueue.NotDoneError
	// A hold may clear while later rows are waited for, and another command may replace their jobs, so go round until
	// the same ones are stuck.
	for left := []openRow(nil); ; left = p.open {
		var err error
		sameJob := func(a, b openRow) bool { return a.job == b.job }
		if p, err = surveyBatch(ctx, a, view); err == nil && (len(p.open) == 0 || len(stuck) > 0 && slices.EqualFunc(p.open, left, sameJob)) {
			break
		} else if err == nil {
			stuck, err = awaitRows(ctx, a, p, opts)
		}
		if err != nil {
			if ctx.Err() != nil {
				a.Notef("The batch goes on: cbq results --batch %s --wait", shellword.Quote(view.name))
			}
			return err
		}
	}
	a.Notef("%s", p)
	codes := []int{lacking(a, p)}
	if now, err := a.View.Batch(ctx, view.name); err != nil {
		return err
	} else if now.File != run.File && now.Content != run.Content {
		return app.Usagef("batch %q has meanwhile been given to %s, so its results are not this command's", view.name, now.File)
	} else if now.Content != run.Content {
		a.Notef("note: the batch has meanwhile been run with other rows, and these are their results.")
	}
	if p.Counts[tasks.StatusSkipped]+p.Counts[tasks.StatusCancelled] > 0 {
		codes = append(codes, app.ExitEnded)
	}
	for _, notDone := range stuck {
		if len(p.open) > 0 {
			a.Report(notDone)
			codes = append(codes, app.CodeOf(notDone))
		}
	}
	if err := writeResults(ctx, a, view, to); err != nil {
		return err
	}
	return app.Gravest(codes...)
}

// awaitRows waits for each open row in turn. It returns one row for each thing that rows are stuck on.
func awaitRows(ctx context.Context, a *app.App, p *batchProgress, opts enqueue.WaitOptions) (stuck []*enqueue.NotDoneError, err error) {
	a.Notef("%s", p)
	began, said, done := time.Now(), time.Now(), 0
	halted := map[string]bool{}
	for i, row := range p.open {
		if halted[row.need] { // asking would follow a chain back to its start, for each row of it
			halted[row.job] = true
			continue
		}
		job, err := a.Client.Wait(ctx, row.job, opts)
		notDone, _ := errors.AsType[*enqueue.NotDoneError](err)
		switch {
		case errors.Is(err, enqueue.ErrNotFound): // pruned meanwhile
			continue
		case err != nil && notDone == nil:
			return nil, err
		case err == nil:
			done++
			if _, err := outcome.DeliverArtifacts(ctx, a, job); err != nil {
				a.Report(err)
			}
		case notDone.Cause == nil:
			return append(stuck, notDone), nil
		case !job.Status.Ended() && !slices.ContainsFunc(stuck, func(e *enqueue.NotDoneError) bool { return e.Cause.ID == notDone.Cause.ID }):
			stuck = append(stuck, notDone)
		}
		halted[row.job] = notDone != nil && !job.Status.Ended()
		p.Counts[row.status]--
		p.Counts[job.Status]++
		if left := len(p.open) - i - 1; err == nil && left > 0 && (done == 1 || time.Since(said) > progressRest) {
			said = time.Now()
			a.Notef("%s; about %s left", p, (time.Since(began) / time.Duration(done) * time.Duration(left)).Round(time.Second))
		}
	}
	return stuck, nil
}

package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/shellword"
	"cbq/tasks"
)

// progressRest spaces out the lines of progress.
const progressRest = 5 * time.Second

// batchProgress is how a batch stands, row by row.
type batchProgress struct {
	ledger.BatchProgress           // its counts, and whether it is incomplete
	open                 []openRow // the rows that have not ended, in order
}

type openRow struct {
	job    string
	status tasks.Status
}

func (a *app) surveyBatch(ctx context.Context, view batchView) (*batchProgress, error) {
	batch, err := a.ledger.Batch(ctx, view.name)
	if err != nil {
		return nil, err
	}
	p := &batchProgress{BatchProgress: ledger.BatchProgress{Counts: map[tasks.Status]int64{}, Incomplete: batch.Incomplete}}
	for row, err := range atMost(view.limit, a.ledger.Rows(ctx, view.name)) {
		if err != nil {
			return nil, err
		}
		if p.Rows++; row.Record == nil {
			p.Pruned++
			continue
		}
		if p.Counts[row.Record.Status]++; !row.Record.Status.Ended() {
			p.open = append(p.open, openRow{row.Job, row.Record.Status})
		}
	}
	return p, nil
}

// lacking is the exit code of results that are not those of the whole file.
func (a *app) lacking(p *batchProgress) int {
	if p.Incomplete {
		a.notef("These are not all the file's rows: the command that queues them has not come to the end. Unless it still runs, run it again.")
	}
	if p.Incomplete || p.Pruned > 0 {
		return exitEnded
	}
	return 0
}

// finishBatch waits until no row can get further without a person, and prints the results.
func (a *app) finishBatch(ctx context.Context, o *waitOptions, view batchView, format string) error {
	opts := a.waitOptions(o)
	told := map[string]bool{}
	tell := opts.OnChange
	opts.OnChange = func(job tasks.Job) { // every row behind a hold hears of it
		if hold := job.ID + job.Message; job.Status.Holds() && !told[hold] {
			told[hold] = true
			tell(job)
		}
	}
	var p *batchProgress
	run, err := a.ledger.Batch(ctx, view.name)
	if err != nil {
		return err
	}
	var stuck []*enqueue.NotDoneError
	// A hold may clear while later rows are waited for, so go round until a round ends no row.
	for left := -1; ; left = len(p.open) {
		var err error
		if p, err = a.surveyBatch(ctx, view); err == nil && (len(p.open) == left || len(p.open) == 0) {
			break
		} else if err == nil {
			stuck, err = a.awaitRows(ctx, p, opts)
		}
		if err != nil {
			if ctx.Err() != nil {
				a.notef("The batch goes on: cbq results --batch %s --wait", shellword.Quote(view.name))
			}
			return err
		}
	}
	a.notef("%s", p)
	codes := []int{a.lacking(p)}
	if now, err := a.ledger.Batch(ctx, view.name); err != nil {
		return err
	} else if now.File != run.File && now.Content != run.Content {
		return usagef("batch %q has meanwhile been given to %s, so its results are not this command's", view.name, now.File)
	} else if now.Content != run.Content {
		a.notef("note: the batch has meanwhile been run with other rows, and these are their results.")
	}
	if p.Counts[tasks.StatusSkipped]+p.Counts[tasks.StatusCancelled] > 0 {
		codes = append(codes, exitEnded)
	}
	for _, notDone := range stuck {
		if len(p.open) > 0 {
			a.report(notDone)
			codes = append(codes, codeOf(notDone))
		}
	}
	if err := a.writeResults(ctx, view, format); err != nil {
		return err
	}
	return gravest(codes...)
}

// awaitRows waits for each open row in turn. It returns one row for each thing that rows are stuck on.
func (a *app) awaitRows(ctx context.Context, p *batchProgress, opts enqueue.WaitOptions) (stuck []*enqueue.NotDoneError, err error) {
	a.notef("%s", p)
	began, said, done := time.Now(), time.Now(), 0
	for i, row := range p.open {
		job, err := a.client.Wait(ctx, row.job, opts)
		notDone, _ := errors.AsType[*enqueue.NotDoneError](err)
		switch {
		case errors.Is(err, enqueue.ErrNotFound): // pruned meanwhile
			continue
		case err != nil && notDone == nil:
			return nil, err
		case err == nil:
			done++
			if _, err := a.deliverArtifacts(ctx, job); err != nil {
				a.report(err)
			}
		case notDone.Cause == nil:
			return append(stuck, notDone), nil
		case !job.Status.Ended() && !slices.ContainsFunc(stuck, func(e *enqueue.NotDoneError) bool { return e.Cause.ID == notDone.Cause.ID }):
			stuck = append(stuck, notDone)
		}
		p.Counts[row.status]--
		p.Counts[job.Status]++
		if left := len(p.open) - i - 1; err == nil && left > 0 && (done == 1 || time.Since(said) > progressRest) {
			said = time.Now()
			a.notef("%s; about %s left", p, (time.Since(began) / time.Duration(done) * time.Duration(left)).Round(time.Second))
		}
	}
	return stuck, nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cbq/enqueue"
	"cbq/tasks"
)

// progressRest spaces out the lines of progress.
const progressRest = 5 * time.Second

// batchProgress is how a batch stands.
type batchProgress struct {
	total, pruned int
	counts        map[tasks.Status]int
	open          []openRow // the rows that have not ended, in order
}

type openRow struct {
	job    string
	status tasks.Status
}

func (a *app) surveyBatch(ctx context.Context, name string) (*batchProgress, error) {
	p := &batchProgress{counts: map[tasks.Status]int{}}
	for row, err := range a.ledger.Rows(ctx, name) {
		if err != nil {
			return nil, err
		}
		if p.total++; row.Record == nil {
			p.pruned++
			continue
		}
		if p.counts[row.Record.Status]++; !row.Record.Status.Ended() {
			p.open = append(p.open, openRow{row.Job, row.Record.Status})
		}
	}
	return p, nil
}

func (p *batchProgress) String() string {
	parts := []string{fmt.Sprintf("%d of %d done", p.counts[tasks.StatusDone], p.total)}
	for _, status := range tasks.Statuses() {
		if n := p.counts[status]; n > 0 && status != tasks.StatusDone {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	if p.pruned > 0 {
		parts = append(parts, fmt.Sprintf("%d pruned", p.pruned))
	}
	return strings.Join(parts, ", ")
}

// finishBatch waits until no row can get further without a person, and prints the results.
func (a *app) finishBatch(ctx context.Context, o *waitOptions, name, format string) error {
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
	var stuck []*enqueue.NotDoneError
	// A hold may clear while later rows are waited for, so go round until a round ends no row.
	for left := -1; ; left = len(p.open) {
		var err error
		if p, err = a.surveyBatch(ctx, name); err == nil && (len(p.open) == left || len(p.open) == 0) {
			break
		} else if err == nil {
			stuck, err = a.awaitRows(ctx, p, opts)
		}
		if err != nil {
			if ctx.Err() != nil {
				a.notef("The batch goes on: cbq results --batch %s --wait", name)
			}
			return err
		}
	}
	a.notef("%s", p)
	var codes []int
	if p.counts[tasks.StatusSkipped]+p.counts[tasks.StatusCancelled]+p.pruned > 0 {
		codes = append(codes, exitEnded)
	}
	for _, notDone := range stuck {
		if len(p.open) > 0 {
			a.report(notDone)
			codes = append(codes, codeOf(notDone))
		}
	}
	if err := a.writeResults(ctx, name, format); err != nil {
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
		p.counts[row.status]--
		p.counts[job.Status]++
		if left := len(p.open) - i - 1; err == nil && left > 0 && (done == 1 || time.Since(said) > progressRest) {
			said = time.Now()
			a.notef("%s; about %s left", p, (time.Since(began) / time.Duration(done) * time.Duration(left)).Round(time.Second))
		}
	}
	return stuck, nil
}

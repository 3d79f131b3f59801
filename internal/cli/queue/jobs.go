package queue

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// tableRows is how many jobs a table shows unless more are asked for.
const tableRows = 1000

func jobsCommand(a *app.App) *cobra.Command {
	var filter enqueue.Filter
	var statuses []string
	var last int
	var all bool
	cmd := app.Command("jobs", "List jobs, oldest first, with the start of each prompt and what it waits for", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		for _, status := range statuses {
			filter.Statuses = append(filter.Statuses, tasks.Status(strings.ToLower(strings.TrimSpace(status))))
		}
		if last < 0 {
			return app.Usagef("--last is negative")
		}
		return a.List(cmd.Context(), func() (err error) {
			if cmd.Flags().Changed("batch") {
				if filter.Batch, err = FindBatch(cmd.Context(), a, filter.Batch); err != nil {
					return err
				}
			}
			leftOut := func() {}
			if last == 0 && !all && !a.JSON {
				last, leftOut = tableRows, func() { a.Notef("These are the newest %d jobs; --all or --json lists every one.", tableRows) }
			}
			filter.NewestFirst = last > 0
			jobs := a.Client.Jobs(cmd.Context(), filter)
			if last > 0 {
				newest, err := firstOf(jobs, last, leftOut)
				if err != nil {
					return err
				}
				slices.Reverse(newest)
				jobs = app.Each(newest)
			}
			return app.WriteList(a, described(cmd.Context(), a, jobs), listedHeader, listedJob.cells)
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&filter.Lane, "lane", "", "only this `lane`")
	flags.StringSliceVar(&statuses, "status", nil, "only these `statuses`, separated by commas")
	flags.StringVarP(&filter.Conversation, "conversation", "c", "", "only this conversation: an alias, `id` or URL")
	flags.StringVar(&filter.Batch, "batch", "", "only the batch with this `name`")
	flags.Func("since", "only jobs that were enqueued or changed since this `time`: 8h, 23:30 or 2027-01-31", func(text string) (err error) {
		filter.Since, err = parseSince(text, time.Now())
		return err
	})
	flags.IntVar(&last, "last", 0, "only the newest `N`")
	flags.BoolVar(&all, "all", false, "every job, though the table has more than "+strconv.Itoa(tableRows))
	cmd.MarkFlagsMutuallyExclusive("last", "all")
	return cmd
}

// firstOf returns the first n items, and calls leftOut if there are more.
func firstOf[T any](items iter.Seq2[T, error], n int, leftOut func()) (first []T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if len(first) == n {
			leftOut()
			break
		}
		first = append(first, item)
	}
	return first, nil
}

// listedJob is a line of cbq jobs.
type listedJob struct {
	tasks.Job
	Excerpt     string `json:"excerpt"`                // the start of its prompt
	WaitsBehind string `json:"waits_behind,omitempty"` // the job that must go first
	Waits       string `json:"waits,omitempty"`        // why a pending job has not started
}

const listedHeader = "ID\tSTATUS\tLANE\tCONVERSATION\tENQUEUED\tCODE\tPROMPT\tNOTE\n"

func (job listedJob) cells() []string {
	note := job.Waits
	switch {
	case job.MustAct:
		note = "needs you"
	case job.Status == tasks.StatusWaiting:
		note = "goes on by itself"
	case job.AgainOf != "":
		note = strings.TrimSuffix("asks "+job.AgainOf+" anew; "+note, "; ")
	}
	return []string{job.ID, string(job.Status), job.Lane, cmp.Or(job.Alias, job.ConversationID), app.LocalTime(job.CreatedAt), string(job.Code), app.Opening(job.Excerpt, 40), note}
}

// described adds to jobs what a list says of them, a page at a time.
func described(ctx context.Context, a *app.App, jobs iter.Seq2[tasks.Job, error]) iter.Seq2[listedJob, error] {
	return func(yield func(listedJob, error) bool) {
		var page []tasks.Job
		flush := func(failure error) bool {
			ids := make([]string, len(page))
			for i, job := range page {
				ids[i] = job.ID
			}
			listed, err := a.View.Describe(ctx, ids)
			for i := 0; i < len(page) && err == nil; i++ {
				about := listed[ids[i]]
				line := listedJob{Job: page[i], Excerpt: about.Excerpt}
				if line.Status == tasks.StatusPending {
					line.WaitsBehind, line.Waits = describeWait(about.Wait)
				}
				if !yield(line, nil) {
					return false
				}
			}
			if page, err = page[:0], cmp.Or(failure, err); err != nil {
				yield(listedJob{}, err)
			}
			return err == nil
		}
		for job, err := range jobs {
			if err == nil {
				page = append(page, job)
			}
			if (err != nil || len(page) == 256) && !flush(err) {
				return
			}
		}
		flush(nil)
	}
}

// describeWait returns the job that a pending one waits behind, if any, and all its reasons in a few words.
func describeWait(w inspect.Wait) (behind, why string) {
	var reasons []string
	if w.Behind != nil {
		behind = w.Behind.ID
		reasons = append(reasons, "behind "+behind+" ("+strings.TrimSpace(string(w.Behind.Status)+" "+string(w.Behind.Code))+")")
	}
	if !w.Until.IsZero() {
		reasons = append(reasons, "not before "+app.LocalTime(w.Until))
	}
	if w.Paused {
		reasons = append(reasons, "the lane is paused")
	}
	if w.Idle {
		reasons = append(reasons, "no worker")
	}
	return behind, cmp.Or(strings.Join(reasons, "; "), "next")
}

// parseSince takes an age, or a time. A time of day is the latest such.
func parseSince(text string, now time.Time) (time.Time, error) {
	if age, err := app.ParseSpan(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	// Read as of a day ago, a time of day falls within the last day.
	since, err := app.ParseTime(text, now.AddDate(0, 0, -1))
	if err != nil {
		return since, errors.New("use an age such as 8h or 2d, a time of day such as 23:30, or a date such as 2027-01-31")
	}
	return since, nil
}

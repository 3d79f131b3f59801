package cli

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

// tableRows is how many jobs a table shows unless more are asked for.
const tableRows = 1000

func (a *app) jobsCommand() *cobra.Command {
	var filter enqueue.Filter
	var statuses []string
	var last int
	var all bool
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List jobs, oldest first, with the start of each prompt and what it waits for",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, status := range statuses {
				filter.Statuses = append(filter.Statuses, tasks.Status(strings.ToLower(strings.TrimSpace(status))))
			}
			if last < 0 {
				return usagef("--last is negative")
			}
			return a.list(cmd.Context(), func() (err error) {
				if cmd.Flags().Changed("batch") {
					if filter.Batch, err = a.findBatch(cmd.Context(), filter.Batch); err != nil {
						return err
					}
				}
				leftOut := func() {}
				if last == 0 && !all && !a.json {
					last, leftOut = tableRows, func() { a.notef("These are the newest %d jobs; --all or --json lists every one.", tableRows) }
				}
				filter.NewestFirst = last > 0
				jobs := a.client.Jobs(cmd.Context(), filter)
				if last > 0 {
					jobs = firstReversed(jobs, last, leftOut)
				}
				return writeList(a, a.described(cmd.Context(), jobs), listedHeader, listedJob.cells)
			})
		},
	}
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

// firstReversed yields the first n items, last first, and then calls leftOut if there were more.
func firstReversed[T any](items iter.Seq2[T, error], n int, leftOut func()) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var first []T
		for item, err := range items {
			if err != nil {
				yield(item, err)
				return
			}
			if len(first) == n {
				defer leftOut()
				break
			}
			first = append(first, item)
		}
		for _, item := range slices.Backward(first) {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (a *app) conversationsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "conversations",
		Short: "List conversations and their aliases",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.list(cmd.Context(), func() error {
				return writeList(a, a.client.Conversations(cmd.Context()), "ALIAS\tID\tLANE\tTURNS\tUPDATED\tBRANCHED FROM\n", func(c tasks.Conversation) []string {
					id := cmp.Or(c.ID, "(not started yet)")
					if c.Abandoned {
						id = "(never started)"
					}
					return []string{c.Alias, id, c.Lane, strconv.Itoa(c.Turns), localTime(c.UpdatedAt), c.ParentID}
				})
			})
		},
	}
}

func (a *app) journalCommand() *cobra.Command {
	var follow bool
	var lane, jobID string
	cmd := &cobra.Command{
		Use:   "journal",
		Short: "Print the journal of every step",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if jobID != "" {
				if err := a.requireJobs(ctx, []string{jobID}); err != nil {
					return err
				}
			}
			return a.list(ctx, func() error {
				for event, err := range a.client.Journal(ctx, "", follow) {
					switch {
					case follow && ctx.Err() != nil:
						return nil
					case err != nil:
					case lane != "" && event.Lane != lane, jobID != "" && event.JobID != jobID:
					case a.json:
						err = a.writeJSON(event)
					default:
						err = a.printf("%s  %s  %s  %s\n", localTime(event.Time), event.Lane, cmp.Or(event.JobID, "-"), describeEvent(event))
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing events as they happen")
	cmd.Flags().StringVar(&lane, "lane", "", "only this `lane`")
	cmd.Flags().StringVar(&jobID, "job", "", "only the job with this `id`")
	return cmd
}

func describeEvent(event tasks.Event) string {
	return strings.Join(strings.Fields(event.Type+" "+string(event.Code)+" "+event.Message), " ")
}

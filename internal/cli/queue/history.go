package queue

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

func conversationsCommand(a *app.App) *cobra.Command {
	return app.Command("conversations", "List conversations and their aliases", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		return a.List(cmd.Context(), func() error {
			return app.WriteList(a, a.Client.Conversations(cmd.Context()), "ALIAS\tID\tLANE\tTURNS\tUPDATED\tBRANCHED FROM\n", func(c tasks.Conversation) []string {
				id := cmp.Or(c.ID, "(not started yet)")
				if c.Abandoned {
					id = "(never started)"
				}
				return []string{c.Alias, id, c.Lane, strconv.Itoa(c.Turns), app.LocalTime(c.UpdatedAt), c.ParentID}
			})
		})
	})
}

func journalCommand(a *app.App) *cobra.Command {
	var follow bool
	var lane, jobID string
	cmd := app.Command("journal", "Print the journal of every step", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if jobID != "" {
			if err := a.RequireJobs(ctx, []string{jobID}); err != nil {
				return err
			}
		}
		return a.List(ctx, func() error {
			for event, err := range a.Client.Journal(ctx, "", follow) {
				switch {
				case follow && ctx.Err() != nil:
					return nil
				case err != nil:
				case lane != "" && event.Lane != lane, jobID != "" && event.JobID != jobID:
				default:
					err = a.Show(event, "%s  %s  %s  %s\n", app.LocalTime(event.Time), event.Lane, cmp.Or(event.JobID, "-"), describeEvent(event))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing events as they happen")
	cmd.Flags().StringVar(&lane, "lane", "", "only this `lane`")
	cmd.Flags().StringVar(&jobID, "job", "", "only the job with this `id`")
	return cmd
}

func describeEvent(event tasks.Event) string {
	return strings.Join(strings.Fields(event.Type+" "+string(event.Code)+" "+event.Message), " ")
}

func searchCommand(a *app.App) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "search WORDS...",
		Short: "Find stored prompts and answers that have all the words, in any order",
		Long: `Find the stored prompts and answers that have all the words, in any order and either case. The newest jobs come
first, and then turns that only a transcript has. To search the chat app itself, use cbq page search.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return app.Usagef("--limit is negative")
			}
			if a.JSON && !cmd.Flags().Changed("limit") {
				limit = 0
			}
			return a.List(cmd.Context(), func() error {
				count := 0
				matches := func(yield func(enqueue.Match, error) bool) {
					for match, err := range a.Client.Search(cmd.Context(), strings.Join(args, " ")) {
						if count++; limit > 0 && count > limit || !yield(match, err) {
							return
						}
					}
				}
				err := app.WriteList(a, matches, "JOB\tSTATUS\tCONVERSATION\tTIME\tPROMPT\tFOUND\n", func(m enqueue.Match) []string {
					return []string{cmp.Or(m.JobID, "turn "+strconv.Itoa(m.Turn)), string(m.Status), cmp.Or(m.Alias, m.ConversationID), app.LocalTime(m.Time), app.Opening(m.Prompt, 30), m.Context}
				})
				if count == 0 {
					a.Notef("No stored prompt and answer has all those words.")
				} else if limit > 0 && count > limit {
					a.Notef("These are the first %d; --limit 0 lists every one.", limit)
				}
				return err
			})
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 100, "at most `N` matches, or all with 0, as --json gives by default")
	return cmd
}

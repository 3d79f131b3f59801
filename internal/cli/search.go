package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
)

func (a *app) searchCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "search WORDS...",
		Short: "Find stored prompts and answers that have all the words, in any order",
		Long: `Find the stored prompts and answers that have all the words, in any order and either case. The newest jobs come
first, and then turns that only a transcript has. To search the chat app itself, use cbq page search.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return usagef("--limit is negative")
			}
			if a.json && !cmd.Flags().Changed("limit") {
				limit = 0
			}
			return a.list(cmd.Context(), func() error {
				count := 0
				matches := func(yield func(enqueue.Match, error) bool) {
					for match, err := range a.client.Search(cmd.Context(), strings.Join(args, " ")) {
						if count++; limit > 0 && count > limit || !yield(match, err) {
							return
						}
					}
				}
				err := writeList(a, matches, "JOB\tSTATUS\tCONVERSATION\tTIME\tPROMPT\tFOUND\n", func(m enqueue.Match) []string {
					return []string{cmp.Or(m.JobID, "turn "+strconv.Itoa(m.Turn)), string(m.Status), cmp.Or(m.Alias, m.ConversationID), localTime(m.Time), opening(m.Prompt, 30), m.Context}
				})
				if count == 0 {
					a.notef("No stored prompt and answer has all those words.")
				} else if limit > 0 && count > limit {
					a.notef("These are the first %d; --limit 0 lists every one.", limit)
				}
				return err
			})
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 100, "at most `N` matches, or all with 0, as --json gives by default")
	return cmd
}

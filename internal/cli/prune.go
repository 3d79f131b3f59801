package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

func (a *app) pruneCommand() *cobra.Command {
	var age string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Remove old jobs and conversations, with their transcripts and files; keys stay, so nothing is sent again",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			span, err := parseSpan(age)
			if err != nil || span < 0 {
				return usagef("--older-than takes an age such as 36h, 30d or 8w, not %q", age)
			}
			if err := a.connectExisting(cmd.Context()); err != nil {
				return err
			}
			pruned, err := a.client.Prune(cmd.Context(), time.Now().Add(-span), dryRun)
			if !dryRun {
				err = errors.Join(err, a.removeFiles(cmd.Context()))
			}
			if pruned.OnDisk {
				a.noteOwnRedis(pruned)
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return a.writeJSON(map[string]any{"pruned": pruned.Jobs, "conversations": pruned.Conversations, "dry_run": dryRun})
			case dryRun:
				return a.printf("Jobs that would be pruned: %d\nConversations that would be pruned: %d\n", pruned.Jobs, pruned.Conversations)
			}
			return a.printf("Jobs pruned: %d\nConversations pruned: %d\n", pruned.Jobs, pruned.Conversations)
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "", "the least `age`, counted from when a job ended or a conversation last changed")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count them")
	_ = cmd.MarkFlagRequired("older-than") // it exists
	return cmd
}

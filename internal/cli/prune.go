package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) pruneCommand() *cobra.Command {
	var age string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Remove jobs that ended long ago; their keys stay, so nothing is sent again",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			span, err := parseSpan(age)
			if err != nil || span < 0 {
				return usagef("--older-than takes an age such as 36h, 30d or 8w, not %q", age)
			}
			if err := a.connectExisting(cmd.Context()); err != nil {
				return err
			}
			pruned, err := a.ledger.Prune(cmd.Context(), time.Now().Add(-span), dryRun)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.writeJSON(map[string]any{"pruned": pruned, "dry_run": dryRun})
			case dryRun:
				return a.printf("Jobs that would be pruned: %d\n", pruned)
			}
			return a.printf("Jobs pruned: %d\n", pruned)
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "", "the least `age`, counted from when a job ended")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count them")
	_ = cmd.MarkFlagRequired("older-than") // it exists
	return cmd
}

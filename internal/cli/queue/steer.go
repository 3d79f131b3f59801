package queue

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

func approveCommand(a *app.App) *cobra.Command {
	var seen string
	cmd := VerbCommand(a, "approve", "Release jobs that were enqueued with --needs-approval", func(c *enqueue.Client, ctx context.Context, id string) error {
		if seen != "" {
			return c.ApproveText(ctx, id, seen)
		}
		return c.Approve(ctx, id)
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return app.RefuseEmpty(cmd, "prompt-sha256") }
	cmd.Flags().StringVar(&seen, "prompt-sha256", "", "only if the prompt is still the text with this `hash`, as cbq job --json gives it")
	return cmd
}

func amendCommand(a *app.App) *cobra.Command {
	return app.Command("amend ID [PROMPT | -]", "Replace the prompt of a job that has not been sent, keeping the old text", cobra.RangeArgs(1, 2), func(cmd *cobra.Command, args []string) error {
		ctx, id := cmd.Context(), args[0]
		if err := a.RequireJobs(ctx, args[:1]); err != nil {
			return err
		}
		prompt, err := a.ReadPrompt(args[1:])
		if err != nil {
			return err
		}
		if err := a.Client.Amend(ctx, id, prompt); err != nil {
			return err
		}
		return outcome.PrintStatus(ctx, a, id)
	})
}

// laneCommand applies one of the client's verbs to a lane, or to every lane.
func laneCommand(a *app.App, name, short string, verb func(*enqueue.Client, context.Context, string) error) *cobra.Command {
	var only string
	cmd := app.Command(name, short, cobra.NoArgs, func(cmd *cobra.Command, _ []string) (err error) {
		ctx, lanes := cmd.Context(), []string{only}
		if err := a.ConnectExisting(ctx); err != nil {
			return err
		}
		if !cmd.Flags().Changed("lane") {
			if lanes, err = a.View.Lanes(ctx); err != nil {
				return err
			}
		}
		if len(lanes) == 0 {
			lanes = []string{tasks.DefaultLane}
		}
		for _, lane := range lanes {
			if err := verb(a.Client, ctx, lane); err != nil {
				return err
			}
			if err := printPause(ctx, a, lane); err != nil {
				return err
			}
		}
		return nil
	})
	cmd.Flags().StringVar(&only, "lane", "", "only this `lane`")
	return cmd
}

func printPause(ctx context.Context, a *app.App, name string) error {
	lane, err := a.Client.Lane(ctx, name)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return a.WriteJSON(lane)
	case lane.Paused:
		return a.Printf("%s paused\n", name)
	case lane.Head != nil && lane.Head.Status.Holds():
		outcome.NoteHold(a, *lane.Head)
	}
	return a.Printf("%s resumed\n", name)
}

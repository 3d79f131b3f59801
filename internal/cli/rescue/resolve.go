package rescue

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

func resolveCommand(a *app.App) *cobra.Command {
	var sent, notSent, abandon bool
	var conversation string
	var o app.BrowserOptions
	cmd := app.Command("resolve ID (--sent [--conversation ID] | --not-sent | --abandon)", "Give your verdict on a round that cbq could not settle", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		ctx, id := cmd.Context(), args[0]
		if conversation != "" && !sent {
			return app.Usagef("--conversation goes with --sent")
		}
		err := a.ConnectExisting(ctx)
		switch {
		case err != nil:
		case sent:
			if err = a.Client.ResolveSent(ctx, id, conversation); err == nil {
				a.Notef("Recorded. The worker looks for the turn again, and takes its answer: cbq wait %s", id)
			}
		case notSent:
			err = resolveNotSent(ctx, a, &o, id)
		case abandon:
			err = a.Client.Abandon(ctx, id)
		default:
			err = app.Usagef("give one of --sent, --not-sent and --abandon")
		}
		if err != nil {
			return err
		}
		return outcome.PrintStatus(ctx, a, id)
	})
	flags := cmd.Flags()
	flags.BoolVar(&sent, "sent", false, "the prompt is in the app: find it and take its answer")
	flags.StringVarP(&conversation, "conversation", "c", "", "the `id` or URL of the new chat that the prompt started")
	flags.BoolVar(&notSent, "not-sent", false, "the prompt is not in the app: look once more, then send it")
	flags.BoolVar(&abandon, "abandon", false, "give the job up, and let the lane go on")
	cmd.MarkFlagsMutuallyExclusive("sent", "not-sent", "abandon")
	cmd.MarkFlagsOneRequired("sent", "not-sent", "abandon")
	o.Register(flags)
	return cmd
}

func resolveNotSent(ctx context.Context, a *app.App, o *app.BrowserOptions, id string) error {
	held, err := a.View.Resolvable(ctx, id)
	if err != nil {
		return err
	}
	verdict, _, err := app.RunTask(ctx, a, &app.TaskOptions{Lane: held.Lane, Browser: *o}, tasks.ResolveNotSent, tasks.JobArgs{Job: id})
	if err != nil || verdict.Believed {
		return err
	}
	job, err := a.Client.Job(ctx, id)
	if err != nil {
		return err
	}
	a.Notef("The page shows the prompt, or is still sending it, so it is not sent again.")
	if job.Status == tasks.StatusNeedsRecovery {
		outcome.NoteHold(a, job)
		return errors.Join(outcome.PrintStatus(ctx, a, id), &app.ExitError{Code: app.ExitHeld})
	}
	return nil
}

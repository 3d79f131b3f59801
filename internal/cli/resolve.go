package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cbq/tasks"
)

func (a *app) resolveCommand() *cobra.Command {
	var sent, notSent, abandon bool
	var conversation string
	var o browserOptions
	cmd := &cobra.Command{
		Use:   "resolve ID (--sent [--conversation ID] | --not-sent | --abandon)",
		Short: "Give your verdict on a round that cbq could not settle",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, id := cmd.Context(), args[0]
			if conversation != "" && !sent {
				return usagef("--conversation goes with --sent")
			}
			err := a.connectExisting(ctx)
			switch {
			case err != nil:
			case sent:
				if err = a.client.ResolveSent(ctx, id, conversation); err == nil {
					a.notef("Recorded. The worker looks for the turn again, and takes its answer: cbq wait %s", id)
				}
			case notSent:
				err = a.resolveNotSent(ctx, &o, id)
			case abandon:
				err = a.client.Abandon(ctx, id)
			default:
				err = usagef("give one of --sent, --not-sent and --abandon")
			}
			if err != nil {
				return err
			}
			return a.printStatus(ctx, id)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&sent, "sent", false, "the prompt is in the app: find it and take its answer")
	flags.StringVarP(&conversation, "conversation", "c", "", "the `id` or URL of the new chat that the prompt started")
	flags.BoolVar(&notSent, "not-sent", false, "the prompt is not in the app: look once more, then send it")
	flags.BoolVar(&abandon, "abandon", false, "give the job up, and let the lane go on")
	cmd.MarkFlagsMutuallyExclusive("sent", "not-sent", "abandon")
	cmd.MarkFlagsOneRequired("sent", "not-sent", "abandon")
	o.register(flags)
	return cmd
}

func (a *app) resolveNotSent(ctx context.Context, o *browserOptions, id string) error {
	task, err := a.client.ResolveNotSent(ctx, id)
	if err != nil {
		return err
	}
	var result struct{ Believed bool }
	if err := a.finishTask(ctx, o, task, &result); err != nil || result.Believed {
		return err
	}
	job, err := a.client.Job(ctx, id)
	if err != nil {
		return err
	}
	a.notef("The page shows the prompt, or is still sending it, so it is not sent again.")
	if job.Status == tasks.StatusNeedsRecovery {
		a.noteHold(job)
		return errors.Join(a.printStatus(ctx, id), &exitError{code: exitHeld})
	}
	return nil
}

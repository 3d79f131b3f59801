package prompt

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
)

func waitCommand(a *app.App) *cobra.Command {
	var o outcome.WaitOptions
	cmd := app.Command("wait ID...", "Wait for jobs and print their answers in order", cobra.MinimumNArgs(1), func(cmd *cobra.Command, ids []string) error {
		if err := a.RequireJobs(cmd.Context(), ids); err != nil {
			return err
		}
		return waitAndPrint(cmd.Context(), a, &o, ids...)
	})
	o.Register(cmd.Flags())
	a.Artifacts.Register(cmd.Flags())
	return cmd
}

func waitAndPrint(ctx context.Context, a *app.App, o *outcome.WaitOptions, ids ...string) error {
	opts := outcome.Waiting(a, o)
	var codes []int
	for _, id := range ids {
		job, err := a.Client.Wait(ctx, id, opts)
		err = outcome.Print(ctx, a, job, err)
		if _, notDone := errors.AsType[*enqueue.NotDoneError](err); err != nil && !notDone {
			return err
		}
		a.Report(err)
		codes = append(codes, app.CodeOf(err))
	}
	return app.Gravest(codes...)
}

func resultCommand(a *app.App) *cobra.Command {
	cmd := app.Command("result ID", "Print a job's answer, without waiting", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		if err := a.ConnectExisting(cmd.Context()); err != nil {
			return err
		}
		job, err := a.Client.Wait(cmd.Context(), args[0], enqueue.WaitOptions{Deadline: time.Now()})
		return outcome.Print(cmd.Context(), a, job, err)
	})
	a.Artifacts.Register(cmd.Flags())
	return cmd
}

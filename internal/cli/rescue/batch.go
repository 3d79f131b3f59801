package rescue

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/cli/queue"
	"cbq/tasks"
)

// withBatch lets a verb's command take a whole batch in place of ids.
func withBatch(a *app.App, cmd *cobra.Command, verb tasks.Verb, act func(*enqueue.Client, context.Context, string) error) *cobra.Command {
	var name string
	cmd.Use = string(verb) + " ID... | --batch NAME"
	cmd.Flags().StringVar(&name, "batch", "", "every row of the batch with this `name` to which it applies")
	needIDs, onIDs := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, ids []string) error {
		if cmd.Flags().Changed("batch") {
			return cobra.NoArgs(cmd, ids)
		}
		return needIDs(cmd, ids)
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) (err error) {
		if !cmd.Flags().Changed("batch") {
			return onIDs(cmd, ids)
		}
		if ids, err = rowsFor(cmd.Context(), a, name, verb); err != nil {
			return err
		}
		if len(ids) == 0 {
			a.Notef("The batch has no row to %s.", verb)
		}
		return applyToRows(cmd.Context(), a, ids, verb, act)
	}
	return cmd
}

func applyToRows(ctx context.Context, a *app.App, ids []string, verb tasks.Verb, act func(*enqueue.Client, context.Context, string) error) error {
	var cancelled map[string]bool
	if verb == tasks.VerbCancel {
		cancelled, _ = a.Client.CancelQueued(ctx, ids) // each job that it leaves is tried, and reported, by itself
	}
	return a.EachJob(ctx, ids, func(id string) error {
		switch {
		case !cancelled[id]:
			if err := act(a.Client, ctx, id); err != nil {
				if job, _ := a.View.Peek(ctx, id); job == nil || verb.Allows(job.Status) { // or else it has moved on since it was listed
					return err
				}
			}
		case !a.JSON:
			return a.Printf("%s %s\n", id, tasks.StatusCancelled)
		}
		return outcome.PrintStatus(ctx, a, id)
	})
}

func rowsFor(ctx context.Context, a *app.App, name string, verb tasks.Verb) ([]string, error) {
	name, err := queue.FindBatch(ctx, a, name)
	if err != nil {
		return nil, err
	}
	rows, err := a.Client.RowsFor(ctx, name, verb)
	for _, note := range rows.LeftOut {
		a.Notef("%s", note)
	}
	return rows.Jobs, err
}

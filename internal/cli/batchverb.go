package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

// withBatch lets a verb's command take a whole batch in place of ids.
func (a *app) withBatch(cmd *cobra.Command, verb tasks.Verb, act func(*enqueue.Client, context.Context, string) error) *cobra.Command {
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
		if ids, err = a.rowsFor(cmd.Context(), name, verb); err != nil {
			return err
		}
		if len(ids) == 0 {
			a.notef("The batch has no row to %s.", verb)
		}
		return a.applyVerb(cmd.Context(), ids, func(c *enqueue.Client, ctx context.Context, id string) error {
			err := act(c, ctx, id)
			if job, _ := a.ledger.Peek(ctx, id); err != nil && job != nil && !verb.Allows(job.Status) {
				return nil // it has moved on since it was listed
			}
			return err
		})
	}
	return cmd
}

// rowsFor lists a batch's jobs for a verb. Conversations are withdrawn from their end, and retried from their start.
func (a *app) rowsFor(ctx context.Context, name string, verb tasks.Verb) (ids []string, err error) {
	if name, err = a.findBatch(ctx, name); err != nil {
		return nil, err
	}
	rows := a.ledger.Rows
	if verb == tasks.VerbCancel {
		rows = a.ledger.RowsAndLeftovers
	}
	for row, err := range rows(ctx, name) {
		job, overtaken := row.Record, false
		if err == nil && verb == tasks.VerbRetry && job != nil && verb.Allows(job.Status) {
			overtaken, err = a.ledger.Overtaken(ctx, job)
		}
		switch {
		case err != nil:
			return nil, err
		case job == nil || !verb.Allows(job.Status), verb == tasks.VerbRetry && job.Status == tasks.StatusWaiting:
		case verb == tasks.VerbRetry && job.Code == tasks.CodeAbandoned:
			a.notef("Job %s is left out, since its prompt may have been sent. To send it anyway: cbq retry %[1]s", job.ID)
		case overtaken:
			a.notef("Job %s is left out, since later steps of its conversation have been sent. To send it after them: cbq retry %[1]s", job.ID)
		default:
			ids = append(ids, job.ID)
		}
	}
	if verb == tasks.VerbCancel {
		slices.Reverse(ids)
	}
	return ids, nil
}

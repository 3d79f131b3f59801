package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// verbCommand applies one of the client's verbs to each job that it is given.
func (a *app) verbCommand(name, short string, verb func(*enqueue.Client, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use:   name + " ID...",
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			ctx := cmd.Context()
			if err := a.requireJobs(ctx, ids); err != nil {
				return err
			}
			return a.applyVerb(ctx, ids, verb)
		},
	}
}

func (a *app) applyVerb(ctx context.Context, ids []string, verb func(*enqueue.Client, context.Context, string) error) error {
	var codes []int
	for _, id := range ids {
		err := verb(a.client, ctx, id)
		if err == nil {
			err = a.printStatus(ctx, id)
		}
		if ctx.Err() != nil {
			return err
		}
		a.report(err)
		codes = append(codes, codeOf(err))
	}
	return gravest(codes...)
}

func (a *app) printStatus(ctx context.Context, id string) error {
	job, err := a.client.Job(ctx, id)
	if job.OutOfOrder && !job.Status.Ended() {
		a.notef("warning: job %s: %s", job.ID, ledger.OutOfOrderNote)
	}
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(job)
	}
	return a.printf("%s %s\n", job.ID, job.Status)
}

func (a *app) retryCommand() *cobra.Command {
	var inBranch bool
	cmd := a.verbCommand("retry", "Run jobs again, sending again a prompt that the app has kept", func(c *enqueue.Client, ctx context.Context, id string) error {
		if inBranch {
			return c.RetryInBranch(ctx, id)
		}
		return c.Retry(ctx, id)
	})
	cmd.Flags().BoolVar(&inBranch, "in-branch", false, "send it in the branch that its recovery made, and move the alias there")
	a.withAgain(cmd)
	a.withBatch(cmd, tasks.VerbRetry, (*enqueue.Client).Retry).MarkFlagsMutuallyExclusive("batch", "in-branch", "again")
	return cmd
}

func (a *app) skipCommand() *cobra.Command {
	return a.verbCommand("skip", "Pass over jobs, so that their lane goes on", (*enqueue.Client).Skip)
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := a.verbCommand("cancel", "Withdraw jobs, stopping an answer that is being written and keeping its text so far", func(c *enqueue.Client, ctx context.Context, id string) error {
		was, err := a.ledger.Peek(ctx, id)
		if err == nil {
			err = c.Cancel(ctx, id)
		}
		if err == nil {
			a.ledger.AwaitCancelledText(ctx, was)
		}
		return err
	})
	return a.withBatch(cmd, tasks.VerbCancel, (*enqueue.Client).Cancel)
}

func (a *app) skipFailedCommand() *cobra.Command {
	var lane string
	cmd := &cobra.Command{
		Use:   "skip-failed",
		Short: "Skip every failed job, and name any hold that remains",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.list(cmd.Context(), func() error { return a.skipFailed(cmd.Context(), lane) })
		},
	}
	cmd.Flags().StringVar(&lane, "lane", "", "only this `lane`")
	return cmd
}

func (a *app) skipFailed(ctx context.Context, only string) error {
	lanes, err := a.ledger.Lanes(ctx)
	if err != nil {
		return err
	}
	if only != "" && !slices.Contains(lanes, only) {
		return usagef("no lane is called %q; the lanes are %v", only, lanes)
	}
	report := struct {
		Skipped []string    `json:"skipped"`
		Holds   []tasks.Job `json:"holds"`
	}{Holds: []tasks.Job{}}
	if report.Skipped, err = a.client.SkipFailed(ctx, only); err != nil {
		return err
	}
	for job, err := range a.client.Jobs(ctx, enqueue.Filter{Lane: only, Statuses: []tasks.Status{tasks.StatusWaiting, tasks.StatusNeedsRecovery}}) {
		if err != nil {
			return err
		}
		report.Holds = append(report.Holds, job)
	}
	if a.json {
		return a.writeJSON(report)
	}
	for _, id := range report.Skipped {
		if err := a.printf("%s skipped\n", id); err != nil {
			return err
		}
	}
	if len(report.Skipped) == 0 {
		a.notef("No job has failed.")
	}
	for _, job := range report.Holds {
		a.noteHold(job)
	}
	return nil
}

func (a *app) noteHold(job tasks.Job) {
	a.notef("Lane %s is held by job %s, %s (%s): %s\n%s\nnext: %s", job.Lane, job.ID, job.Status, job.Code, job.Message, mustAct(job), job.Next)
}

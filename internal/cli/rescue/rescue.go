// Package rescue has the commands that deal with holds: retry, skip, cancel, resolve and recover.
package rescue

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/cli/queue"
	"cbq/tasks"
)

// Commands are those that deal with holds.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		retryCommand(a), queue.VerbCommand(a, "skip", "Pass over jobs, so that their lane goes on", (*enqueue.Client).Skip),
		skipFailedCommand(a), cancelCommand(a), resolveCommand(a), recoverCommand(a),
	}
}

func retryCommand(a *app.App) *cobra.Command {
	var inBranch, again bool
	cmd := queue.VerbCommand(a, "retry", "Run jobs again, sending again a prompt that the app has kept", func(c *enqueue.Client, ctx context.Context, id string) error {
		if inBranch {
			return c.RetryInBranch(ctx, id)
		}
		err := c.Retry(ctx, id)
		if job, _ := a.View.Peek(ctx, id); err != nil && job != nil && job.Status == tasks.StatusDone && job.Kind == tasks.KindPrompt {
			return fmt.Errorf("%w\nTo ask it anew and keep both answers: cbq retry --again %s", err, job.ID)
		}
		return err
	})
	retry := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if !again {
			return retry(cmd, ids)
		}
		if err := a.RequireJobs(cmd.Context(), ids); err != nil {
			return err
		}
		return a.EachJob(cmd.Context(), ids, func(id string) error { return askAgain(cmd.Context(), a, id) })
	}
	cmd.Flags().BoolVar(&again, "again", false, "ask jobs that are done anew, each as a new job; both answers are kept")
	cmd.Flags().BoolVar(&inBranch, "in-branch", false, "send it in the branch that its recovery made, and move the alias there")
	withBatch(a, cmd, tasks.VerbRetry, (*enqueue.Client).Retry).MarkFlagsMutuallyExclusive("batch", "in-branch", "again")
	return cmd
}

func cancelCommand(a *app.App) *cobra.Command {
	cmd := queue.VerbCommand(a, "cancel", "Withdraw jobs, stopping an answer that is being written and keeping its text so far", func(c *enqueue.Client, ctx context.Context, id string) error {
		was, err := a.View.Peek(ctx, id)
		if err == nil {
			err = c.Cancel(ctx, id)
		}
		if err == nil {
			a.View.AwaitCancelledText(ctx, was)
		}
		return err
	})
	return withBatch(a, cmd, tasks.VerbCancel, (*enqueue.Client).Cancel)
}

func skipFailedCommand(a *app.App) *cobra.Command {
	var lane string
	cmd := app.Command("skip-failed", "Skip every failed job, and name any hold that remains", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		return a.List(cmd.Context(), func() error { return skipFailed(cmd.Context(), a, lane) })
	})
	cmd.Flags().StringVar(&lane, "lane", "", "only this `lane`")
	return cmd
}

func skipFailed(ctx context.Context, a *app.App, only string) error {
	lanes, err := a.View.Lanes(ctx)
	if err != nil {
		return err
	}
	if only != "" && !slices.Contains(lanes, only) {
		return app.Usagef("no lane is called %q; the lanes are %v", only, lanes)
	}
	report := struct {
		Skipped []string    `json:"skipped"`
		Holds   []tasks.Job `json:"holds"`
	}{Holds: []tasks.Job{}}
	if report.Skipped, err = a.Client.SkipFailed(ctx, only); err != nil {
		return err
	}
	for job, err := range a.Client.Jobs(ctx, enqueue.Filter{Lane: only, Statuses: []tasks.Status{tasks.StatusWaiting, tasks.StatusNeedsRecovery}}) {
		if err != nil {
			return err
		}
		report.Holds = append(report.Holds, job)
	}
	if a.JSON {
		return a.WriteJSON(report)
	}
	for _, id := range report.Skipped {
		if err := a.Printf("%s skipped\n", id); err != nil {
			return err
		}
	}
	if len(report.Skipped) == 0 {
		a.Notef("No job has failed.")
	}
	for _, job := range report.Holds {
		outcome.NoteHold(a, job)
	}
	return nil
}

func askAgain(ctx context.Context, a *app.App, id string) error {
	job, err := a.Client.AskAgain(ctx, id)
	if err != nil {
		return err
	}
	where := "in a new conversation"
	if was, err := a.View.Peek(ctx, id); err == nil && was.ConversationID == job.ConversationID {
		where = "at the end of its conversation, after any later turns"
	}
	a.Notef("Job %s keeps its answer, and job %s asks it anew %s.", id, job.ID, where)
	outcome.WarnIfUnserved(ctx, a, job)
	return outcome.PrintStatus(ctx, a, job.ID)
}

package rescue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/transcript"
	"cbq/tasks"
)

// ladderOptions are the flags that the stages of recovery have in common.
type ladderOptions struct {
	task     app.TaskOptions
	wait     outcome.WaitOptions
	recovery enqueue.Recovery
}

func stageCommand(o *ladderOptions, use, short string, run func(context.Context, []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		if err := app.RefuseEmpty(cmd, "incident", "suffix"); err != nil {
			return err
		}
		if _, err := o.task.Browser.Site(); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}}
	o.task.Register(cmd.Flags())
	o.wait.Register(cmd.Flags())
	cmd.Flags().StringVar(&o.recovery.Incident, "incident", "", "a `name` for this attempt; a stage runs at most once for each name")
	return cmd
}

func recoverEditCommand(a *app.App) *cobra.Command {
	o := &ladderOptions{recovery: enqueue.Recovery{Stage: tasks.StageEdit}}
	cmd := stageCommand(o, "edit [latest]", "Stage 1: edit the last prompt in place, and collect the new answer", func(ctx context.Context, args []string) error {
		if len(args) > 0 && args[0] != "latest" {
			return app.Usagef("only the latest prompt can be edited")
		}
		return runRecovery(ctx, a, o)
	})
	cmd.Flags().StringVar(&o.recovery.Suffix, "suffix", ".", "the `text` that the edit adds")
	return cmd
}

func recoverResendCommand(a *app.App) *cobra.Command {
	o := &ladderOptions{recovery: enqueue.Recovery{Stage: tasks.StageResend}}
	return stageCommand(o, "resend [PROMPT | -]", "Stage 2: send a prompt, by default the last, again in the same conversation", func(ctx context.Context, args []string) (err error) {
		if len(args) > 0 {
			if o.recovery.Prompt, err = a.ReadPrompt(args); err != nil {
				return err
			}
			if o.recovery.Prompt == "" {
				return app.Usagef("the prompt is empty")
			}
		}
		return runRecovery(ctx, a, o)
	})
}

func recoverBranchCommand(a *app.App) *cobra.Command {
	o := &ladderOptions{recovery: enqueue.Recovery{Stage: tasks.StageBranch}}
	return stageCommand(o, "branch [latest | prior-assistant | TURN]", "Stage 3: branch a new conversation from an answer; sends no prompt", func(ctx context.Context, args []string) error {
		o.recovery.From = strings.Join(args, "")
		return runRecovery(ctx, a, o)
	})
}

func recoverAutoCommand(a *app.App) *cobra.Command {
	o := &ladderOptions{}
	return stageCommand(o, "auto [JOB]", "Climb the three stages for a failed job, or for a conversation's failed last turn", func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return runRecovery(ctx, a, o)
		}
		if o.recovery.Incident != "" || o.task.Conversation != "" || o.task.Lane != "" {
			return app.Usagef("a job has its own conversation, lane and incident; leave those flags out")
		}
		if err := a.RequireJobs(ctx, args); err != nil {
			return err
		}
		if err := a.Client.RecoverJob(ctx, args[0]); err != nil {
			return err
		}
		job, err := a.Client.Job(ctx, args[0])
		if err != nil {
			return err
		}
		return followRecovery(ctx, a, o, job)
	})
}

func runRecovery(ctx context.Context, a *app.App, o *ladderOptions) (err error) {
	if o.task.Conversation == "" {
		return app.Usagef("name the conversation with --conversation; \"current\" is the one that is open")
	}
	if err := a.ConnectLane(ctx, &o.task.Browser, o.task.Lane); err != nil {
		return err
	}
	o.recovery.Lane = o.task.Lane
	if o.recovery.Conversation, err = a.ResolveCurrent(ctx, &o.task.Browser, o.task.Lane, o.task.Conversation); err != nil {
		return err
	}
	job, err := a.Client.Recover(ctx, o.recovery)
	if err != nil {
		return outcome.ExplainUnknown(a, job, err)
	}
	return followRecovery(ctx, a, o, job)
}

// followRecovery sees a job's incident through, and prints the answer, or the id of the branch.
func followRecovery(ctx context.Context, a *app.App, o *ladderOptions, job tasks.Job) error {
	stop := a.ServeIfUnserved(ctx, &o.task.Browser, job)
	job, err := a.Client.Wait(ctx, job.ID, outcome.Waiting(a, &o.wait))
	stop()
	if job.Incident != nil {
		a.Notef("incident %s: %s", job.Incident.ID, job.Incident.State)
		if err := saveSource(a, job); err != nil {
			a.Notef("warning: the source prompt could not be saved: %v", err)
		}
	}
	return outcome.Print(ctx, a, job, err)
}

// saveSource writes a copy of the prompt that an incident froze in the ledger.
func saveSource(a *app.App, job tasks.Job) error {
	if job.Prompt == "" {
		return nil
	}
	dir := transcript.IncidentDir(a.TranscriptDir(), job.Incident.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "source-prompt.txt"), []byte(job.Prompt), 0o600)
}

func finishBranchCommand(a *app.App) *cobra.Command {
	var o app.BrowserOptions
	var child string
	cmd := app.Command("finish-branch ID", "Complete a stranded branch by reading alone; ID is the branch's, the incident's or the job's", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		return finishBranch(cmd.Context(), a, &o, args[0], child)
	})
	o.Register(cmd.Flags())
	cmd.Flags().StringVar(&child, "child", "", "the `id` or URL of the new conversation, if you know it; it is still attested")
	return cmd
}

func finishBranch(ctx context.Context, a *app.App, o *app.BrowserOptions, id, child string) error {
	if err := a.ConnectExisting(ctx); err != nil {
		return err
	}
	record, err := a.View.IncidentJob(ctx, id)
	if err != nil {
		return err
	}
	if record.Incident == nil || record.Incident.Branch == nil {
		return app.Usagef("job %s has begun no branch", record.ID)
	}
	if record.OpenRound() != nil {
		if child != "" {
			if err := a.Client.ResolveSent(ctx, record.ID, child); err != nil {
				return err
			}
		}
		if _, _, err := app.RunTask(ctx, a, &app.TaskOptions{Lane: record.Lane, Browser: *o}, tasks.FinishBranch, tasks.JobArgs{Job: record.ID}); err != nil {
			return err
		}
	}
	job, err := a.Client.Job(ctx, record.ID)
	if err != nil {
		return err
	}
	branch := job.Incident.Branch
	err = a.Show(branch, "%s\n", outcome.DescribeBranch(branch))
	if branch.State != "bound" {
		return errors.Join(err, &app.ExitError{Code: app.ExitHeld, Cause: fmt.Errorf("%s: %s", job.Code, job.Message)})
	}
	return err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/transcript"
	"cbq/tasks"
)

// ladderOptions are the flags that the stages of recovery have in common.
type ladderOptions struct {
	task     taskOptions
	wait     waitOptions
	recovery enqueue.Recovery
}

func (a *app) stageCommand(o *ladderOptions, use, short string, run func(context.Context, []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		for _, name := range []string{"incident", "suffix"} {
			if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
				return usagef("--%s is empty", name)
			}
		}
		if _, err := o.task.browser.site(); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}}
	o.task.register(cmd.Flags())
	o.wait.register(cmd.Flags())
	cmd.Flags().StringVar(&o.recovery.Incident, "incident", "", "a `name` for this attempt; a stage runs at most once for each name")
	return cmd
}

func (a *app) recoverEditCommand() *cobra.Command {
	o := &ladderOptions{recovery: enqueue.Recovery{Stage: tasks.StageEdit}}
	cmd := a.stageCommand(o, "edit [latest]", "Stage 1: edit the last prompt in place, and collect the new answer", func(ctx context.Context, args []string) error {
		if len(args) > 0 && args[0] != "latest" {
			return usagef("only the latest prompt can be edited")
		}
		return a.runRecovery(ctx, o)
	})
	cmd.Flags().StringVar(&o.recovery.Suffix, "suffix", ".", "the `text` that the edit adds")
	return cmd
}

func (a *app) recoverResendCommand() *cobra.Command {
	o := &ladderOptions{recovery: enqueue.Recovery{Stage: tasks.StageResend}}
	return a.stageCommand(o, "resend [PROMPT | -]", "Stage 2: send a prompt, by default the last, again in the same conversation", func(ctx context.Context, args []string) (err error) {
		if len(args) > 0 {
			if o.recovery.Prompt, err = a.readPrompt(args); err != nil {
				return err
			}
			if o.recovery.Prompt == "" {
				return usagef("the prompt is empty")
			}
		}
		return a.runRecovery(ctx, o)
	})
}

func (a *app) recoverBranchCommand() *cobra.Command {
	o := &ladderOptions{recovery: enqueue.Recovery{Stage: tasks.StageBranch}}
	return a.stageCommand(o, "branch [latest | prior-assistant | TURN]", "Stage 3: branch a new conversation from an answer; sends no prompt", func(ctx context.Context, args []string) error {
		o.recovery.From = strings.Join(args, "")
		return a.runRecovery(ctx, o)
	})
}

func (a *app) recoverAutoCommand() *cobra.Command {
	o := &ladderOptions{}
	return a.stageCommand(o, "auto [JOB]", "Climb the three stages for a failed job, or for a conversation's failed last turn", func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return a.runRecovery(ctx, o)
		}
		if o.recovery.Incident != "" || o.task.conversation != "" || o.task.lane != "" {
			return usagef("a job has its own conversation, lane and incident; leave those flags out")
		}
		if err := a.requireJobs(ctx, args); err != nil {
			return err
		}
		if err := a.client.RecoverJob(ctx, args[0]); err != nil {
			return err
		}
		job, err := a.client.Job(ctx, args[0])
		if err != nil {
			return err
		}
		return a.followRecovery(ctx, o, job)
	})
}

func (a *app) runRecovery(ctx context.Context, o *ladderOptions) (err error) {
	if o.task.conversation == "" {
		return usagef("name the conversation with --conversation; \"current\" is the one that is open")
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	o.recovery.Lane = o.task.lane
	if o.recovery.Conversation, err = a.resolveCurrent(ctx, &o.task.browser, o.task.lane, o.task.conversation); err != nil {
		return err
	}
	job, err := a.client.Recover(ctx, o.recovery)
	if err != nil {
		return a.explainUnknown(job, err)
	}
	return a.followRecovery(ctx, o, job)
}

// followRecovery sees a job's incident through, and prints the answer, or the id of the branch.
func (a *app) followRecovery(ctx context.Context, o *ladderOptions, job tasks.Job) error {
	stop := a.serveIfUnserved(ctx, &o.task.browser, job)
	job, err := a.client.Wait(ctx, job.ID, a.waitOptions(&o.wait))
	stop()
	if job.Incident != nil {
		a.notef("incident %s: %s", job.Incident.ID, job.Incident.State)
		if err := a.saveSource(job); err != nil {
			a.notef("warning: the source prompt could not be saved: %v", err)
		}
	}
	return a.printOutcome(ctx, job, err)
}

// saveSource writes a copy of the prompt that an incident froze in the ledger.
func (a *app) saveSource(job tasks.Job) error {
	if job.Prompt == "" {
		return nil
	}
	dir := transcript.IncidentDir(a.transcriptDir(), job.Incident.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "source-prompt.txt"), []byte(job.Prompt), 0o600)
}

// recoveryOutcome is what a finished job with an incident prints.
func recoveryOutcome(job tasks.Job) string {
	switch {
	case job.Answer != "":
		return job.Answer
	case job.Incident.Branch != nil:
		return job.Incident.Branch.ChildID
	}
	return "The conversation's last turn has not failed, so nothing was done."
}

func (a *app) finishBranchCommand() *cobra.Command {
	var o browserOptions
	var child string
	cmd := &cobra.Command{
		Use:   "finish-branch ID",
		Short: "Complete a stranded branch by reading alone; ID is the branch's, the incident's or the job's",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.finishBranch(cmd.Context(), &o, args[0], child)
		},
	}
	o.register(cmd.Flags())
	cmd.Flags().StringVar(&child, "child", "", "the `id` or URL of the new conversation, if you know it; it is still attested")
	return cmd
}

func (a *app) finishBranch(ctx context.Context, o *browserOptions, id, child string) error {
	if err := a.connectExisting(ctx); err != nil {
		return err
	}
	record, err := a.ledger.IncidentJob(ctx, id)
	if err != nil {
		return err
	}
	if record.Incident == nil || record.Incident.Branch == nil {
		return usagef("job %s has begun no branch", record.ID)
	}
	if record.OpenRound() != nil {
		if child != "" {
			if err := a.client.ResolveSent(ctx, record.ID, child); err != nil {
				return err
			}
		}
		task := enqueue.Task{Kind: tasks.KindRecovery, Action: "finish-branch", Args: map[string]string{"job": record.ID}}
		if _, err := a.runTask(ctx, &taskOptions{lane: record.Lane, browser: *o}, task, new(any)); err != nil {
			return err
		}
	}
	job, err := a.client.Job(ctx, record.ID)
	if err != nil {
		return err
	}
	branch := job.Incident.Branch
	if a.json {
		err = a.writeJSON(branch)
	} else {
		err = a.printf("%s\n", describeBranch(branch))
	}
	if branch.State != "bound" {
		return errors.Join(err, &exitError{exitHeld, fmt.Errorf("%s: %s", job.Code, job.Message)})
	}
	return err
}

func describeBranch(branch *tasks.Branch) string {
	text := fmt.Sprintf("%s %s, from %s", branch.ID, branch.State, branch.ParentID)
	if branch.ChildID != "" {
		text += " to " + branch.ChildID
	}
	return text
}

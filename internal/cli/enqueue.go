package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// promptOptions are the flags that enqueue and ask have in common.
type promptOptions struct {
	request enqueue.Request
	browser browserOptions
	wait    waitOptions
	piped   bool // standard input joins the prompt without a -
}

func (o *promptOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.request.Lane, "lane", "", "the `lane` of a new conversation (default \"default\"); a follow-up takes its conversation's")
	flags.StringVarP(&o.request.Conversation, "conversation", "c", "", "follow up in this conversation: an alias, `id`, URL, or \"current\" for the one that is open")
	flags.Bool("new-conversation", false, "start a new conversation, as a job that names none does")
	flags.StringVar(&o.request.Alias, "alias", "", "a `name` for the conversation, usable at once")
	flags.StringVar(&o.request.Key, "key", "", "makes the command safe to repeat: the same `key` gives the first job again")
	flags.DurationVar(&o.request.Timeout, "timeout", 0, "mark the job as waiting if its answer takes longer; it is still collected")
	flags.StringVar(&o.request.Project, "project", "", "start the conversation in the project or custom GPT at this `URL`")
	flags.StringVarP(&o.request.Model, "model", "m", "", "select a `model` first: a version, a mode, an effort or all three, as in \"5.5 Thinking High\"")
	flags.BoolVar(&o.request.StrictModel, "strict-model", false, "fail unsent rather than fall back to the nearest effort")
	flags.BoolVar(&o.request.AllowDowngrade, "allow-downgrade", false, "take an answer from a lesser model rather than hold the lane")
	flags.StringArrayVarP(&o.request.Attachments, "attach", "a", nil, fmt.Sprintf("attach a `file` of at most %d MiB, as it is now; repeat it for up to %d", enqueue.MaxAttachmentBytes>>20, enqueue.MaxAttachments))
	flags.BoolVar(&o.request.NewTab, "new-tab", false, "work in a tab of cbq's own, and leave yours as it is")
	flags.BoolVar(&o.request.AutoRecover, "auto-recover", false, "if the model fails the turn, climb the recovery ladder")
	cmd.MarkFlagsMutuallyExclusive("conversation", "new-conversation")
	o.wait.register(flags)
	o.browser.register(flags)
}

func onePrompt(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("the prompt must be one argument, not %d: put it in quotes", len(args))
	}
	return nil
}

func (a *app) enqueueCommand() *cobra.Command {
	var o promptOptions
	var wait bool
	var kind string
	var rows batchOptions
	cmd := &cobra.Command{
		Use:   "enqueue [PROMPT] [-]",
		Short: "Queue a prompt and print its job id, or with --wait its answer",
		Long:  fmt.Sprintf("Queue a prompt, given as the argument or on standard input, of at most %d MiB; or with --file a batch of them.\nWith both a prompt and -, they are joined. Without -, standard input is left alone, so that enqueue can run in a read loop.", enqueue.MaxPromptBytes>>20),
		Example: `  cbq enqueue --new-conversation --alias report "Outline a report on tides"
  cbq enqueue --conversation report --wait "Write the first section"
  cbq enqueue --key row-17 < prompt.txt
  git diff | cbq enqueue "Review this" -
  cbq enqueue --file questions.csv --wait > answers.jsonl`,
		Args: promptArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("wait-timeout") && !wait {
				return usagef("--wait-timeout needs --wait")
			}
			if a.artifacts.show && !wait {
				return usagef("--show-artifacts needs --wait")
			}
			switch isBatch, err := rows.wanted(cmd); {
			case err != nil:
				return err
			case isBatch && len(args) > 0:
				return usagef("--file takes its prompts from the file; to build them from its columns, use --template")
			case isBatch:
				return a.enqueueBatch(cmd, &rows, &o, wait)
			}
			job, err := a.submitKind(cmd, kind, &o, args)
			if errors.Is(err, enqueue.ErrPruned) && !wait {
				a.notef("warning: %v", err)
				return a.printAdded(job)
			}
			if err != nil {
				return err
			}
			a.warnIfUnserved(cmd.Context(), job)
			if wait {
				return a.waitAndPrint(cmd.Context(), &o.wait, job.ID)
			}
			return a.printAdded(job)
		},
	}
	o.register(cmd)
	a.artifacts.register(cmd.Flags())
	cmd.Flags().BoolVar(&o.request.NeedsApproval, "needs-approval", false, "set the job aside until cbq approve, or the dashboard, releases it")
	cmd.Flags().StringVar(&kind, "kind", string(tasks.KindPrompt), "what to queue: a prompt, or a sync or recovery of --conversation")
	cmd.Flags().StringVar(&o.request.Pool, "pool", "", "leave a new conversation to the first lane of this `pool` that comes free")
	registerDelay(cmd.Flags(), &o.request.NotBefore)
	cmd.MarkFlagsMutuallyExclusive("at", "after")
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "wait for the answer and print it")
	rows.register(cmd)
	return cmd
}

func (a *app) printAdded(job tasks.Job) error {
	if a.json {
		return a.writeJSON(job)
	}
	return a.writeText(job.ID)
}

// submitPrompt checks all that it can before it opens, or creates, a ledger.
func (a *app) submitPrompt(cmd *cobra.Command, o *promptOptions, args []string) (job tasks.Job, err error) {
	ctx, request := cmd.Context(), o.request
	if err := refuseEmpty(cmd, "conversation", "alias", "key", "lane", "model", "project", "pool"); err != nil {
		return job, err
	}
	if request.Prompt, err = a.composePrompt(ctx, args, o.piped); err != nil {
		return job, err
	}
	request.CollectArtifacts = a.artifacts.wanted()
	if err := request.Check(); err != nil {
		return job, err
	}
	if err := a.connect(ctx); err != nil {
		return job, err
	}
	if a.original.openThread {
		request.Conversation, err = a.openThread(ctx, &o.browser, request.Lane)
	} else {
		request.Conversation, err = a.resolveCurrent(ctx, &o.browser, request.Lane, request.Conversation)
	}
	if err != nil {
		return job, err
	}
	job, err = a.client.Enqueue(ctx, request)
	return job, a.explainUnknown(job, err)
}

// explainUnknown prints the id of a job that may or may not have been added.
func (a *app) explainUnknown(job tasks.Job, err error) error {
	if !errors.Is(err, enqueue.ErrUnknownOutcome) {
		return err
	}
	return errors.Join(a.printAdded(job), fmt.Errorf("%w. Once Redis is back, run: cbq job %s", err, job.ID))
}

func (a *app) readPrompt(args []string) (string, error) {
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	if len(args) == 0 && a.inTTY {
		return "", usagef("no prompt: give it as an argument, or on standard input")
	}
	prompt, err := io.ReadAll(io.LimitReader(decoded(a.in), enqueue.MaxPromptBytes+1))
	if err != nil {
		return "", usagef("read the prompt: %w", err)
	}
	return string(prompt), nil
}

func (a *app) warnIfUnserved(ctx context.Context, job tasks.Job) {
	if job.Status == tasks.StatusSkipped {
		a.notef("warning: job %s is skipped (%s): %s", job.ID, job.Code, job.Message)
	}
	if job.Status.Ended() {
		return
	}
	a.noteSetBack(ctx, job)
	if worker, err := a.ledger.Worker(ctx, job.Lane); err == nil && worker == "" {
		a.notef("warning: no worker serves lane %q, so job %s waits until one does: %s", job.Lane, job.ID, workerCommandFor(job.Lane))
	}
}

func workerCommandFor(lane string) string {
	if pool, is := strings.CutPrefix(lane, ledger.PoolLane("")); is {
		return "cbq worker --pool " + pool
	}
	if lane == tasks.DefaultLane {
		return "cbq worker"
	}
	return "cbq worker --lane " + lane + "=CDP_URL"
}

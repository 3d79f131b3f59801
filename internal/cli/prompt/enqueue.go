package prompt

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

func enqueueCommand(a *app.App) *cobra.Command {
	var o promptOptions
	var wait bool
	var kind string
	var rows batchOptions
	cmd := &cobra.Command{
		Use:   "enqueue [PROMPT] [-]",
		Short: "Queue a prompt and print its job id, or with --wait its answer",
		Long:  fmt.Sprintf("Queue a prompt, given as the argument or on standard input, of at most %d MiB; or with --file or --each a batch of them.\nWith both a prompt and -, they are joined. Without -, standard input is left alone, so that enqueue can run in a read loop.", enqueue.MaxPromptBytes>>20),
		Example: `  cbq enqueue --new-conversation --alias report "Outline a report on tides"
  cbq enqueue --conversation report --wait "Write the first section"
  cbq enqueue --key row-17 < prompt.txt
  git diff | cbq enqueue "Review this" -
  cbq enqueue --file questions.csv --wait > answers.jsonl
  cbq enqueue --file reviews.xlsx --template 'Classify: {{text}}' --output classified.xlsx
  cbq enqueue --each 'docs/**/*.md' --template 'Summarise {{path}}: {{content}}'
  cbq enqueue --attach src --dry-run "Review this"`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("each") && len(args) > 0 {
				return errors.New("put the glob of --each in quotes, and give the prompt with --template")
			}
			return promptArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			wait = wait || cmd.Flags().Changed("output")
			if cmd.Flags().Changed("wait-timeout") && !wait {
				return app.Usagef("--wait-timeout needs --wait")
			}
			if a.Artifacts.Show && !wait {
				return app.Usagef("--show-artifacts needs --wait")
			}
			switch isBatch, err := rows.wanted(cmd); {
			case err != nil:
				return err
			case isBatch && len(args) > 0:
				return app.Usagef("--file takes its prompts from the file; to build them from its columns, use --template")
			case isBatch:
				return enqueueBatch(a, cmd, &rows, &o, wait)
			case o.dryRun && kind == string(tasks.KindPrompt):
				return previewPrompt(a, cmd, &o, args)
			}
			job, err := submit(a, cmd, tasks.Kind(kind), &o, args)
			if errors.Is(err, enqueue.ErrPruned) && !wait {
				a.Notef("warning: %v", err)
				return outcome.PrintAdded(a, job)
			}
			if err != nil {
				return err
			}
			outcome.WarnIfUnserved(cmd.Context(), a, job)
			if wait {
				return waitAndPrint(cmd.Context(), a, &o.wait, job.ID)
			}
			return outcome.PrintAdded(a, job)
		},
	}
	o.register(cmd)
	o.registerDryRun(cmd)
	a.Artifacts.Register(cmd.Flags())
	o.registerAfter(cmd)
	cmd.Flags().StringVar(&kind, "kind", string(tasks.KindPrompt), "what to queue: a prompt, or a sync or recovery of --conversation")
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "wait for the answer and print it")
	rows.register(cmd)
	return cmd
}

// compose makes a request of the command line, and checks all that it can without a ledger.
func compose(a *app.App, cmd *cobra.Command, o *promptOptions, args []string) (request enqueue.Request, preview enqueue.Preview, err error) {
	request = o.request
	if err := app.RefuseEmpty(cmd, fieldFlags()...); err != nil {
		return request, preview, err
	}
	if request.Prompt, err = composePrompt(cmd.Context(), a, args, o.piped); err != nil {
		return request, preview, err
	}
	request.CollectArtifacts = a.Artifacts.Wanted()
	preview, err = request.Preview()
	return request, preview, err
}

// submitPrompt checks all that it can before it opens, or creates, a ledger.
func submitPrompt(a *app.App, cmd *cobra.Command, o *promptOptions, args []string) (job tasks.Job, err error) {
	ctx := cmd.Context()
	request, preview, err := compose(a, cmd, o, args)
	if err != nil {
		return job, err
	}
	noteOmissions(a, preview.LeftOut)
	if err := a.ConnectLane(ctx, &o.browser, o.serves); err != nil {
		return job, err
	}
	if a.Habits.OpenThread {
		request.Conversation, err = a.OpenThread(ctx, &o.browser, request.Lane)
	} else {
		request.Conversation, err = a.ResolveCurrent(ctx, &o.browser, request.Lane, request.Conversation)
	}
	if err != nil {
		return job, err
	}
	job, err = a.Client.Enqueue(ctx, request)
	return job, outcome.ExplainUnknown(a, job, err)
}

// submit queues what --kind names: a prompt, or a task about a conversation that goes behind the lane's jobs.
func submit(a *app.App, cmd *cobra.Command, kind tasks.Kind, o *promptOptions, args []string) (job tasks.Job, err error) {
	ctx := cmd.Context()
	if kind == tasks.KindPrompt {
		return submitPrompt(a, cmd, o, args)
	} else if kind != tasks.KindSync && kind != tasks.KindRecovery {
		return job, app.Usagef("--kind is %q; use prompt, sync or recovery", kind)
	}
	if err := app.RefuseEmpty(cmd, "key", "lane"); err != nil {
		return job, err
	}
	if len(args) > 0 || o.request.Conversation == "" {
		return job, app.Usagef("--kind %s takes --conversation, and no prompt", kind)
	}
	for _, name := range append(fieldFlags("conversation", "key", "lane"), "after", "download-artifacts", "show-artifacts", "file", "dry-run") {
		if cmd.Flags().Changed(name) {
			return job, app.Usagef("--%s is for prompts, not for --kind %s", name, kind)
		}
	}
	if err := a.Connect(ctx); err != nil {
		return job, err
	}
	task := enqueue.Task{Kind: kind, Action: tasks.Sync.Name, InOrder: true, Lane: o.request.Lane, Key: o.request.Key}
	if task.Conversation, err = a.ResolveCurrent(ctx, &o.browser, task.Lane, o.request.Conversation); err != nil {
		return job, err
	}
	if kind == tasks.KindRecovery {
		job, err = a.Client.Recover(ctx, enqueue.Recovery{Conversation: task.Conversation, Lane: task.Lane, Key: task.Key, InOrder: true})
	} else {
		job, err = a.Client.Submit(ctx, task)
	}
	return job, outcome.ExplainUnknown(a, job, err)
}

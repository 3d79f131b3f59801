package cli

import (
	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

// submitKind queues what "enqueue --kind" names.
func (a *app) submitKind(cmd *cobra.Command, kind string, o *promptOptions, args []string) (tasks.Job, error) {
	switch tasks.Kind(kind) {
	case tasks.KindPrompt:
		return a.submitPrompt(cmd, o, args)
	case tasks.KindSync:
		return a.submitInOrder(cmd, syncTask(), o, args)
	case tasks.KindRecovery:
		return a.submitInOrder(cmd, enqueue.Task{Kind: tasks.KindRecovery}, o, args)
	default:
		return tasks.Job{}, usagef("--kind is %q; use prompt, sync or recovery", kind)
	}
}

// submitInOrder queues a task about a conversation behind the lane's jobs.
func (a *app) submitInOrder(cmd *cobra.Command, task enqueue.Task, o *promptOptions, args []string) (job tasks.Job, err error) {
	ctx := cmd.Context()
	if err := refuseEmpty(cmd, "key", "lane"); err != nil {
		return job, err
	}
	if len(args) > 0 || o.request.Conversation == "" {
		return job, usagef("--kind %s takes --conversation, and no prompt", task.Kind)
	}
	for _, name := range []string{"alias", "timeout", "model", "strict-model", "attach", "project", "new-tab", "download-artifacts", "show-artifacts", "file", "at", "after", "pool", "auto-recover", "allow-downgrade", "needs-approval"} {
		if cmd.Flags().Changed(name) {
			return job, usagef("--%s is for prompts, not for --kind %s", name, task.Kind)
		}
	}
	if err := a.connect(ctx); err != nil {
		return job, err
	}
	task.InOrder, task.Lane, task.Key = true, o.request.Lane, o.request.Key
	if task.Conversation, err = a.resolveCurrent(ctx, &o.browser, task.Lane, o.request.Conversation); err != nil {
		return job, err
	}
	if task.Kind == tasks.KindRecovery {
		job, err = a.client.Recover(ctx, enqueue.Recovery{Conversation: task.Conversation, Lane: task.Lane, Key: task.Key, InOrder: true})
	} else {
		job, err = a.client.Submit(ctx, task)
	}
	return job, a.explainUnknown(job, err)
}

// refuseEmpty keeps an unset shell variable from standing for a flag's default.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) && cmd.Flag(name).Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	return nil
}

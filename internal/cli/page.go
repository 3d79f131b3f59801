package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/enqueue"
	"cbq/tasks"
)

func (a *app) pageCommand() *cobra.Command {
	return parent("page", "Read or work the app's page",
		a.pageStatusCommand(),
		a.pageWatchCommand(),
		a.pageLatestCommand(),
		a.pageModelsCommand(),
		a.pageModelCommand(),
		a.pageArtifactsCommand(),
		a.pageSearchCommand(),
		a.pageStopCommand(),
		a.pageDismissCommand(),
		a.pageScreenshotCommand(),
		a.pageTabsCommand(),
	)
}

// pageOptions say which page a command means.
type pageOptions struct {
	taskOptions
	tab string
}

// command makes a page command that takes these options.
func (o *pageOptions) command(use, short string, run func(context.Context) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not turn the command on another page.
		if err := refuseEmpty(cmd, "conversation", "tab", "lane"); err != nil {
			return err
		}
		return run(cmd.Context())
	}}
	o.register(cmd.Flags())
	cmd.Flags().StringVar(&o.tab, "tab", "", "the tab, by the start of its `id` in \"cbq page tabs\"")
	return cmd
}

// pageTask has the lane do one thing in the page.
func (a *app) pageTask(ctx context.Context, o *taskOptions, action string, args map[string]any, result any) error {
	_, err := a.runTask(ctx, o, enqueue.Task{Kind: tasks.KindPage, Action: action, Args: args}, result)
	return named(err)
}

// named gives a trouble with the page the words and the exit code that it would have as a task's.
func named(err error) error {
	if trouble, ok := errors.AsType[*browser.Trouble](err); ok {
		return troubleExit(trouble.Code, "%s", trouble.Message)
	}
	return err
}

func troubleExit(code tasks.Code, format string, args ...any) error {
	return &exitError{codeFor(tasks.Job{Status: tasks.StatusFailed, Code: code}), fmt.Errorf("%s: %s", code, fmt.Sprintf(format, args...))}
}

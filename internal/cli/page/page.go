// Package page has the commands that read or work the app's page, and that keep its transcripts.
package page

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/tasks"
)

// Commands are those that use the page.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{app.Parent("page", "Read or work the app's page",
		statusCommand(a), watchCommand(a), latestCommand(a), modelsCommand(a), modelCommand(a), artifactsCommand(a),
		searchCommand(a), stopCommand(a), dismissCommand(a), screenshotCommand(a), tabsCommand(a),
	), syncCommand(a), exportCommand(a)}
}

// Options say which page a command means.
type Options struct {
	app.TaskOptions
	tab string
}

// command makes a page command that takes these options.
func (o *Options) command(use, short string, run func(context.Context) error) *cobra.Command {
	cmd := o.Command(use, short, func(cmd *cobra.Command) error {
		// An unset shell variable must not turn the command on another page.
		if err := app.RefuseEmpty(cmd, "conversation", "tab", "lane"); err != nil {
			return err
		}
		return run(cmd.Context())
	})
	cmd.Flags().StringVar(&o.tab, "tab", "", "the tab, by the start of its `id` in \"cbq page tabs\"")
	return cmd
}

// pageTask has the lane do one thing in the page.
func pageTask[Args, Result any](ctx context.Context, a *app.App, o *app.TaskOptions, action tasks.Action[Args, Result], args Args) (Result, error) {
	result, _, err := app.RunTask(ctx, a, o, action, args)
	return result, app.ExitForTrouble(err)
}

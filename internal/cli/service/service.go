// Package service has the commands that run cbq itself: the worker, its daemon, the browser and their upkeep.
package service

import (
	"runtime"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
)

// Commands are those that run cbq.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		startCommand(a), stopCommand(a), statusCommand(a), doctorCommand(a), workerCommand(a), dashboardCommand(a), envCommand(a),
		browserCommand(a), forgetCommand(a), pruneCommand(a), demoCommand(a), versionCommand(a), daemonCommand(a),
	}
}

func versionCommand(a *app.App) *cobra.Command {
	return app.Command("version", "Print the version", cobra.NoArgs, func(*cobra.Command, []string) error {
		return a.Show(map[string]string{"version": app.Version(), "go": runtime.Version()}, "cbq %s (%s, %s/%s)\n", app.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	})
}

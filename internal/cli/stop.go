package cli

import (
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/daemon"
	"cbq/internal/privateredis"
)

func (a *app) stopCommand() *cobra.Command {
	var grace time.Duration
	var all bool
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop the worker that cbq start started",
		Long: `Stop the data directory's daemon, and wait until it has handed its lanes over. An answer that is being written is
left alone, and the next worker collects it. A process that is not the daemon is never signalled.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if grace <= 0 {
				return usagef("--timeout must be above zero")
			}
			state, info, err := a.home().Look()
			if err != nil {
				return err
			}
			report := struct {
				Stopped bool `json:"stopped"`
				Killed  bool `json:"killed"`
			}{Stopped: state.Alive()}
			said := "No daemon is running in " + a.dataDir + "."
			switch {
			case state == daemon.Stale:
				said = "running.json names no live daemon, so no process was signalled."
			case state.Alive():
				said = "The daemon has stopped."
				if report.Killed, err = a.home().Stop(cmd.Context(), info, grace); report.Killed {
					said = "The daemon was killed. Nothing is lost; its leases run out by themselves."
				}
			}
			if all && err == nil {
				err = privateredis.Stop(cmd.Context(), a.dataDir)
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return a.writeJSON(report)
			}
			return a.printf("%s\n", said)
		},
	}
	cmd.Flags().DurationVar(&grace, "timeout", 15*time.Second, "how long to wait before killing it")
	cmd.Flags().BoolVar(&all, "all", false, "stop the private Redis too; its data stays")
	return cmd
}

// Package prompt has the commands that send prompts, singly, from a file or in a chat, and that fetch the answers.
package prompt

import (
	"os"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/server/mcp"
)

// Commands are those that send prompts and fetch their answers.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		enqueueCommand(a), askCommand(a), chatCommand(a), waitCommand(a), resultCommand(a), resultsCommand(a),
		mcpCommand(a),
	}
}

func mcpCommand(a *app.App) *cobra.Command {
	cfg := mcp.Config{Version: app.Version()}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the queue to an agent, as an MCP server on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, dir := range cfg.Dirs {
				if info, err := os.Stat(dir); err != nil || !info.IsDir() {
					return app.Usagef("--allow-dir: %q is not a folder", dir)
				}
			}
			if err := a.Connect(cmd.Context()); err != nil {
				return err
			}
			cfg.Client = a.Client
			return mcp.Serve(cmd.Context(), cfg)
		},
	}
	app.RegisterHoldGrace(cmd.Flags(), &cfg.Grace)
	cmd.Flags().StringArrayVar(&cfg.Dirs, "allow-dir", nil, "let the agent attach files under this `folder`, besides its client's roots; repeat it for several")
	return cmd
}

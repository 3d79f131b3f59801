package cli

import (
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"cbq/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	cfg := mcpserver.Config{Version: version()}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the queue to an agent, as an MCP server on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, dir := range cfg.Dirs {
				if info, err := os.Stat(dir); err != nil || !info.IsDir() {
					return usagef("--allow-dir: %q is not a folder", dir)
				}
			}
			if err := a.connect(cmd.Context()); err != nil {
				return err
			}
			cfg.Client, cfg.Ledger = a.client, a.ledger
			return mcpserver.New(cfg).Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
	registerHoldGrace(cmd.Flags(), &cfg.Grace)
	cmd.Flags().StringArrayVar(&cfg.Dirs, "allow-dir", nil, "let the agent attach files under this `folder`, besides its client's roots; repeat it for several")
	return cmd
}

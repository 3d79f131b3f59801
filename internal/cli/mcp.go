package cli

import (
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"cbq/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	var grace time.Duration
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the queue to an agent, as an MCP server on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.connect(cmd.Context()); err != nil {
				return err
			}
			return mcpserver.New(a.client, version(), grace).Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
	registerHoldGrace(cmd.Flags(), &grace)
	return cmd
}

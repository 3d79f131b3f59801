// Package prompt has the commands that send prompts, singly, from a file or in a chat, and that fetch the answers.
package prompt

import (
	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
)

// Commands are those that send prompts and fetch their answers.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		enqueueCommand(a), askCommand(a), chatCommand(a), waitCommand(a), resultCommand(a), resultsCommand(a),
		mcpCommand(a),
	}
}

package cli

import "github.com/spf13/cobra"

func (a *app) pageCommand() *cobra.Command {
	return parent("page", "Read or work the app's page")
}

package app

import "github.com/spf13/cobra"

// Command makes a command whose help is its one line.
func Command(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: run}
}

// Parent is a command that only holds others. Unlike cobra's default it refuses an unknown one.
func Parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := Command(use, short, cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() })
	cmd.AddCommand(children...)
	return cmd
}

// RefuseEmpty keeps an unset shell variable from standing for a flag's default.
func RefuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) && cmd.Flag(name).Value.Type() == "string" && cmd.Flag(name).Value.String() == "" {
			return Usagef("--%s is empty", name)
		}
	}
	return nil
}

package prompt

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/server/mcp"
)

func mcpCommand(a *app.App) *cobra.Command {
	cfg := mcp.Config{Version: app.Version()}
	var printConfig bool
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
			if printConfig {
				return printMCPConfig(a, cmd, cfg.Dirs)
			}
			if err := a.Connect(cmd.Context()); err != nil {
				return err
			}
			cfg.Client = a.Client
			return mcp.Serve(cmd.Context(), cfg)
		},
	}
	app.RegisterHoldGrace(cmd.Flags(), &cfg.Grace)
	cmd.Flags().StringArrayVar(&cfg.Dirs, "allow-dir", nil, "let the agent read and attach files under this `folder`, besides its client's roots; repeat it for several")
	cmd.Flags().BoolVar(&printConfig, "print-config", false, "print the setting with which an MCP client reaches this ledger, and serve nothing")
	return cmd
}

// printMCPConfig spells out all that leads to the ledger: a client starts its servers in another folder, with
// almost no environment.
func printMCPConfig(a *app.App, cmd *cobra.Command, dirs []string) error {
	program, err := os.Executable()
	absolute := func(path string) string {
		path, unknown := filepath.Abs(path)
		err = cmp.Or(err, unknown)
		return path
	}
	args, env := []string{"mcp"}, map[string]string{"CBQ_DATA_DIR": absolute(a.DataDir)}
	for _, dir := range dirs {
		args = append(args, "--allow-dir", absolute(dir))
	}
	if grace := cmd.Flag("hold-grace"); grace.Changed {
		args = append(args, "--hold-grace", grace.Value.String())
	}
	if a.RedisURL != "" {
		env["CBQ_REDIS_URL"] = a.RedisURL
	}
	if file := cmp.Or(cmd.Flag("config").Value.String(), os.Getenv("CBQ_CONFIG")); file != "" {
		env["CBQ_CONFIG"] = absolute(file)
	}
	if err != nil {
		return err
	}
	setting := map[string]any{"mcpServers": map[string]any{"cbq": map[string]any{"command": program, "args": args, "env": env}}}
	text, _ := json.MarshalIndent(setting, "", "  ") // only texts
	return a.Show(setting, "%s\n", text)
}

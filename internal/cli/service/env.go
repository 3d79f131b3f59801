package service

import (
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/server/openai"
	"cbq/internal/shellword"
)

func envCommand(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "env",
		Short: "Print the variables that point OpenAI's SDKs at the running worker",
		Example: `  eval "$(cbq env)"
  cbq env | Invoke-Expression    # on Windows`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, token, err := findListener(cmd.Context(), a)
			if err != nil {
				return err
			}
			const urlName, keyName = "OPENAI_BASE_URL", "OPENAI_API_KEY"
			url := listener.URL + openai.Root
			return a.Show(map[string]string{urlName: url, keyName: token}, "%s\n%s\n", assignment(urlName, url), assignment(keyName, token))
		},
	}
}

// assignment sets a variable in the system's usual shell.
func assignment(name, value string) string {
	if runtime.GOOS == "windows" {
		return "$env:" + name + " = '" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return "export " + name + "=" + shellword.Quote(value)
}

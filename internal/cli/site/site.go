// Package site has the commands that hold a site profile against its app.
package site

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
)

// Command is cbq site.
func Command(a *app.App) *cobra.Command {
	return app.Parent("site", "Check that cbq still fits the chat app, and mend it",
		testCommand(a),
		learnCommand(a),
		recordCommand(a),
	)
}

// confirm asks a question on standard input. No answer at all is an error, so that a script cannot agree by accident.
func confirm(ctx context.Context, a *app.App, question string) (bool, error) {
	fmt.Fprintf(a.Err, "%s [y/N] ", question)
	var line strings.Builder
	read := make(chan error, 1)
	go func() {
		for b := make([]byte, 1); line.Len() < 100; line.Write(b) { // a buffer would take the answer to a later question
			if _, err := a.In.Read(b); err != nil || b[0] == '\n' {
				read <- err
				return
			}
		}
		read <- nil
	}()
	select {
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case err := <-read:
		if !a.InTTY || err != nil {
			fmt.Fprintln(a.Err)
		}
		if err != nil && line.Len() == 0 {
			return false, fmt.Errorf("%w: nobody answered the question. To skip it, use --yes", errDeclined)
		}
	}
	answer := strings.ToLower(strings.TrimSpace(line.String()))
	return answer == "y" || answer == "yes", nil
}

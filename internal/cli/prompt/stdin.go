package prompt

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
)

// silentInput is how long standard input may stay open before the command says what it waits for.
const silentInput = 2 * time.Second

// promptArgs takes a prompt, with or without - on either side of it.
func promptArgs(_ *cobra.Command, args []string) error {
	if len(args) < 2 || len(args) == 2 && (args[0] == "-") != (args[1] == "-") {
		return nil
	}
	return fmt.Errorf("the prompt must be one argument, not %d: put it in quotes", len(args))
}

// composePrompt joins the text on the command line and standard input, in the order of the arguments, with an
// empty line between. With piped set, input that comes from a pipe or a file needs no -.
func composePrompt(ctx context.Context, a *app.App, args []string, piped bool) (string, error) {
	named := len(args) == 2
	if !named && (!piped || len(args) == 0 || args[0] == "-" || !inputIsData(a)) {
		return a.ReadPrompt(args)
	}
	input, err := awaitInput(ctx, a, !named)
	switch empty := strings.TrimSpace(input) == ""; {
	case err != nil:
		return "", err
	case empty && named:
		return "", app.Usagef("standard input is empty, so nothing was queued")
	case empty:
		return args[0], nil
	}
	parts := []string{args[0], input}
	if named {
		parts = slices.Clone(args)
		parts[slices.Index(args, "-")] = input
	}
	if strings.TrimSpace(parts[0]) == "" || strings.TrimSpace(parts[1]) == "" {
		return "", app.Usagef("the prompt is empty; to send standard input alone, give only -")
	}
	return strings.TrimRight(parts[0], "\r\n") + "\n\n" + parts[1], nil
}

// inputIsData reports whether standard input is a pipe, a socket or a file, and not a terminal or the null device.
func inputIsData(a *app.App) bool {
	info, err := a.In.Stat()
	return err == nil && info.Mode()&(os.ModeDevice|os.ModeDir) == 0
}

// awaitInput reads standard input to its end. It never gives up: a slow command may still be writing.
func awaitInput(ctx context.Context, a *app.App, unasked bool) (string, error) {
	if unasked {
		defer time.AfterFunc(silentInput, func() {
			a.Notef("Waiting for standard input to end, to send it with the prompt. To send none, add: < %s", os.DevNull)
		}).Stop()
	}
	input, err := abandonable(ctx, func() (string, error) { return a.ReadPrompt([]string{"-"}) })
	if ctx.Err() != nil {
		return "", fmt.Errorf("nothing was queued: %w", ctx.Err())
	}
	return input, err
}

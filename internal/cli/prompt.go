package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
)

// silentInput is how long standard input may stay open before the command says what it waits for.
const silentInput = 2 * time.Second

// promptArgs takes a prompt, with or without - on either side of it.
func promptArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && (args[0] == "-") != (args[1] == "-") {
		return nil
	}
	return onePrompt(cmd, args)
}

// composePrompt joins the text on the command line and standard input, in the order of the arguments, with an
// empty line between. With piped set, input that comes from a pipe or a file needs no -.
func (a *app) composePrompt(ctx context.Context, args []string, piped bool) (string, error) {
	named := len(args) == 2
	if !named && (!piped || len(args) == 0 || args[0] == "-" || !a.inputIsData()) {
		return a.readPrompt(args)
	}
	input, err := a.awaitInput(ctx, !named)
	switch empty := strings.TrimSpace(input) == ""; {
	case err != nil:
		return "", err
	case empty && named:
		return "", usagef("standard input is empty, so nothing was queued")
	case empty:
		return args[0], nil
	}
	parts := []string{args[0], input}
	if named {
		parts = slices.Clone(args)
		parts[slices.Index(args, "-")] = input
	}
	if strings.TrimSpace(parts[0]) == "" || strings.TrimSpace(parts[1]) == "" {
		return "", usagef("the prompt is empty; to send standard input alone, give only -")
	}
	return strings.TrimRight(parts[0], "\r\n") + "\n\n" + parts[1], nil
}

// inputIsData reports whether standard input is a pipe, a socket or a file, and not a terminal or the null device.
func (a *app) inputIsData() bool {
	file, is := a.in.(*os.File)
	if !is {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeDevice|os.ModeDir) == 0
}

// awaitInput reads standard input to its end. It never gives up: a slow command may still be writing.
func (a *app) awaitInput(ctx context.Context, unasked bool) (string, error) {
	var input []byte
	read := make(chan error, 1)
	go func() {
		var err error
		input, err = io.ReadAll(io.LimitReader(decoded(a.in), enqueue.MaxPromptBytes+1))
		read <- err
	}()
	for slow := time.After(silentInput); ; {
		select {
		case err := <-read:
			if err != nil {
				return "", usagef("read the prompt: %w", err)
			}
			return string(input), nil
		case <-slow:
			if unasked {
				a.notef("Waiting for standard input to end, to send it with the prompt. To send none, add: < %s", os.DevNull)
			}
		case <-ctx.Done():
			return "", fmt.Errorf("nothing was queued: %w", ctx.Err())
		}
	}
}

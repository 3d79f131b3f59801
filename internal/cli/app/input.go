package app

import (
	"io"

	"cbq/enqueue"
	"cbq/internal/folder"
)

// ReadPrompt takes the one argument, or standard input if that is - or absent.
func (a *App) ReadPrompt(args []string) (string, error) {
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	if len(args) == 0 && a.InTTY {
		return "", Usagef("no prompt: give it as an argument, or on standard input")
	}
	prompt, err := io.ReadAll(io.LimitReader(folder.Decoded(a.In), enqueue.MaxPromptBytes+1))
	if err != nil {
		return "", Usagef("read the prompt: %w", err)
	}
	return string(prompt), nil
}

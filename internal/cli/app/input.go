package app

import (
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cbq/enqueue"
)

// Decoded is a text as UTF-8, whichever byte order mark it was saved with.
func Decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// ReadPrompt takes the one argument, or standard input if that is - or absent.
func (a *App) ReadPrompt(args []string) (string, error) {
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	if len(args) == 0 && a.InTTY {
		return "", Usagef("no prompt: give it as an argument, or on standard input")
	}
	prompt, err := io.ReadAll(io.LimitReader(Decoded(a.In), enqueue.MaxPromptBytes+1))
	if err != nil {
		return "", Usagef("read the prompt: %w", err)
	}
	return string(prompt), nil
}

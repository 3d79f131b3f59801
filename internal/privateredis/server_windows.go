package privateredis

import (
	"context"
	"errors"
)

func start(context.Context, string) (string, error) { return Program() }

// Program finds the server that Start would run.
func Program() (string, error) {
	return "", errors.New("cbq cannot run a Redis of its own on Windows; use --redis to name one, such as a server in WSL")
}

func stop(context.Context, string) error { return nil }

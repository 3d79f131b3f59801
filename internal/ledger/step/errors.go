package step

import (
	"errors"
	"fmt"
)

// Why a step is not taken. The ledger's errors of the same names say what each means to a caller.
var (
	ErrNotFound       = errors.New("not found")
	ErrRefused        = errors.New("refused")
	ErrFenced         = errors.New("the lease has passed to another worker")
	ErrUnknownOutcome = errors.New("no reply from Redis, so the write may or may not have been made")
)

type reasoned struct {
	kind error
	text string
}

func (e *reasoned) Error() string { return e.text }
func (e *reasoned) Unwrap() error { return e.kind }

// Errorf returns an error of a kind, with a sentence for people in place of the kind's text.
func Errorf(kind error, format string, args ...any) error {
	return &reasoned{kind, fmt.Sprintf(format, args...)}
}

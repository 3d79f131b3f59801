package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cbq/enqueue"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

// The exit codes.
const (
	exitOK          = 0
	exitBroken      = 1 // cbq could not work
	exitUsage       = 2
	exitFailed      = 3
	exitHeld        = 4
	exitUnfinished  = 5
	exitEnded       = 6 // skipped, cancelled, pruned or forgotten
	exitInterrupted = 130
)

// exitError carries an exit code. With no cause, the command has said all there is to say.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

func codeOf(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	if notDone, ok := errors.AsType[*enqueue.NotDoneError](err); ok {
		switch {
		case notDone.Cause == nil:
			return exitUnfinished
		case notDone.Cause.ID != notDone.Job.ID:
			return exitHeld
		}
		return codeFor(*notDone.Cause)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, enqueue.ErrRefused), errors.Is(err, enqueue.ErrNotFound), errors.Is(err, redisconn.ErrBadURL):
		return exitUsage
	case errors.Is(err, enqueue.ErrPruned):
		return exitEnded
	}
	return exitBroken
}

// codeFor is the exit code that a job gives as it stands.
func codeFor(job tasks.Job) int {
	switch job.Status {
	case tasks.StatusDone:
		return exitOK
	case tasks.StatusFailed:
		// A one-off task fails where a queued job would be held.
		switch job.Code.Status() {
		case tasks.StatusNeedsRecovery:
			return exitHeld
		case tasks.StatusWaiting:
			return exitBroken
		default:
			return exitFailed
		}
	case tasks.StatusNeedsRecovery:
		return exitHeld
	case tasks.StatusSkipped, tasks.StatusCancelled:
		return exitEnded
	default:
		return exitUnfinished
	}
}

// gravest gives the exit of several outcomes that have each been reported.
func gravest(codes ...int) error {
	for _, code := range []int{exitBroken, exitUsage, exitHeld, exitFailed, exitUnfinished, exitEnded} {
		if slices.Contains(codes, code) {
			return &exitError{code: code}
		}
	}
	return nil
}

// exit reports an error and returns its exit code.
func (a *app) exit(ctx context.Context, err error) int {
	if _, explicit := errors.AsType[*exitError](err); err != nil && !explicit && ctx.Err() != nil {
		return exitInterrupted
	}
	a.report(err)
	return codeOf(err)
}

func (a *app) report(err error) {
	if exit, ok := errors.AsType[*exitError](err); err == nil || ok && exit.cause == nil {
		return
	}
	a.notef("cbq: %v", err)
	if notDone, ok := errors.AsType[*enqueue.NotDoneError](err); ok && notDone.Cause != nil && notDone.Cause.Next != "" {
		a.notef("next: %s", notDone.Cause.Next)
	}
}

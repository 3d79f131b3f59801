package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cbq/browser"
	"cbq/enqueue"
	"cbq/internal/redisconn"
	"cbq/tasks"
)

// The exit codes.
const (
	ExitOK          = 0
	ExitBroken      = 1 // cbq could not work
	ExitUsage       = 2
	ExitFailed      = 3
	ExitHeld        = 4
	ExitUnfinished  = 5
	ExitEnded       = 6 // skipped, cancelled, pruned or forgotten
	ExitInterrupted = 130
)

// ExitError carries an exit code. With no cause, the command has said all there is to say.
type ExitError struct {
	Code  int
	Cause error
}

func (e *ExitError) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	return e.Cause.Error()
}

// Usagef is an error in what the user asked for.
func Usagef(format string, args ...any) error {
	return &ExitError{Code: ExitUsage, Cause: fmt.Errorf(format, args...)}
}

// CodeOf is the exit code for an error.
func CodeOf(err error) int {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Code
	}
	if notDone, ok := errors.AsType[*enqueue.NotDoneError](err); ok {
		switch {
		case notDone.Cause == nil:
			return ExitUnfinished
		case notDone.Cause.ID != notDone.Job.ID:
			return ExitHeld
		}
		return CodeFor(*notDone.Cause)
	}
	switch {
	case err == nil:
		return ExitOK
	case errors.Is(err, enqueue.ErrRefused), errors.Is(err, enqueue.ErrNotFound), errors.Is(err, redisconn.ErrBadURL), errors.Is(err, ErrNoLedger):
		return ExitUsage
	case errors.Is(err, enqueue.ErrPruned):
		return ExitEnded
	}
	return ExitBroken
}

// CodeFor is the exit code that a job gives as it stands.
func CodeFor(job tasks.Job) int {
	switch job.Status {
	case tasks.StatusDone:
		return ExitOK
	case tasks.StatusFailed:
		// A one-off task fails where a queued job would be held.
		switch job.Code.Status() {
		case tasks.StatusNeedsRecovery:
			return ExitHeld
		case tasks.StatusWaiting:
			return ExitBroken
		default:
			return ExitFailed
		}
	case tasks.StatusNeedsRecovery:
		return ExitHeld
	case tasks.StatusSkipped, tasks.StatusCancelled:
		return ExitEnded
	default:
		return ExitUnfinished
	}
}

// Gravest gives the exit of several outcomes that have each been reported.
func Gravest(codes ...int) error {
	for _, code := range []int{ExitBroken, ExitUsage, ExitHeld, ExitFailed, ExitUnfinished, ExitEnded} {
		if slices.Contains(codes, code) {
			return &ExitError{Code: code}
		}
	}
	return nil
}

// Exit reports an error and returns its exit code.
func (a *App) Exit(ctx context.Context, err error) int {
	if _, explicit := errors.AsType[*ExitError](err); err != nil && !explicit && ctx.Err() != nil {
		return ExitInterrupted
	}
	a.Report(err)
	return CodeOf(err)
}

// Report writes an error to stderr, with the command that deals with it.
func (a *App) Report(err error) {
	if exit, ok := errors.AsType[*ExitError](err); err == nil || ok && exit.Cause == nil {
		return
	}
	a.Notef("cbq: %v", err)
	if notDone, ok := errors.AsType[*enqueue.NotDoneError](err); ok && notDone.Cause != nil && notDone.Cause.Next != "" {
		a.Notef("next: %s", notDone.Cause.Next)
	}
}

// ExitForTrouble gives a trouble with the page the words and the exit code that it would have as a task's.
func ExitForTrouble(err error) error {
	if trouble, ok := errors.AsType[*browser.Trouble](err); ok {
		return TroubleExit(trouble.Code, "%s", trouble.Message)
	}
	return err
}

// TroubleExit is the exit of a task that failed with this code.
func TroubleExit(code tasks.Code, format string, args ...any) error {
	return &ExitError{Code: CodeFor(tasks.Job{Status: tasks.StatusFailed, Code: code}), Cause: fmt.Errorf("%s: %s", code, fmt.Sprintf(format, args...))}
}

// EachJob acts on each job, reports each failure, and gives the gravest exit.
func (a *App) EachJob(ctx context.Context, ids []string, act func(id string) error) error {
	var codes []int
	for _, id := range ids {
		err := act(id)
		if ctx.Err() != nil {
			return err
		}
		a.Report(err)
		codes = append(codes, CodeOf(err))
	}
	return Gravest(codes...)
}

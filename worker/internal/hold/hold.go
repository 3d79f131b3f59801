// Package hold has the error with which any part of the worker holds or fails a job.
package hold

import (
	"errors"
	"fmt"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// Error is an outcome that holds or fails the job.
type Error struct {
	ledger.Hold
	// Doubtful means that a fresh load of the conversation might tell more.
	Doubtful bool
	// Unseen means that the round's turn was looked for and not found.
	Unseen bool
}

func (h *Error) Error() string { return h.Message }

// ErrUnchanged leaves a held job as it is.
var ErrUnchanged = errors.New("nothing new")

// New words a hold.
func New(code tasks.Code, format string, args ...any) *Error {
	return &Error{Hold: ledger.Hold{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// Doubt words a hold that is Doubtful.
func Doubt(code tasks.Code, format string, args ...any) *Error {
	h := New(code, format, args...)
	h.Doubtful = true
	return h
}

// Of returns the hold that an error stands for, or nil.
func Of(err error) *Error {
	if trouble, ok := errors.AsType[*browser.Trouble](err); ok {
		return New(trouble.Code, "%s", trouble.Message)
	}
	h, _ := errors.AsType[*Error](err)
	return h
}

// LaneBusy refuses a task that would need the tab of a job with an open round.
func LaneBusy(job *ledger.Record) *Error {
	return New(tasks.CodeBrowserLaneBusy, "Job %s is using the tab, and its round is not settled. Nothing was touched.", job.ID)
}

// Package notify tells a person of holds, limits and finished batches. It follows the journal beside the
// workers and never in their way, and keeps each receiver's place in Redis.
package notify

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// The events.
const (
	NeedsYou      = "needs_you"
	LimitUntil    = "limit_until"
	BatchFinished = "batch_finished"
)

// Notice is what a receiver is told.
type Notice struct {
	ID      string    `json:"id"` // the same if the notice is delivered again
	Event   string    `json:"event"`
	Time    time.Time `json:"time"`
	Title   string    `json:"title"`
	Message string    `json:"message"`
	Next    string    `json:"next,omitempty"`

	Lane  string     `json:"lane,omitempty"`
	JobID string     `json:"job_id,omitempty"`
	Code  tasks.Code `json:"code,omitempty"`
	Until *time.Time `json:"until,omitempty"`
	Over  bool       `json:"over,omitempty"` // the hold ended before it could be told of

	Batch  string                 `json:"batch,omitempty"`
	Counts map[tasks.Status]int64 `json:"counts,omitempty"`

	// These are given only when asked for. The detail can quote the page.
	Detail string `json:"detail,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	Answer string `json:"answer,omitempty"`
}

// eventOf names the notice that a job with this code calls for, if any.
func eventOf(code tasks.Code) string {
	switch {
	case code == tasks.CodeUsageLimit, code == tasks.CodeModelLimited, code == tasks.CodeToolLimited:
		return LimitUntil
	case code.Status().Holds() && !code.Passes():
		return NeedsYou
	}
	return ""
}

// holdNotice tells of the event that held a job.
func holdNotice(e tasks.Event, job tasks.Job, withText bool) Notice {
	n := Notice{
		ID: fmt.Sprintf("%s-%s-%d", job.ID, e.Code, e.Time.UnixMilli()), Event: eventOf(e.Code), Time: e.Time,
		Lane: e.Lane, JobID: job.ID, Code: e.Code, Batch: job.Batch, Over: job.Code != e.Code,
	}
	subject := fmt.Sprintf("Job %s on lane %s", job.ID, e.Lane)
	if job.Batch != "" {
		subject = fmt.Sprintf("Job %s of batch %s, on lane %s,", job.ID, excerpt(job.Batch), e.Lane)
	}
	switch {
	case n.Event == LimitUntil:
		n.Title, n.Until = "cbq has met a limit", e.ResumeAt
		n.Message = fmt.Sprintf("%s waits for a limit (%s)", subject, e.Code)
		if n.Until != nil {
			n.Message += " until " + n.Until.Local().Format("Mon 2 Jan 15:04 MST")
		}
	case e.Status == tasks.StatusFailed:
		n.Title, n.Message = "cbq needs you", fmt.Sprintf("%s has failed with %s", subject, e.Code)
	default:
		n.Title, n.Message = "cbq needs you", fmt.Sprintf("%s is held with %s", subject, e.Code)
	}
	switch {
	case n.Over:
		n.Message += ". That is over now."
	case n.Event == NeedsYou:
		n.Next = job.Next
		n.Message += ". See: cbq job " + job.ID
	default:
		n.Message += "."
	}
	if withText {
		n.Detail, n.Prompt, n.Answer = excerpt(e.Message), excerpt(job.Prompt), excerpt(job.Answer+job.PartialAnswer)
		n.Message += "\n" + n.Detail + "\nPrompt: " + n.Prompt
	}
	return n
}

// batchNotice tells of a batch that can go no further by itself.
func batchNotice(batch *inspect.BatchProgress) Notice {
	return Notice{
		ID: fmt.Sprintf("%s-%d", idOf(batch.Name)[:14], batch.ChangedAt.UnixMilli()), Event: BatchFinished, Time: batch.ChangedAt,
		Title: "cbq has finished a batch", Message: fmt.Sprintf("Batch %s has finished: %s.", excerpt(batch.Name), batch),
		Batch: batch.Name, Counts: batch.Counts,
	}
}

// excerptLimit keeps a whole notice within the 4,096 bytes that ntfy takes.
const excerptLimit = 200

// excerpt is the start of a text, on one line and with no control character.
func excerpt(text string) string {
	var start strings.Builder
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		for _, r := range " " + word {
			if start.Len() > excerptLimit {
				return start.String()[1:] + "…"
			}
			start.WriteRune(r)
		}
	}
	return strings.TrimPrefix(start.String(), " ")
}

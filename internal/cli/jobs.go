package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"cbq/internal/ledger"
	"cbq/tasks"
)

// listedJob is a line of cbq jobs.
type listedJob struct {
	tasks.Job
	Excerpt     string `json:"excerpt"`                // the start of its prompt
	WaitsBehind string `json:"waits_behind,omitempty"` // the job that must go first
	Waits       string `json:"waits,omitempty"`        // why a pending job has not started
}

const listedHeader = "ID\tSTATUS\tLANE\tCONVERSATION\tENQUEUED\tCODE\tPROMPT\tNOTE\n"

func (job listedJob) cells() []string {
	note := job.Waits
	switch {
	case job.MustAct:
		note = "needs you"
	case job.Status == tasks.StatusWaiting:
		note = "goes on by itself"
	case job.AgainOf != "":
		note = strings.TrimSuffix("asks "+job.AgainOf+" anew; "+note, "; ")
	}
	return []string{job.ID, string(job.Status), job.Lane, cmp.Or(job.Alias, job.ConversationID), localTime(job.CreatedAt), string(job.Code), opening(job.Excerpt, 40), note}
}

// described adds to jobs what a list says of them, a page at a time.
func (a *app) described(ctx context.Context, jobs iter.Seq2[tasks.Job, error]) iter.Seq2[listedJob, error] {
	return func(yield func(listedJob, error) bool) {
		var page []tasks.Job
		flush := func(failure error) bool {
			ids := make([]string, len(page))
			for i, job := range page {
				ids[i] = job.ID
			}
			listed, err := a.ledger.Describe(ctx, ids)
			for i := 0; i < len(page) && err == nil; i++ {
				about := listed[ids[i]]
				line := listedJob{Job: page[i], Excerpt: about.Excerpt}
				if line.Status == tasks.StatusPending {
					line.WaitsBehind, line.Waits = describeWait(about.Wait)
				}
				if !yield(line, nil) {
					return false
				}
			}
			if page, err = page[:0], cmp.Or(failure, err); err != nil {
				yield(listedJob{}, err)
			}
			return err == nil
		}
		for job, err := range jobs {
			if err == nil {
				page = append(page, job)
			}
			if (err != nil || len(page) == 256) && !flush(err) {
				return
			}
		}
		flush(nil)
	}
}

// describeWait returns the job that a pending one waits behind, if any, and all its reasons in a few words.
func describeWait(w ledger.Wait) (behind, why string) {
	var reasons []string
	if w.Behind != nil {
		behind = w.Behind.ID
		reasons = append(reasons, "behind "+behind+" ("+strings.TrimSpace(string(w.Behind.Status)+" "+string(w.Behind.Code))+")")
	}
	if !w.Until.IsZero() {
		reasons = append(reasons, "not before "+localTime(w.Until))
	}
	if w.Paused {
		reasons = append(reasons, "the lane is paused")
	}
	if w.Idle {
		reasons = append(reasons, "no worker")
	}
	return behind, cmp.Or(strings.Join(reasons, "; "), "next")
}

// parseSince takes an age, or a time. A time of day is the latest such.
func parseSince(text string, now time.Time) (time.Time, error) {
	if age, err := parseSpan(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	// Read as of a day ago, a time of day falls within the last day.
	since, err := parseTime(text, now.AddDate(0, 0, -1))
	if err != nil {
		return since, errors.New("use an age such as 8h or 2d, a time of day such as 23:30, or a date such as 2027-01-31")
	}
	return since, nil
}

// mustAct says in a sentence whether a hold needs a person.
func mustAct(job tasks.Job) string {
	switch {
	case job.MustAct:
		return "You must act."
	case job.Status != tasks.StatusWaiting:
		return ""
	case job.ResumeAt != nil:
		return "You need not act: it goes on by itself at " + localTime(*job.ResumeAt) + "."
	}
	return "You need not act: it goes on by itself."
}

// Package run is one go at one job: what it has read, how it waits, and how its outcome is recorded.
package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/transcript"
	"cbq/worker/internal/tab"
)

// Options are a worker's choices for all its jobs.
type Options struct {
	SkipFailed     bool
	AutoRecover    bool // as if every job asked for it
	AllowDowngrade bool // likewise
}

// Session is what the runs on a lane share while a worker has its lease.
type Session struct {
	*tab.Access
	Options
	Timing      site.Timing
	Transcripts *transcript.Writer
	Changed     <-chan struct{} // receives when the lane may have changed in the ledger
	// ServeControlJobs answers the control jobs that arrive in the middle of a run.
	ServeControlJobs func(ctx context.Context, busy *Run) error
	// Ended hears of each job that a run has left over.
	Ended func(*ledger.Record)
	Tries Tries
}

// Run is one go at one job.
type Run struct {
	*Session
	Job          *ledger.Record
	Conversation *ledger.Conversation // nil for a job that has none
	Prompt       browser.Prompt
	Tabs         *tab.Driver

	// Busy is the run in the middle of which this one is served, if any.
	Busy *Run
	// Brief makes a settling run return where it would wait for an answer, and look afresh whatever the back-off.
	Brief bool
	// Reload makes the run load its conversation afresh, though the tab shows it.
	Reload bool
	// LimitExpired is set when the run is the first look after a limit's reset.
	LimitExpired bool
	// MayLoadNow is set once the run has been let load pages.
	MayLoadNow bool
	// TextSoFar gives what there is of the answer, once the run follows one.
	TextSoFar func(context.Context) string

	live live
}

// Survive makes an error of a panic in do, so that one odd reply of a page or a browser does not end every lane's night.
func (s *Session) Survive(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("met something unforeseen", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("cbq met something unforeseen (%v)", cause)
		}
	}()
	return do()
}

// Begin reads a job, and readies a run of it.
func (s *Session) Begin(ctx context.Context, jobID string, state ledger.Lane) (*Run, error) {
	job, err := s.Ledger.Job(ctx, jobID)
	if err != nil {
		return nil, err
	}
	r := s.For(job, state)
	if job.ConversationKey != "" {
		r.Conversation, err = s.Ledger.Conversation(ctx, job.ConversationKey)
	}
	return r, err
}

// For readies a run of a job that has no conversation.
func (s *Session) For(job *ledger.Record, state ledger.Lane) *Run {
	r := &Run{Session: s, Job: job, Prompt: browser.NewPrompt(job.Text(job.Stage())).On(s.Site)}
	r.Tabs = s.Drive(r, state)
	r.Tabs.InPassing = job.Control
	return r
}

// Text is what the run puts into the page.
func (r *Run) Text() string { return r.Job.Text(r.Job.Stage()) }

// Stream is what the round's own tab has heard.
func (r *Run) Stream() browser.Stream { return r.Tabs.LaneTab.Stream(r.Job.OpenRound().ID) }

// StreamText is the text that it has heard, if the job has an open round.
func (r *Run) StreamText() string {
	if round := r.Job.OpenRound(); round != nil && r.Tabs.LaneTab != nil {
		return r.Tabs.LaneTab.StreamText(round.ID)
	}
	return ""
}

// KeepDraft saves a person's draft among the job's evidence.
func (r *Run) KeepDraft(ctx context.Context, view *browser.Snapshot) error {
	if strings.TrimSpace(view.Draft) == "" || view.Draft == r.Text() {
		return nil
	}
	err := rounds.KeepDraft(ctx, r.Ledger, r.Job, view.Draft)
	if errors.Is(err, ledger.ErrRefused) {
		return cmp.Or(r.Refresh(ctx), err)
	}
	return err
}

// Complete carries out a job that is not a prompt, and stores what do returns as its result.
func (r *Run) Complete(ctx context.Context, do func() (any, error)) error {
	if !r.Held() {
		if err := rounds.Start(ctx, r.Ledger, r.Job); err != nil {
			return err
		}
	}
	result, err := do()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return rounds.Complete(ctx, r.Ledger, r.Job, encoded)
}

// Glance takes the lane's tab, by preference one that shows the job's conversation, and looks at it once it is drawn.
// It also returns the id of that conversation, or "" if the job has none.
func (r *Run) Glance(ctx context.Context) (view *browser.Snapshot, id string, err error) {
	if r.Conversation != nil {
		id = r.Conversation.ID
	}
	if err = r.Tabs.Use(ctx, "", id); err == nil {
		view, err = r.Tabs.Await(ctx, browser.Query{Tail: 1}, r.Timing.Load, (*browser.Snapshot).Drawn)
	}
	return view, id, err
}

package ledger

import (
	"context"
	"encoding/json"

	"cbq/tasks"
)

// Start marks as running a job that carries out an action instead of sending a prompt.
func (l *Ledger) Start(ctx context.Context, r *Record) error {
	return l.onJob(ctx, "start", r, func(t *tx, job *Record) error {
		if job.Status == tasks.StatusRunning {
			return nil
		}
		return t.move(job, tasks.StatusRunning, "", "", "job_started")
	})
}

// Complete ends such a job with its result.
func (l *Ledger) Complete(ctx context.Context, r *Record, result json.RawMessage) error {
	return l.onJob(ctx, "complete", r, func(t *tx, job *Record) error {
		job.Result, job.Evidence = result, drafts(job.Evidence)
		return t.move(job, tasks.StatusDone, "", "", "job_done")
	})
}

// SetScratchTab remembers a tab that cbq opened, so that a successor can close it. An empty id forgets it.
func (l *Ledger) SetScratchTab(ctx context.Context, name, tab string) error {
	return l.step(ctx, "own-tab", func(t *tx) error {
		lane, err := t.lane(name)
		if err == nil {
			lane.ScratchTab = tab
		}
		return err
	})
}

// SetTranscriptError records why a lane's worker cannot write transcript files, or with "" that it can.
func (l *Ledger) SetTranscriptError(ctx context.Context, name, cause string) error {
	return l.step(ctx, "transcript-error", func(t *tx) error {
		lane, err := t.lane(name)
		if err == nil {
			lane.TranscriptError = cause
		}
		return err
	})
}

// Announce journals that a worker has taken a lane.
func (l *Ledger) Announce(ctx context.Context, name string, setup Setup) error {
	return l.step(ctx, "announce", func(t *tx) error {
		lane, err := t.lane(name)
		if err != nil {
			return err
		}
		lane.Setup = setup
		t.journalLane(name, "lane_taken", "A worker on "+setup.Host+" took the lane.")
		t.changedLanes[name] = true
		return nil
	})
}

// SetJobTab remembers the tab that cbq opened for jobs that keep out of the person's.
func (l *Ledger) SetJobTab(ctx context.Context, name, tab string) error {
	return l.step(ctx, "spare-tab", func(t *tx) error {
		lane, err := t.lane(name)
		if err == nil {
			lane.JobTab = tab
		}
		return err
	})
}

package run

import (
	"context"
	"errors"
	"strings"
	"time"

	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/transcripts"
	"cbq/tasks"
	"cbq/worker/internal/hold"
)

// Conclude records how a run ended, and gives back what it took.
func (r *Run) Conclude(ctx context.Context, err error) error {
	if h := hold.Of(err); h != nil && ctx.Err() == nil {
		err = r.Record(ctx, h.Hold)
	}
	if errors.Is(err, hold.ErrUnchanged) || errors.Is(err, ErrWithdrawn) {
		err = nil
	}
	if err != nil {
		return err
	}
	if r.Job.Over() {
		r.Ended(r.Job)
	}
	if r.Busy != nil {
		return nil
	}
	r.Transcripts.Note(r.Job)
	if (r.Job.OpenRound() == nil || r.Job.HoldsConversationOnly) && !r.Job.Control {
		r.ReleaseConversations(ctx, "")
	}
	return r.Tabs.CloseScratch(ctx)
}

// Record holds or fails the job, with evidence if a person may be needed.
func (r *Run) Record(ctx context.Context, h ledger.Hold) error {
	if h.Applies(r.Job) {
		return nil
	}
	if h.Code.Status().NeedsPerson() && !r.Job.Control {
		h.Evidence = r.gatherEvidence(ctx)
	}
	h.AutoSkip, h.AutoRecover = r.SkipFailed, r.AutoRecover
	if err := rounds.Hold(ctx, r.Ledger, r.Job, h); err != nil {
		return err
	}
	if h.Code != tasks.CodePaced && h.Code != tasks.CodeResearching {
		r.Log.Warn(string(r.Job.Status), "job", r.Job.ID, "code", h.Code, "next", r.Job.Next)
	}
	return nil
}

// evidenceLimit keeps a tab that cannot draw from delaying a hold.
const evidenceLimit = 4 * time.Second

// gatherEvidence stores whatever it can get of the page. A hold never waits on, or fails for, the rest.
func (r *Run) gatherEvidence(ctx context.Context) []tasks.File {
	if r.Tabs.Active == nil || r.Tabs.Snapshot == nil || transcripts.HasForgotten(ctx, r.Ledger, r.Tabs.Snapshot.Route.ID) {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	var files []tasks.File
	keep := func(name, content string) {
		if content == "" {
			return
		}
		if file, err := r.Ledger.Put(ctx, name, strings.NewReader(content)); err == nil {
			files = append(files, file)
		}
	}
	address := r.Tabs.Snapshot.URL
	if !r.Tabs.Snapshot.Route.Place.OnSite() {
		address, _, _ = strings.Cut(address, "?") // a sign-in address carries secrets
	}
	keep("url.txt", address+"\n")
	markup, shot := r.Tabs.Active.Evidence(limited)
	keep("page.html.txt", markup)
	keep("screenshot.png", string(shot))
	return files
}

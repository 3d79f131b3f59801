package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cbq/browser"
	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// run is one go at one job.
type run struct {
	*term
	job          *ledger.Record
	conversation *ledger.Conversation // nil for a job that has none
	state        ledger.Lane
	prompt       browser.Prompt

	page *browser.Tab  // the tab being worked: the lane's, or cbq's own
	view *browser.View // the latest look at it

	// brief makes a settling run return where it would wait for an answer, and look afresh whatever the backoff.
	brief bool
	// unclicked is set once it is proved that neither cbq nor a person sent the round's draft from its document.
	unclicked bool
	// loaded is the document that the run has loaded last.
	loaded string
	// reload makes the run load its conversation afresh, though the tab shows it.
	reload bool
	// outwaited is set when the run is the first look after a limit's reset.
	outwaited bool
	// allowed is set once the run has been let load pages.
	allowed bool
	// found is the one chat that a search has shown to be the round's.
	found string
	live  live
}

func (t *term) begin(ctx context.Context, jobID string, state ledger.Lane) (*run, error) {
	job, err := t.ledger.Job(ctx, jobID)
	if err != nil {
		return nil, err
	}
	r := &run{term: t, job: job, state: state, prompt: browser.NewPrompt(job.Text(job.Stage()))}
	if job.Thread != "" {
		r.conversation, err = t.ledger.Conversation(ctx, job.Thread)
	}
	return r, err
}

// text is what the run puts into the page.
func (r *run) text() string { return r.job.Text(r.job.Stage()) }

// hold is an outcome that holds or fails the job.
type hold struct {
	ledger.Hold
	// doubtful means that a fresh load of the conversation might tell more.
	doubtful bool
	// unseen means that the round's turn was looked for and not found.
	unseen bool
}

func (h *hold) Error() string { return h.Message }

func holdf(code tasks.Code, format string, args ...any) *hold {
	return &hold{Hold: ledger.Hold{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func doubtf(code tasks.Code, format string, args ...any) *hold {
	h := holdf(code, format, args...)
	h.doubtful = true
	return h
}

// asHold returns the hold that an error stands for, or nil.
func asHold(err error) *hold {
	if trouble, ok := errors.AsType[*browser.Trouble](err); ok {
		return holdf(trouble.Code, "%s", trouble.Message)
	}
	h, _ := errors.AsType[*hold](err)
	return h
}

var (
	// errUnchanged leaves a held job as it is.
	errUnchanged = errors.New("nothing new")
	// errWithdrawn means that a person ended the job, or its round, while it ran.
	errWithdrawn = errors.New("the job was withdrawn")
	// errOverdue means that what a wait was for did not come in time.
	errOverdue = errors.New("not in time")
)

// conclude records how a run ended, and gives back what it took.
func (r *run) conclude(ctx context.Context, err error) error {
	if h := asHold(err); h != nil && ctx.Err() == nil {
		err = r.record(ctx, h.Hold)
	}
	if errors.Is(err, errUnchanged) || errors.Is(err, errWithdrawn) {
		err = nil
	}
	if err != nil {
		return err
	}
	r.scribe.note(r.job)
	if (r.job.OpenRound() == nil || r.job.Aside) && !r.job.Control {
		r.releaseThread(ctx, "")
	}
	if r.job.Over() && r.only != "" {
		r.ledger.Withdraw(r.job)
	}
	return r.closeOwnTab(ctx)
}

func (r *run) record(ctx context.Context, h ledger.Hold) error {
	if r.timeLimit(&h); h.Applies(r.job) {
		return nil
	}
	if h.Code.Status().NeedsPerson() && !r.job.Control {
		h.Evidence = r.gatherEvidence(ctx)
	}
	h.AutoSkip, h.AutoRecover = r.SkipFailed, r.AutoRecover
	if err := r.ledger.Hold(ctx, r.job, h); err != nil {
		return err
	}
	if h.Code != tasks.CodePaced {
		r.Log.Warn(string(r.job.Status), "job", r.job.ID, "code", h.Code, "next", r.job.Next)
	}
	return nil
}

// evidenceLimit keeps a tab that cannot draw from delaying a hold.
const evidenceLimit = 4 * time.Second

// gatherEvidence stores whatever it can get of the page. A hold never waits on, or fails for, the rest.
func (r *run) gatherEvidence(ctx context.Context) []tasks.File {
	if r.page == nil || r.view == nil || r.ledger.HasForgotten(ctx, r.view.Route.ID) {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	var files []tasks.File
	keep := func(name, content string, err error) {
		if err != nil {
			return
		}
		if file, err := r.ledger.Put(ctx, name, strings.NewReader(content)); err == nil {
			files = append(files, file)
		}
	}
	address := r.view.URL
	if !r.view.Route.Place.OnSite() {
		address, _, _ = strings.Cut(address, "?") // a sign-in address carries secrets
	}
	keep("url.txt", address+"\n", nil)
	markup, err := r.page.Markup(limited)
	keep("page.html.txt", markup, err)
	shot, err := r.page.Screenshot(limited)
	keep("screenshot.png", string(shot), err)
	return files
}

// leaseThread takes the lease on a conversation, or with no id the browser's bootstrap lease.
func (r *run) leaseThread(ctx context.Context, id string) error {
	key := keys.ConversationLease(id)
	if id == "" {
		key = keys.BootstrapLease(r.browser.ID())
	}
	if _, err := r.take(ctx, key, tasks.CodeConversationBusy, "This conversation is in use by another lane"); err != nil {
		return err
	}
	r.releaseThread(ctx, key)
	return nil
}

// releaseThread gives up every conversation and bootstrap lease but one; with none, an incident's too.
func (t *term) releaseThread(ctx context.Context, except string) {
	for key := range t.leases.Held() {
		if key != except && (strings.HasPrefix(key, keys.ConversationLease("")) || strings.HasPrefix(key, keys.BootstrapLease("")) ||
			except == "" && strings.HasPrefix(key, keys.IncidentLease(""))) {
			t.leases.Release(ctx, key)
		}
	}
}

// held reports whether the run is a second look at a job that is already held.
func (r *run) held() bool { return r.job.Status.Holds() }

// patience is how long to wait for something that an earlier run has not already waited for.
func (r *run) patience(limit time.Duration) time.Duration {
	if r.held() {
		return 0
	}
	return limit
}

// mayLoad reports whether the run may cost the app another page load.
func (r *run) mayLoad() bool {
	if !r.held() || r.brief || r.job.Control {
		return true
	}
	r.allowed = r.allowed || r.loads.due()
	return r.allowed
}

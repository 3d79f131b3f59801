package rescue

import (
	"context"
	"errors"

	"cbq/browser"
	"cbq/browser/site"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/ledger/verbs"
	"cbq/tasks"
	"cbq/worker/internal/answer"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/limit"
	"cbq/worker/internal/round"
	"cbq/worker/internal/run"
	"cbq/worker/internal/tab"
)

// RecoverQueue settles the lane's open rounds from the page. It starts no round.
func RecoverQueue(ctx context.Context, r *run.Run, args tasks.RecoverQueueArgs) (*tasks.QueueReport, error) {
	report := &tasks.QueueReport{Settled: []string{}, InDoubt: []string{}, Lost: []string{}}
	if r.Busy != nil { // the worker is settling the head already
		report.Generating = r.Busy.Tabs.Snapshot != nil && r.Busy.Tabs.Snapshot.Generating
		return report, nil
	}
	if args.CatchUp {
		if err := r.Tabs.ReadNotes(ctx, r.MayLoad); err != nil {
			return nil, err
		}
	}
	for {
		report.InDoubt, report.Lost = append(report.InDoubt, r.Tabs.Doubted...), append(report.Lost, r.Tabs.Lost...)
		r.Tabs.Doubted, r.Tabs.Lost = nil, nil
		head, err := r.Ledger.Head(ctx, r.Lane)
		if err != nil || head == nil {
			return report, err
		}
		if head.OpenRound() == nil {
			if head.Status == tasks.StatusFailed {
				return report, nil
			}
			if found, err := rounds.Adopt(ctx, r.Ledger, head); !found || err != nil {
				return report, err
			}
			continue
		}
		job, outcome, err := LookAgain(ctx, r, head.ID)
		if err != nil {
			return nil, err
		}
		if job.OpenRound() != nil {
			report.Generating = errors.Is(outcome, round.ErrStillWriting)
			return report, nil
		}
		report.Settled = append(report.Settled, job.ID)
	}
}

// LookAgain settles another job's round as far as can be done without waiting for an answer. It returns
// the job as it then stands, and how the look ended.
func LookAgain(ctx context.Context, r *run.Run, jobID string) (job *ledger.Record, outcome, err error) {
	state, err := r.Ledger.Lane(ctx, r.Lane)
	if err != nil {
		return nil, nil, err
	}
	other, err := r.Begin(ctx, jobID, state)
	if err != nil {
		return nil, nil, err
	}
	if other.Job.OpenRound() == nil {
		return other.Job, nil, nil
	}
	other.Brief = true
	outcome = Settle(ctx, other)
	concluded := outcome
	if h := hold.Of(outcome); h != nil && h.Code.Status() == tasks.StatusWaiting {
		return nil, nil, outcome // the page could not be looked at
	}
	if errors.Is(outcome, round.ErrStillWriting) {
		concluded = nil
	}
	err = other.Conclude(ctx, limit.Timed(ctx, other, concluded))
	r.Tabs.State = other.Tabs.State
	return other.Job, outcome, err
}

// ResolveNotSent believes a person who says that a prompt was not sent, unless one more look finds it.
func ResolveNotSent(ctx context.Context, r *run.Run, args tasks.JobArgs) (*tasks.Verdict, error) {
	job, outcome, err := LookAgain(ctx, r, args.Job)
	if err != nil {
		return nil, err
	}
	if job.OpenRound() == nil {
		return &tasks.Verdict{Believed: job.Status == tasks.StatusPending}, nil
	}
	h := hold.Of(outcome)
	switch {
	case h != nil && h.Unseen:
		return &tasks.Verdict{Believed: true}, verbs.ResolveNotSent(ctx, r.Ledger, job)
	case h != nil && job.OpenRound().AcceptedAt == nil && !h.Uncertain:
		return nil, h // something kept the conversation from view
	}
	return &tasks.Verdict{Believed: false}, nil
}

// FinishBranch looks once more for the child of a stranded branch.
func FinishBranch(ctx context.Context, r *run.Run, args tasks.JobArgs) (*tasks.Incident, error) {
	job, _, err := LookAgain(ctx, r, args.Job)
	if err != nil {
		return nil, err
	}
	return job.Incident, nil
}

// RecoverInterrupted checks that a conversation is idle and can take a prompt. It never reloads a page
// that shows the conversation, and never presses Stop.
func RecoverInterrupted(ctx context.Context, r *run.Run, _ struct{}) (*tasks.IdleReport, error) {
	q := browser.Query{Tail: 1}
	view, id, err := r.Glance(ctx)
	if err != nil {
		return nil, err
	}
	if id != "" && !view.Shows(id) || view.Route.Place == site.Blank {
		if err := r.Tabs.UseScratch(ctx); err != nil {
			return nil, err
		}
		if view, err = r.Tabs.Load(ctx, q, id, ""); err != nil {
			return nil, err
		}
	}
	switch {
	case view.Generating:
		return nil, hold.New(tasks.CodeTabBusy, "The app is still writing an answer, so nothing was touched.")
	case view.Route.Place == site.SignIn:
		return nil, tab.ErrSignIn
	case view.Blocker != nil:
		return nil, view.Blocker.Trouble()
	case view.Composers != 1:
		return nil, hold.New(tasks.CodePageNotRecognised, "The page has %d editable composers that the site profile knows, not one.", view.Composers)
	}
	return &tasks.IdleReport{ConversationID: view.Route.ID, ComposerEditable: true, AnswerFinished: view.Last() != nil && ending(ctx, r, view, len(view.Exchanges)-1) == answer.Store}, nil
}

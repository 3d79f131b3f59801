package worker

import (
	"context"
	"errors"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker/internal/answer"
)

// queueReport is the result of "recover queue".
type queueReport struct {
	Settled    []string `json:"settled"`    // jobs whose round was settled by this look
	Generating bool     `json:"generating"` // the head's answer is still being written
	InDoubt    []string `json:"in_doubt"`   // after catching up: jobs that were, or may have been, sent
	Lost       []string `json:"lost"`       // after catching up: sent jobs that the ledger no longer has
}

// recoverQueue settles the lane's open rounds from the page. It starts no round.
func (r *run) recoverQueue(ctx context.Context) (any, error) {
	args, err := arguments[struct {
		CatchUp bool `json:"catch_up"`
	}](r)
	if err != nil {
		return nil, err
	}
	report := queueReport{Settled: []string{}, InDoubt: []string{}, Lost: []string{}}
	if args.CatchUp {
		if err := r.readNotes(ctx); err != nil {
			return nil, err
		}
	}
	for {
		report.InDoubt, report.Lost = append(report.InDoubt, r.doubted...), append(report.Lost, r.lost...)
		r.doubted, r.lost = nil, nil
		head, err := r.ledger.Head(ctx, r.spec.Name)
		if err != nil || head == nil {
			return report, err
		}
		if head.OpenRound() == nil {
			if head.Status == tasks.StatusFailed {
				return report, nil
			}
			if found, err := r.ledger.Adopt(ctx, head); !found || err != nil {
				return report, err
			}
			continue
		}
		job, outcome, err := r.lookAgain(ctx, head.ID)
		if err != nil {
			return nil, err
		}
		if job.OpenRound() != nil {
			report.Generating = errors.Is(outcome, errStillWriting)
			return report, nil
		}
		report.Settled = append(report.Settled, job.ID)
	}
}

// reportRunning is "recover queue" while a job runs: the worker is settling the head already.
func (r *run) reportRunning(_ context.Context, busy *run) (any, error) {
	return queueReport{Settled: []string{}, InDoubt: []string{}, Lost: []string{}, Generating: busy.view != nil && busy.view.Generating}, nil
}

// lookAgain settles another job's round as far as can be done without waiting for an answer. It returns
// the job as it then stands, and how the look ended.
func (r *run) lookAgain(ctx context.Context, jobID string) (job *ledger.Record, outcome, err error) {
	state, err := r.ledger.Lane(ctx, r.spec.Name)
	if err != nil {
		return nil, nil, err
	}
	other, err := r.begin(ctx, jobID, state)
	if err != nil {
		return nil, nil, err
	}
	if other.job.OpenRound() == nil {
		return other.job, nil, nil
	}
	other.brief = true
	outcome = other.settle(ctx)
	concluded := outcome
	if h := asHold(outcome); h != nil && h.Code.Status() == tasks.StatusWaiting {
		return nil, nil, outcome // the page could not be looked at
	}
	if errors.Is(outcome, errStillWriting) {
		concluded = nil
	}
	err = other.conclude(ctx, concluded)
	r.state = other.state
	return other.job, outcome, err
}

// resolveNotSent believes a person who says that a prompt was not sent, unless one more look finds it.
func (r *run) resolveNotSent(ctx context.Context) (any, error) {
	args, err := arguments[struct{ Job string }](r)
	if err != nil {
		return nil, err
	}
	job, outcome, err := r.lookAgain(ctx, args.Job)
	if err != nil {
		return nil, err
	}
	type verdict struct {
		Believed bool `json:"believed"`
	}
	if job.OpenRound() == nil {
		return verdict{job.Status == tasks.StatusPending}, nil
	}
	h := asHold(outcome)
	switch {
	case h != nil && h.unseen:
		return verdict{true}, r.ledger.ResolveNotSent(ctx, job)
	case h != nil && job.OpenRound().AcceptedAt == nil && !h.Uncertain:
		return nil, h // something kept the conversation from view
	}
	return verdict{false}, nil
}

// recoverInterrupted checks that a conversation is idle and can take a prompt. It never reloads a page
// that shows the conversation, and never presses Stop.
func (r *run) recoverInterrupted(ctx context.Context) (any, error) {
	id := ""
	if r.conversation != nil {
		id = r.conversation.ID
	}
	if err := r.useTab(ctx, "", id); err != nil {
		return nil, err
	}
	q := browser.Query{Tail: 1}
	view, err := r.await(ctx, q, r.timing.Load, (*browser.View).Drawn)
	if err != nil && !errors.Is(err, errOverdue) {
		return nil, err
	}
	if id != "" && !view.Shows(id) || view.Route.Place == browser.Blank {
		if err := r.useOwnTab(ctx); err != nil {
			return nil, err
		}
		if view, err = r.load(ctx, q, id, ""); err != nil {
			return nil, err
		}
	}
	switch {
	case view.Generating:
		return nil, holdf(tasks.CodeTabBusy, "The app is still writing an answer, so nothing was touched.")
	case view.Route.Place == browser.SignIn:
		return nil, errSignIn
	case view.Blocker != nil:
		return nil, view.Blocker.Trouble()
	case view.Composers != 1:
		return nil, holdf(tasks.CodePageNotRecognised, "The page has %d editable composers that the site profile knows, not one.", view.Composers)
	}
	return struct {
		ConversationID   string `json:"conversation_id"`
		ComposerEditable bool   `json:"composer_editable"`
		AnswerFinished   bool   `json:"answer_finished"`
	}{view.Route.ID, true, view.Last() != nil && r.ending(ctx, view, len(view.Exchanges)-1) == answer.Store}, nil
}

package worker

import (
	"context"
	"errors"
	"time"

	"cbq/browser"
	"cbq/internal/ledger"
	"cbq/tasks"
)

// longestBackoff bounds the wait for a limit that names no reset time.
const longestBackoff = time.Hour

// timeLimit gives a hold for a limit the time at which to look again.
func (r *run) timeLimit(h *ledger.Hold) {
	if h.Code != tasks.CodeUsageLimit && h.Code != tasks.CodeModelLimited {
		return
	}
	now := time.Now()
	if r.view != nil {
		now = now.In(time.FixedZone("browser", r.view.UTCOffset))
	}
	until := resetTime(h.Message, now)
	if until.IsZero() && r.job.OpenRound() != nil && r.tab != nil {
		until = r.stream().ResetAt
	}
	limit := ledger.Limit{Active: true, Until: until.UTC(), Stated: until.After(now), Count: r.job.Limit.Count + 1}
	if !limit.Stated {
		limit.Until = now.Add(min(r.timing.LimitBackoff<<min(r.job.Limit.Count, 16), longestBackoff)).UTC()
	}
	h.Limit, h.ResumeAt = limit, limit.Until
	h.Message += " cbq looks again at " + limit.Until.In(now.Location()).Format("2006-01-02 15:04:05 -07:00") + "."
}

// limitNotice is the hold for a turn that the app kept, and answered with a notice of a limit.
func (r *run) limitNotice(words string) *hold {
	if r.outwaited || r.job.Attempt.Outwaited {
		h := holdf(tasks.CodeAnswerMissing, "The app kept the prompt but did not answer it, because of a usage limit that should have passed by now. It is not sent again unless you retry.")
		h.Outwaited = true
		return h
	}
	h := holdf(tasks.CodeUsageLimit, "The app kept the prompt, and gave a usage limit notice in place of the answer (%q).", words)
	h.Kept = true
	return h
}

// sitOut serves a job that has met a limit. Until the reset it only looks; then it reloads and goes on.
func (r *run) sitOut(ctx context.Context) error {
	limit, round := r.job.Limit, r.job.OpenRound()
	waiting := time.Now().Before(limit.Until) && !r.job.Attempt.Vouched
	switch {
	case round != nil && (round.Stage == tasks.StageBranch || r.job.Attempt.Vouched) && !waiting:
		return r.settle(ctx)
	case round == nil && !waiting:
		r.reload, r.outwaited = true, true
		return r.proceed(ctx)
	case round == nil && (limit.Stated || r.job.Code == tasks.CodeModelLimited), round != nil && round.Stage == tasks.StageBranch:
		return errUnchanged
	}

	err := r.useTab(ctx, r.job.Attempt.Tab, r.conversation.ID)
	if err == nil {
		err = r.leaseThread(ctx, r.conversation.ID)
	}
	switch {
	case err != nil:
	case !waiting:
		return r.lookAfterReset(ctx)
	case round != nil:
		err = r.settleHere(ctx) // the answer may come after all
	default:
		if _, err = r.look(ctx, browser.Query{Tail: 1}); err == nil && r.view.Drawn() && r.view.Blocker == nil && r.view.Composers > 0 {
			return r.proceed(ctx) // a person has cleared the notice
		}
	}
	if waiting && r.job.Limit.Active && asHold(err) != nil {
		return errUnchanged
	}
	return err
}

// lookAfterReset reloads, and finds out whether the app kept the turn that met the limit.
func (r *run) lookAfterReset(ctx context.Context) error {
	q := r.searchQuery()
	q.Text, q.Disarm = true, true
	view, err := r.look(ctx, q)
	if err != nil {
		return err
	}
	if view.Generating || !r.mayLoad() {
		if err = r.settleHere(ctx); asHold(err) != nil {
			return errUnchanged
		}
		return err
	}
	if err := r.keepDraft(ctx, view); err != nil {
		return err
	}
	r.outwaited = true
	id := r.job.OpenRound().ConversationID
	if id == "" {
		return r.searchChats(ctx, r.uncertain(holdf(tasks.CodeAttributionUnverified, "The prompt met a usage limit in a new chat, and nothing proves whether the app kept it.")))
	}
	if view, err = r.load(ctx, q, id, r.conversation.URL); err != nil {
		return err
	}
	if view.Blocker != nil && !view.Blocker.Closable {
		return view.Blocker.Trouble()
	}
	if index, _ := attest(view, r.attempt(), r.prompt); index < 0 && r.shows(view) && absent(view, r.job.Attempt, r.prompt) {
		return r.reject(ctx)
	}
	err = r.pursue(ctx)
	if h := asHold(err); h != nil && h.Code == tasks.CodeAnswerMissing {
		return r.limitNotice("")
	}
	return err
}

func (r *run) reject(ctx context.Context) error {
	return r.ledger.Reject(ctx, r.job, "The app refused the prompt because of a usage limit, and after the reset it has no turn with it.")
}

// keepPace holds a job until the lane's least gap and its budget allow another send.
func (r *run) keepPace(ctx context.Context) error {
	next, err := r.ledger.NextSend(ctx, r.spec.Name, r.state.Policy)
	if err != nil || !time.Now().Before(next) {
		return err
	}
	h := holdf(tasks.CodePaced, "The lane's --min-gap or --budget allows the next send at %s.", next.Format("2006-01-02 15:04:05 -07:00"))
	h.ResumeAt = next.UTC()
	return h
}

// drawFromPool takes work from the lane's pool if the lane could send it now, and reports whether it did.
func (t *term) drawFromPool(ctx context.Context, policy ledger.Policy) (bool, error) {
	if policy.Pool == "" || t.only != "" {
		return false, nil
	}
	if head, err := t.ledger.Head(ctx, ledger.PoolLane(policy.Pool)); head == nil || err != nil {
		return false, err
	}
	next, err := t.ledger.NextSend(ctx, t.spec.Name, policy)
	if err != nil || time.Now().Before(next) {
		t.wakeAt(next)
		return false, err
	}
	err = t.connect(ctx)
	if _, away := errors.AsType[*browser.Trouble](err); away {
		t.wakeAt(time.Now().Add(upkeepInterval))
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if may, err := t.mayDraw(ctx, policy.Pool); !may || err != nil {
		return false, err
	}
	return t.ledger.Draw(ctx, t.spec.Name, policy.Pool)
}

// releaseDue lets the delayed jobs of the lane and of its pool take their places.
func (t *term) releaseDue(ctx context.Context, policy ledger.Policy) error {
	names := []string{t.spec.Name}
	if policy.Pool != "" {
		names = append(names, ledger.PoolLane(policy.Pool))
	}
	for _, name := range names {
		next, err := t.ledger.Release(ctx, name)
		if err != nil {
			return err
		}
		t.wakeAt(next)
	}
	return nil
}

// wakeAt has the lane look again at a time that is still to come, though nothing else happens.
func (t *term) wakeAt(when time.Time) {
	if when.After(time.Now()) && (t.wake.IsZero() || when.Before(t.wake)) {
		t.wake = when
	}
}

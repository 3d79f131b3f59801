package site

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cbq/browser"
	profiles "cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/inspect"
	"cbq/tasks"
)

// trial is one run of the self-test.
type trial struct {
	*app.App
	testOptions
	profile *profiles.Profile
	watcher *browser.Browser // which only reads; nil while the test goes by the worker alone

	first, code tasks.Job // the first chat's two prompts
	witnesses   *tasks.Witnesses
	witnessTask tasks.Job
}

// newTrial makes sure that the lane would send with the profile that is to be tested, and could send now.
func newTrial(ctx context.Context, a *app.App, o testOptions) (*trial, error) {
	if _, err := o.browser.Site(); err != nil {
		return nil, err
	}
	if err := a.ConnectLane(ctx, &o.browser, o.lane); err != nil {
		return nil, err
	}
	o.lane = cmp.Or(o.lane, tasks.DefaultLane)
	if err := tasks.CheckLane(o.lane); err != nil {
		return nil, app.Usagef("%w", err)
	}
	setup, profile, err := a.SetupFor(ctx, &o.browser, o.lane)
	if err != nil {
		return nil, err
	}
	lane, errLane := a.Client.Lane(ctx, o.lane)
	state, errState := a.View.Lane(ctx, o.lane)
	switch served := state.Setup; {
	case errLane != nil || errState != nil:
		return nil, cmp.Or(errLane, errState)
	case lane.Worker != "" && served.Digest != "" && (served.Digest != profile.Digest || served.CDP != setup.CDP):
		return nil, app.Usagef("the worker of lane %q has another browser or site profile than the one to test, or an older copy of it. Stop that worker first (cbq stop); the test needs none", o.lane)
	case lane.Head != nil && (lane.Head.Code == tasks.CodeUsageLimit || lane.Head.OpenRound() != nil && lane.Head.Status.NeedsPerson()):
		return nil, inTheWay(*lane.Head)
	}
	t := &trial{App: a, testOptions: o, profile: profile}
	if !a.LeavesToWorker(ctx, setup.CDP, o.lane) {
		t.watcher, err = a.WatchBrowser(ctx, &o.browser, o.lane)
	}
	return t, app.ExitForTrouble(err)
}

func inTheWay(job tasks.Job) error {
	return &app.ExitError{Code: app.ExitHeld, Cause: fmt.Errorf("job %s is in the way of the test (%s): %s\nnext: %s", job.ID, job.Code, job.Message, job.Next)}
}

// prompt is one of the test's jobs.
type prompt struct {
	enqueue.Request
	files []enqueue.InlineFile
	blame string // the field that the check is about, if it is about one
	// meanwhile is called now and then while the answer is written. A result ends the job.
	meanwhile func(tasks.Job) (*result, error)
}

// lookEvery spaces out the looks at a job, and at the page of one that has yet to show as a turn.
const lookEvery = 400 * time.Millisecond

// send takes a prompt through the queue, and returns its job as it stood at the verdict. Whatever happens, the job is over afterwards.
func (t *trial) send(ctx context.Context, p prompt, works string) (tasks.Job, result, error) {
	p.Lane = t.lane
	job, err := t.Client.EnqueueOneOff(ctx, p.Request, p.files)
	if err != nil {
		return job, result{}, err
	}
	defer t.ServeIfUnserved(ctx, &t.browser, job)()
	defer func() { t.Report(t.Client.CancelOneOff(context.WithoutCancel(ctx), job.ID)) }()
	record, found, err := t.await(ctx, job.ID, p)
	switch {
	case err != nil:
		return job, result{}, err
	case record.Status == tasks.StatusDone:
		found = new(pass(works))
	case found == nil:
		found = new(blame(record.Job, p.blame))
		fallthrough
	default:
		if t.watcher == nil && !slices.Contains(outside, record.Code) {
			t.watcher, _ = t.WatchBrowser(ctx, &t.browser, t.lane) // without it, fewer fields are named
		}
		fields := slices.Concat(found.Fields, t.look(ctx, record, p).misfits(record))
		found.Fields = slices.Compact(slices.Sorted(slices.Values(fields)))
	}
	found.Job = job.ID
	whole, err := t.Client.Job(ctx, job.ID)
	whole.Status, whole.Code = record.Status, record.Code
	return whole, *found, err
}

// await follows a job until it is over or held, or until there is a verdict on it without that.
func (t *trial) await(ctx context.Context, id string, p prompt) (*inspect.Record, *result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed, looks := t.View.Watch(ctx, t.lane), time.NewTicker(lookEvery)
	defer looks.Stop()
	var doubt suspicion
	for began, due, told := time.Now(), false, ""; ; {
		job, err := t.View.Peek(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		busy, err := t.View.Unsettled(ctx, t.lane)
		if err != nil {
			return nil, nil, err
		}
		var found *result
		var waitsFor string
		switch round := job.OpenRound(); {
		case job.Code == tasks.CodePaced:
			waitsFor = job.Message
		case job.Over(), job.Status.NeedsPerson(), slices.Contains(outside, job.Code):
			return job, nil, nil
		case busy != nil && busy.ID != id:
			if worker, _ := t.View.Worker(ctx, t.lane); busy.Status.NeedsPerson() || worker == "" {
				busy.Message, busy.Next = cmp.Or(busy.Message, "No worker has collected its answer."), cmp.Or(busy.Next, app.WorkerCommandFor(t.lane))
				return nil, nil, inTheWay(busy.Job)
			}
			waitsFor = "Waiting for the answer to job " + busy.ID + "."
		case time.Since(began) > t.timeout:
			found = new(fail(fmt.Sprintf("No finished answer came in %s (--timeout). %s", t.timeout, job.Message)))
		case !due:
		case round == nil || round.AcceptedAt == nil:
			found = doubt.weigh(t.look(ctx, job, p), job, t.profile.Timing)
		case p.meanwhile != nil:
			found, err = p.meanwhile(job.Job)
		}
		if found != nil || err != nil {
			return job, found, err
		}
		if waitsFor != "" {
			if began = time.Now(); waitsFor != told {
				told = waitsFor
				t.Notef("%s", waitsFor)
			}
		}
		select {
		case <-changed:
			due = false
		case <-looks.C:
			due = true
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
	}
}

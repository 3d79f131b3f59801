package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/tasks"
	"cbq/worker"
)

// taskOptions are the flags of a command that has the lane do one thing now.
type taskOptions struct {
	lane, conversation string
	browser            browserOptions
}

func (o *taskOptions) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.lane, "lane", "", "the `lane` (default: the conversation's, or \"default\")")
	flags.StringVarP(&o.conversation, "conversation", "c", "", "the conversation: an alias, `id`, URL, or \"current\"")
	o.browser.register(flags)
}

// runTask submits a task that goes ahead of the lane's jobs, sees it through, and decodes its result.
func (a *app) runTask(ctx context.Context, o *taskOptions, task enqueue.Task, result any) (job tasks.Job, err error) {
	if _, err := o.browser.site(); err != nil {
		return job, err
	}
	if err := a.connect(ctx); err != nil {
		return job, err
	}
	task.Lane = o.lane
	if task.Conversation, err = a.resolveCurrent(ctx, &o.browser, o.lane, o.conversation); err != nil {
		return job, err
	}
	if job, err = a.client.Submit(ctx, task); err != nil {
		return job, err
	}
	if err := a.finishTask(ctx, &o.browser, job, result); err != nil {
		return job, err
	}
	return a.client.Job(ctx, job.ID)
}

// finishTask waits for a task, serving it if no worker does. A task that nobody waits for is withdrawn.
func (a *app) finishTask(ctx context.Context, o *browserOptions, task tasks.Job, result any) error {
	stop := a.serveIfUnserved(ctx, o, task)
	done, err := a.client.Wait(ctx, task.ID, enqueue.WaitOptions{})
	stop()
	if ctx.Err() != nil {
		_ = a.client.Cancel(context.WithoutCancel(ctx), task.ID) // it may just have finished
	}
	if _, notDone := errors.AsType[*enqueue.NotDoneError](err); notDone {
		return &exitError{codeFor(done), fmt.Errorf("%s: %s", done.Code, done.Message)}
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(done.Result, result)
}

// stopGrace is how long a command that serves a cancelled job stays to press Stop.
const stopGrace = 5 * time.Second

// serveIfUnserved serves one job, in the background, whenever its lane has no worker and its turn has come.
// The returned function stops that, and gives the lane back.
func (a *app) serveIfUnserved(ctx context.Context, o *browserOptions, job tasks.Job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ending, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		changed, said := a.ledger.Watch(ctx, job.Lane), ""
		for {
			if note := a.serveOnce(ctx, o, job); note != "" && note != said && ctx.Err() == nil {
				said = note
				a.notef("%s", note)
			}
			select {
			case <-changed:
			case <-time.After(time.Second): // a lease that expires announces nothing
			case <-ending:
				return
			}
		}
	}()
	return func() {
		defer cancel()
		close(ending)
		grace := time.Duration(0)
		if record, err := a.ledger.Peek(ctx, job.ID); err == nil && record.Status == tasks.StatusCancelled {
			grace = stopGrace
		}
		defer time.AfterFunc(grace, cancel).Stop()
		<-stopped
	}
}

// serveOnce serves the job if it should, and otherwise returns anything that the user should know.
func (a *app) serveOnce(ctx context.Context, o *browserOptions, job tasks.Job) string {
	lane, err := a.client.Lane(ctx, job.Lane)
	if err != nil || lane.Worker != "" {
		return ""
	}
	record, err := a.ledger.Peek(ctx, job.ID)
	if err != nil || record.Over() {
		return ""
	}
	if !record.Control && (lane.Head == nil || lane.Head.ID != job.ID) {
		ahead := "waits its turn"
		if lane.Head != nil {
			ahead = "is behind job " + lane.Head.ID
		}
		return fmt.Sprintf("No worker serves lane %q, and job %s %s. Start one: %s", job.Lane, job.ID, ahead, workerCommandFor(job.Lane))
	}
	setup, site, err := a.setupFor(ctx, o, job.Lane)
	if err != nil {
		return fmt.Sprintf("No worker serves lane %q, and %v", job.Lane, err)
	}
	cfg := worker.Config{Ledger: a.ledger, Site: site, Log: slog.New(slog.DiscardHandler), ConnectTimeout: o.connectTimeout(), TranscriptDir: a.transcriptDir()}
	if _, err := worker.ServeJob(ctx, cfg, worker.Lane{Name: job.Lane, Setup: setup}, job.ID); err != nil {
		return fmt.Sprintf("Trying again: %v", err)
	}
	return ""
}

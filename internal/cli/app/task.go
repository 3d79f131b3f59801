package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/tasks"
	"cbq/worker"
)

// TaskOptions are the flags of a command that has the lane do one thing now.
type TaskOptions struct {
	Lane, Conversation string
	Browser            BrowserOptions
}

// Register adds the options as flags.
func (o *TaskOptions) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.Lane, "lane", "", "the `lane` (default: the conversation's, or \"default\")")
	flags.StringVarP(&o.Conversation, "conversation", "c", "", "the conversation: an alias, `id`, URL, or \"current\"")
	o.Browser.Register(flags)
}

// Command makes a command that takes these options and no argument.
func (o *TaskOptions) Command(use, short string, run func(*cobra.Command) error) *cobra.Command {
	cmd := Command(use, short, cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return run(cmd) })
	o.Register(cmd.Flags())
	return cmd
}

// RunTask has the lane do one thing ahead of its jobs, and serves the task if no worker does. A task that
// nobody waits for is withdrawn.
func RunTask[Args, Result any](ctx context.Context, a *App, o *TaskOptions, action tasks.Action[Args, Result], args Args) (result Result, task tasks.Job, err error) {
	if _, err := o.Browser.Site(); err != nil {
		return result, task, err
	}
	if err := a.ConnectLane(ctx, &o.Browser, o.Lane); err != nil {
		return result, task, err
	}
	call := enqueue.Call{Lane: o.Lane, Attend: func(task tasks.Job) func() { return a.ServeIfUnserved(ctx, &o.Browser, task) }}
	if call.Conversation, err = a.ResolveCurrent(ctx, &o.Browser, o.Lane, o.Conversation); err != nil {
		return result, task, err
	}
	result, task, err = enqueue.Do(ctx, a.Client, action, args, call)
	if ctx.Err() != nil && task.ID != "" {
		_ = a.Client.Cancel(context.WithoutCancel(ctx), task.ID) // it may just have finished
	}
	if _, notDone := errors.AsType[*enqueue.NotDoneError](err); notDone {
		err = &ExitError{Code: CodeFor(task), Cause: fmt.Errorf("%s: %s", task.Code, task.Message)}
	}
	return result, task, err
}

// stopGrace is how long a command that serves a cancelled job stays to press Stop.
const stopGrace = 5 * time.Second

// ServeIfUnserved serves one job, in the background, whenever its lane has no worker and its turn has come.
// The returned function stops that, and gives the lane back.
func (a *App) ServeIfUnserved(command context.Context, o *BrowserOptions, job tasks.Job) (stop func()) {
	ctx, cancel := context.WithCancel(command)
	ending, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		changed, said := a.View.Watch(ctx, job.Lane), ""
		for {
			if note := a.serveOnce(ctx, o, job); note != "" && note != said && ctx.Err() == nil {
				said = note
				a.Notef("%s", note)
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
		record, err := a.View.Peek(ctx, job.ID)
		if err == nil && record.Status == tasks.StatusCancelled {
			grace = stopGrace
		}
		defer time.AfterFunc(grace, cancel).Stop()
		<-stopped
		if err == nil && record.ArchiveTask != "" {
			a.serveArchive(command, o, tasks.Job{ID: record.ArchiveTask, Lane: record.Lane})
		}
	}
}

// serveArchive serves the task that archives a finished job's conversation, unless a worker does.
func (a *App) serveArchive(ctx context.Context, o *BrowserOptions, task tasks.Job) {
	a.serveOnce(ctx, o, task)
	if record, err := a.View.Peek(ctx, task.ID); err == nil && record.Status == tasks.StatusFailed {
		a.Notef("The conversation was not archived. %s", record.Message)
	}
}

// serveOnce serves the job if it should, and otherwise returns anything that the user should know.
func (a *App) serveOnce(ctx context.Context, o *BrowserOptions, job tasks.Job) string {
	lane, err := a.Client.Lane(ctx, job.Lane)
	if err != nil || lane.Worker != "" {
		return ""
	}
	record, err := a.View.Peek(ctx, job.ID)
	if err != nil || record.Over() {
		return ""
	}
	if record.Away() { // its coming back is announced like any change
		if _, err := a.Ledger.Release(ctx, job.Lane); err != nil {
			return fmt.Sprintf("Trying again: %v", err)
		}
		return ""
	}
	if !record.Control && (lane.Head == nil || lane.Head.ID != job.ID) {
		ahead := "waits its turn"
		if lane.Head != nil {
			ahead = "is behind job " + lane.Head.ID
		}
		return fmt.Sprintf("No worker serves lane %q, and job %s %s. Start one: %s", job.Lane, job.ID, ahead, WorkerCommandFor(job.Lane))
	}
	setup, site, err := a.SetupFor(ctx, o, job.Lane)
	if err != nil {
		return fmt.Sprintf("No worker serves lane %q, and %v", job.Lane, err)
	}
	cfg := worker.Config{Ledger: a.Ledger, Log: slog.New(slog.DiscardHandler), ConnectTimeout: o.ConnectTimeout(), TranscriptDir: a.TranscriptDir()}
	if _, err := worker.ServeJob(ctx, cfg, worker.Lane{Name: job.Lane, Setup: setup, Profile: site}, job.ID); err != nil {
		return fmt.Sprintf("Trying again: %v", err)
	}
	return ""
}

// LaneReader reads a lane's page as its worker would, with what the ledger knows if there is one.
func (a *App) LaneReader(profile *site.Profile, lane string) worker.Reader {
	return worker.Reader{Site: profile, Ledger: a.Ledger, Lane: lane}
}

// WorkerCommandFor is the command that would serve a lane or a pool.
func WorkerCommandFor(lane string) string {
	if pool, is := strings.CutPrefix(lane, ledger.PoolLane("")); is {
		return "cbq worker --pool " + pool
	}
	if lane == tasks.DefaultLane {
		return "cbq worker"
	}
	return "cbq worker --lane " + lane + "=CDP_URL"
}

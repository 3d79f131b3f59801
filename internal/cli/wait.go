package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cbq/enqueue"
	"cbq/tasks"
)

type waitOptions struct {
	timeout, grace time.Duration
}

func (o *waitOptions) register(flags *pflag.FlagSet) {
	flags.DurationVar(&o.timeout, "wait-timeout", 0, "stop waiting after this long, with exit code 5; the job goes on")
	registerHoldGrace(flags, &o.grace)
}

func registerHoldGrace(flags *pflag.FlagSet, grace *time.Duration) {
	flags.DurationVar(grace, "hold-grace", enqueue.DefaultHoldGrace, "how long a failure, or a hold that may need a person, must stand to end a wait")
	setting(flags, "hold-grace", "CBQ_HOLD_GRACE")
}

func (a *app) waitOptions(o *waitOptions) enqueue.WaitOptions {
	opts := enqueue.WaitOptions{
		HoldGrace: o.grace,
		OnChange: func(job tasks.Job) {
			if job.Status.Holds() && job.FinishedAt == nil && (job.Status == tasks.StatusWaiting || time.Since(*job.HeldAt) < o.grace) {
				a.notef("job %s %s (%s): %s %s", job.ID, job.Status, job.Code, job.Message, mustAct(job))
			}
		},
		OnOutage: func(err error) { a.notef("Redis is away; still waiting: %v", err) },
	}
	if o.timeout != 0 {
		opts.Deadline = time.Now().Add(o.timeout)
	}
	return opts
}

func (a *app) waitCommand() *cobra.Command {
	var o waitOptions
	cmd := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for jobs and print their answers in order",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if err := a.requireJobs(cmd.Context(), ids); err != nil {
				return err
			}
			return a.waitAndPrint(cmd.Context(), &o, ids...)
		},
	}
	o.register(cmd.Flags())
	a.artifacts.register(cmd.Flags())
	return cmd
}

// requireJobs refuses a list with an unknown id before anything is done about the others.
func (a *app) requireJobs(ctx context.Context, ids []string) error {
	err := a.connectExisting(ctx)
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = a.ledger.Peek(ctx, ids[i])
	}
	return err
}

func (a *app) waitAndPrint(ctx context.Context, o *waitOptions, ids ...string) error {
	opts := a.waitOptions(o)
	var codes []int
	for _, id := range ids {
		job, err := a.client.Wait(ctx, id, opts)
		err = a.printOutcome(ctx, job, err)
		if _, notDone := errors.AsType[*enqueue.NotDoneError](err); err != nil && !notDone {
			return err
		}
		a.report(err)
		codes = append(codes, codeOf(err))
	}
	return gravest(codes...)
}

// printOutcome prints what a wait gave, and passes its error on. Only a whole answer reaches stdout as text.
func (a *app) printOutcome(ctx context.Context, job tasks.Job, err error) error {
	_, notDone := errors.AsType[*enqueue.NotDoneError](err)
	if err == nil {
		a.noteModel(job)
	}
	switch {
	case err != nil && !notDone:
		a.noteInterruption(ctx, job)
		return err
	case err == nil && job.Kind == tasks.KindPrompt:
		return a.printDone(ctx, job)
	case a.json:
		return errors.Join(err, a.writeJSON(job))
	case notDone:
		return err
	case job.Incident != nil:
		return a.writeText(recoveryOutcome(job))
	}
	return a.writeText(string(job.Result))
}

func (a *app) noteInterruption(ctx context.Context, job tasks.Job) {
	if ctx.Err() != nil && job.ID != "" {
		a.notef("The job goes on: cbq wait %s  (or: cbq cancel %[1]s)", job.ID)
	}
}

func (a *app) resultCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "result ID",
		Short: "Print a job's answer, without waiting",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.connectExisting(cmd.Context()); err != nil {
				return err
			}
			job, err := a.client.Wait(cmd.Context(), args[0], enqueue.WaitOptions{Deadline: time.Now()})
			return a.printOutcome(cmd.Context(), job, err)
		},
	}
	a.artifacts.register(cmd.Flags())
	return cmd
}

package service

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/daemon"
	"cbq/internal/privateredis"
	"cbq/internal/redisconn"
	"cbq/tasks"
	"cbq/worker"
)

type workerOptions struct {
	browser app.BrowserOptions
	listen  listenOptions
	notify  notifyOptions
	lanes   []string
	policy  policyOptions
	config  worker.Config
	verbose bool
	sleep   bool
	serving func(ctx context.Context, listenerURL string) // if set, runs beside the worker once only the lanes are left to take
}

func (o *workerOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	o.browser.Register(flags)
	o.listen.register(flags)
	o.notify.register(flags)
	flags.StringArrayVar(&o.lanes, "lane", nil, "serve a lane, as `NAME=CDP` or as NAME with --cdp; repeat it for several (default: the settings file's [lanes.NAME], or \"default\")")
	flags.BoolVar(&o.config.Drain, "drain", false, "exit once the lanes are empty or need a person")
	flags.BoolVar(&o.config.SkipFailed, "skip-failed", false, "skip failed jobs, but hold the lane at the third in a row with one code")
	flags.DurationVar(&o.config.LeaseTTL, "lease-ttl", worker.DefaultLeaseTTL, "how long this worker may be frozen or cut off before another takes over")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "log each retry too")
	flags.BoolVar(&o.config.AutoRecover, "auto-recover", false, "climb the recovery ladder for every turn that the model fails")
	flags.BoolVar(&o.config.AllowDowngrade, "allow-downgrade", false, "take answers from a lesser model than the one asked for")
	flags.BoolVar(&o.sleep, "allow-sleep", false, "let the machine go to sleep while jobs are due")
	app.Setting(flags, "allow-sleep", "CBQ_ALLOW_SLEEP")
	o.policy.register(flags)
	app.Setting(flags, "auto-recover", "CBQ_AUTO_RECOVER")
	app.Setting(flags, "skip-failed", "CBQ_SKIP_FAILED")
	app.Setting(flags, "lease-ttl", "CBQ_LEASE_TTL")
	app.RegisterHoldGrace(flags, &o.config.HoldGrace)
}

func workerCommand(a *app.App) *cobra.Command {
	var o workerOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve lanes: send their prompts one at a time, and collect the answers",
		Long: `Serve lanes, each of which is one browser and its queue. A second worker on a lane stands by, and takes
over if the first dies. SIGTERM or Ctrl-C hands the lanes over and leaves an answer that is being written alone.
A table [lanes.NAME] in the settings file gives a lane its own cdp, site, web-url, pool, min-gap, budget and order.`,
		Example: `  cbq worker
  cbq worker --lane work=http://127.0.0.1:9222 --lane home=http://127.0.0.1:9223
  cbq worker --drain --skip-failed`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), a, &o) },
	}
	o.register(cmd)
	return cmd
}

func serve(ctx context.Context, a *app.App, o *workerOptions) (err error) {
	cfg := o.config
	cfg.TranscriptDir, cfg.StayAwake = a.TranscriptDir(), !o.sleep
	lanes, err := o.parseLanes(a)
	if err != nil {
		return err
	}
	if cfg.LeaseTTL < time.Second {
		return app.Usagef("--lease-ttl must be at least 1s")
	}
	if err := o.listen.check(); err != nil {
		return err
	}
	receivers, err := o.notify.receivers()
	if err != nil {
		return err
	}
	if err := a.Connect(ctx); err != nil {
		return err
	}
	if err := checkPools(ctx, a, lanes); err != nil {
		return err
	}
	cfg.Ledger, cfg.Log, cfg.ConnectTimeout = a.Ledger, logger(a, o.verbose), o.browser.ConnectTimeout()
	warnings, _ := redisconn.Settings(ctx, a.Ledger.Redis)
	for _, warning := range warnings {
		cfg.Log.Warn(warning)
	}
	start, err := a.Ledger.JournalEnd(ctx)
	if err != nil {
		return err
	}
	if a.RedisURL == "" {
		defer inBackground(ctx, func(ctx context.Context) { keepPrivateRedis(ctx, a, cfg.Log) })()
	}
	listener, stopListening, err := listen(ctx, a, &o.listen, cfg, lanes...)
	if err != nil {
		return err
	}
	defer stopListening()
	stopNotices, err := o.notify.start(ctx, cfg, receivers)
	if err != nil {
		return err
	}
	defer stopNotices()
	if o.serving != nil {
		defer inBackground(ctx, func(ctx context.Context) { o.serving(ctx, listener.URL) })()
	}
	worker.Run(ctx, cfg, lanes...)
	if !cfg.Drain {
		return nil
	}
	return reportDrain(context.WithoutCancel(ctx), a, lanes, start)
}

func logger(a *app.App, verbose bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if a.JSON {
		return slog.New(slog.NewJSONHandler(a.Err, options))
	}
	return slog.New(slog.NewTextHandler(a.Err, options))
}

// reportDrain gives the exit of a drain: by what is left on the lanes, and by what was skipped or
// cancelled since the journal's cursor start.
func reportDrain(ctx context.Context, a *app.App, lanes []worker.Lane, start string) error {
	var codes []int
	var names []string
	for _, spec := range lanes {
		names = append(names, spec.Name)
		left := slices.DeleteFunc(tasks.Statuses(), tasks.Status.Ended)
		for job, err := range a.Client.Jobs(ctx, enqueue.Filter{Lane: spec.Name, Statuses: left}) {
			if err != nil {
				return err
			}
			if codes = append(codes, app.CodeFor(job)); job.Status.Holds() {
				outcome.NoteHold(a, job)
			}
		}
	}
	ended := map[string]bool{}
	for event, err := range a.Client.Journal(ctx, start, false) {
		if err != nil {
			return err
		}
		if slices.Contains(names, event.Lane) {
			ended[event.JobID] = event.Status == tasks.StatusSkipped || event.Status == tasks.StatusCancelled
		}
	}
	for _, withoutAnswer := range ended {
		if withoutAnswer {
			codes = append(codes, app.ExitEnded)
		}
	}
	return app.Gravest(codes...)
}

// keepPrivateRedis starts the private Redis again if it dies under a worker. Nobody else would, overnight.
func keepPrivateRedis(ctx context.Context, a *app.App, log *slog.Logger) {
	_ = daemon.Poll(ctx, 2*time.Second, func() (bool, error) { // until ctx ends
		if _, err := privateredis.Existing(ctx, a.DataDir); err != nil && ctx.Err() == nil {
			log.Warn("the private Redis is not running", "cause", err)
		}
		return false, nil
	})
}

// inBackground does some work until stop is called, which waits for it to end.
func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	return func() {
		cancel()
		working.Wait()
	}
}

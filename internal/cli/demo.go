package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/launch"
	"cbq/internal/privateredis"
	"cbq/internal/standin"
	"cbq/tasks"
	"cbq/worker"
)

var demoRequests = []enqueue.Request{
	{Alias: "tides", Prompt: "Explain in a few lines why there are two tides a day."},
	{Alias: "bread", Prompt: "List the steps of a simple bread recipe."},
	{Conversation: "tides", Prompt: "Now say that in one sentence."},
}

func (a *app) demoCommand() *cobra.Command {
	var headless bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a few jobs through a real browser and a stand-in chat app",
		Long: `Start a Redis, a stand-in chat app, a browser and a worker in a temporary folder, and run a few jobs.
On a terminal they then stay up, for you to try commands against, until Ctrl-C. Your own queue is not touched.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), headless || !a.outTTY) },
	}
	cmd.Flags().BoolVar(&headless, "headless", false, "show no browser window")
	return cmd
}

func (a *app) demo(ctx context.Context, headless bool) (err error) {
	a.redisURL = ""
	if a.dataDir, err = os.MkdirTemp("", "cbq-demo-"); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, privateredis.Stop(context.WithoutCancel(ctx), a.dataDir), os.RemoveAll(a.dataDir))
	}()
	if err := a.connect(ctx); err != nil {
		return err
	}

	chat := standin.New(standin.Options{Layout: standin.September})
	chat.Script(func(send standin.Send) standin.Reply {
		return standin.Reply{Text: standin.DefaultAnswer(send.Prompt), Delay: 20 * time.Millisecond}
	})
	server := httptest.NewServer(chat)
	defer server.Close()
	defer chat.Close()

	options := launch.Options{ProfileDir: filepath.Join(a.dataDir, "browser"), URL: server.URL, Headless: headless, Offline: true}
	window, err := launch.Start(ctx, options)
	if errors.Is(err, launch.ErrNoDisplay) {
		options.Headless = true
		window, err = launch.Start(ctx, options)
	}
	if err != nil {
		return err
	}
	defer window.Close()

	o := browserOptions{cdp: window.Endpoint, webURL: server.URL}
	cfg := worker.Config{Ledger: a.ledger, Log: slog.New(slog.DiscardHandler)}
	if cfg.Site, err = o.site(); err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	var served sync.WaitGroup
	served.Go(func() { worker.Run(serving, cfg, worker.Lane{Name: tasks.DefaultLane, Setup: o.setup()}) })
	defer served.Wait()
	defer stop()

	a.notef("A stand-in chat app runs at %s, in a real browser. Its answers are canned.", server.URL)
	if err := a.runDemoJobs(ctx); err != nil {
		return err
	}
	a.notef("%d jobs are done, and the app's server received %d prompts.", len(demoRequests), len(chat.Sends()))
	if a.outTTY {
		a.notef("\nThe demo stays up until Ctrl-C. In another terminal, try:\n  export CBQ_DATA_DIR=%s\n  %s ask --conversation bread \"And without yeast?\"\n  %[2]s jobs", a.dataDir, os.Args[0])
		<-ctx.Done()
	}
	return nil
}

func (a *app) runDemoJobs(ctx context.Context) error {
	var queued []tasks.Job
	for _, request := range demoRequests {
		job, err := a.client.Enqueue(ctx, request)
		if err != nil {
			return err
		}
		queued = append(queued, job)
	}
	opts := a.waitOptions(&waitOptions{grace: enqueue.DefaultHoldGrace, timeout: 2 * time.Minute})
	for _, job := range queued {
		a.notef("\n[%s] %s", job.Alias, job.Prompt)
		done, err := a.client.Wait(ctx, job.ID, opts)
		if err := a.printOutcome(ctx, done, err); err != nil {
			return fmt.Errorf("demo: %w", err)
		}
	}
	return nil
}

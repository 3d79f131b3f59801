package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/internal/launch"
	"cbq/internal/privateredis"
	"cbq/internal/server"
	"cbq/internal/shellword"
	"cbq/internal/standin"
	"cbq/tasks"
	"cbq/worker"
)

// demoJobs are run to their end, each with its canned answer.
var demoJobs = []struct {
	enqueue.Request
	answer string
}{
	{enqueue.Request{Alias: "tides", Prompt: "Explain in a few lines why there are two tides a day."},
		"The Moon's pull **weakens with distance**, so it stretches the oceans into two bulges.\n\n" +
			"| Side of the Earth | The pull there | The water |\n|---|---|---|\n" +
			"| Near the Moon | Stronger than average | Is drawn ahead |\n| Far from it | Weaker than average | Is left behind |\n\n" +
			"A coast turns through both in `24 h 50 min`."},
	{enqueue.Request{Alias: "bread", Prompt: "List the steps of a simple bread recipe."},
		"1. Mix flour, water, salt and yeast.\n2. Knead, and let it double.\n3. Shape it, and let it rise again.\n4. Bake at 230 °C for 35 minutes.\n\n" +
			"*I am a stand-in, and this answer is canned.*"},
	{enqueue.Request{Conversation: "tides", Prompt: "Now say that in one sentence."},
		"The Moon raises a bulge on each side of the Earth, and every coast passes through both each day."},
}

// demoBacklog is left for the visitor. The page ignores the click for the first, so it holds the lane.
var demoBacklog = []enqueue.Request{
	{Conversation: "bread", Prompt: "How would that change without yeast?"},
	{Alias: "haiku", Prompt: "Write a haiku about waiting in a queue."},
	{Alias: "notice", Prompt: "Draft a notice that the harbour closes at low tide.", NeedsApproval: true},
}

// demoProfile spares the visitor most of the wait for a turn that will not appear.
const demoProfile = "[timing]\naccept = '2s'\n"

// demoField is a field of the schema that ends a prompt. As JSON it is a canned value that fits.
type demoField struct {
	Type string
	Enum []any
}

func (f demoField) MarshalJSON() ([]byte, error) {
	canned := map[string]any{"string": "a canned answer", "integer": 1, "number": 1.5, "boolean": true, "array": []any{}}
	return json.Marshal(append(f.Enum, canned[f.Type])[0])
}

func demoReply(send standin.Send) standin.Reply {
	if send.Tool != "" {
		return standin.DefaultReply(send)
	}
	for _, job := range demoJobs {
		if job.Prompt == send.Prompt {
			return standin.Reply{Text: job.answer, Delay: 20 * time.Millisecond}
		}
	}
	var form struct{ Properties map[string]demoField }
	if json.Unmarshal([]byte(send.Prompt[strings.LastIndex(send.Prompt, "\n")+1:]), &form) == nil && form.Properties != nil {
		filled, _ := json.Marshal(form.Properties) // each field has a value
		return standin.Reply{Text: "```json\n" + string(filled) + "\n```", Delay: 20 * time.Millisecond}
	}
	// Slow enough to be watched on the dashboard.
	return standin.Reply{Text: standin.DefaultAnswer(send.Prompt), Delay: 80 * time.Millisecond, ChunkSize: 6}
}

func demoCommand(a *app.App) *cobra.Command {
	var headless bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a few jobs through a real browser and a stand-in chat app",
		Long: `Start a Redis, a stand-in chat app, a browser and a worker in a temporary folder, run a few jobs, and leave
one held. On a terminal they then stay up, with the dashboard, until Ctrl-C. Your own queue is not touched.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), a, headless || !a.OutTTY) },
	}
	cmd.Flags().BoolVar(&headless, "headless", false, "show no browser window")
	return cmd
}

func runDemo(ctx context.Context, a *app.App, headless bool) (err error) {
	a.RedisURL = ""
	if a.DataDir, err = os.MkdirTemp("", "cbq-demo-"); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, privateredis.Stop(context.WithoutCancel(ctx), a.DataDir), os.RemoveAll(a.DataDir))
	}()
	if err := a.Connect(ctx); err != nil {
		return err
	}

	chat := standin.New(standin.Options{Layout: standin.September})
	chat.Script(demoReply)
	chatServer := httptest.NewServer(chat)
	defer chatServer.Close()
	defer chat.Close()

	options := launch.Options{ProfileDir: filepath.Join(a.DataDir, "browser"), URL: chatServer.URL, Headless: headless, Offline: true}
	window, err := launch.Start(ctx, options)
	if errors.Is(err, launch.ErrNoDisplay) {
		options.Headless = true
		window, err = launch.Start(ctx, options)
	}
	if err != nil {
		return err
	}
	defer window.Close()

	o := app.BrowserOptions{CDP: window.Endpoint, WebURL: chatServer.URL, Profile: filepath.Join(a.DataDir, "site.toml")}
	if err := os.WriteFile(o.Profile, []byte(demoProfile), 0o600); err != nil {
		return err
	}
	cfg := worker.Config{Ledger: a.Ledger, Log: slog.New(slog.DiscardHandler)}
	lane := worker.Lane{Name: tasks.DefaultLane, Setup: o.Setup()}
	if lane.Profile, err = o.Site(); err != nil {
		return err
	}
	listener, stopListening, err := listen(ctx, a, &listenOptions{address: "127.0.0.1:0"}, cfg, lane)
	if err != nil {
		return err
	}
	defer stopListening()
	defer inBackground(ctx, func(ctx context.Context) { worker.Run(ctx, cfg, lane) })()

	a.Notef("A stand-in chat app runs at %s, in a real browser. Its answers are canned.", chatServer.URL)
	if err := runDemoJobs(ctx, a); err != nil {
		return err
	}
	a.Notef("\n%d jobs are done, and the app's server received %d prompts.", len(demoJobs), len(chat.Sends()))
	held, err := stageDemoHold(ctx, a, chat)
	if err != nil {
		return err
	}
	if !a.OutTTY {
		a.Notef("\nOn a terminal the demo stays up, with a dashboard on which to clear that hold.")
		return nil
	}
	token, err := server.Token(a.DataDir)
	if err != nil {
		return err
	}
	link := listener.SignInURL(token)
	a.Notef("\nThe demo stays up until Ctrl-C. Its dashboard:\n  %s", link)
	a.Notef("\nTo use it from another terminal, and clear the hold, paste these there:\n  export CBQ_DATA_DIR=%s\n  %s resolve %s --not-sent",
		shellword.Quote(a.DataDir), shellword.Quote(os.Args[0]), held)
	if !options.Headless {
		openLink(a, link)
	}
	<-ctx.Done()
	return nil
}

// stageDemoHold makes a round uncertain, queues jobs behind it, and returns its job.
func stageDemoHold(ctx context.Context, a *app.App, chat *standin.App) (first string, err error) {
	a.Notef("\nNow the page ignores a click on Send. cbq cannot know that, so it does not click again.")
	chat.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = true })
	defer chat.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = false })
	for _, request := range demoBacklog {
		job, err := a.Client.Enqueue(ctx, request)
		if err != nil {
			return "", err
		}
		first = cmp.Or(first, job.ID)
	}
	job, err := a.Client.Wait(ctx, first, enqueue.WaitOptions{Deadline: time.Now().Add(2 * time.Minute)})
	if !job.Status.NeedsPerson() {
		return "", errors.Join(errors.New("demo: the job was not held"), err)
	}
	outcome.NoteHold(a, job)
	return first, nil
}

func runDemoJobs(ctx context.Context, a *app.App) error {
	var queued []tasks.Job
	for _, demo := range demoJobs {
		job, err := a.Client.Enqueue(ctx, demo.Request)
		if err != nil {
			return err
		}
		queued = append(queued, job)
	}
	opts := outcome.Waiting(a, &outcome.WaitOptions{Grace: enqueue.DefaultHoldGrace, Timeout: 2 * time.Minute})
	for _, job := range queued {
		a.Notef("\n[%s] %s", job.Alias, job.Prompt)
		done, err := a.Client.Wait(ctx, job.ID, opts)
		if err := outcome.Print(ctx, a, done, err); err != nil {
			return fmt.Errorf("demo: %w", err)
		}
	}
	return nil
}

package prompt

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
	"cbq/tasks"
)

func askCommand(a *app.App) *cobra.Command {
	var o promptOptions
	var stream, events bool
	cmd := &cobra.Command{
		Use:   "ask [PROMPT] [-]",
		Short: "Queue a prompt and show its answer as it comes",
		Long: `Queue a prompt and show its answer as it comes. If no worker serves the lane, ask sends its own
prompt when its turn has come, and no other. Ending ask does not end the job.

Text that is piped in is sent after the prompt. Where standard input is meant for something else, as in a
read loop, add < /dev/null.`,
		Example: `  git diff | cbq ask "Review this"`,
		Args:    promptArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if stream && (a.JSON || events) {
				return app.Usagef("--stream cannot be combined with --json or --events")
			}
			if !cmd.Flags().Changed("stream") {
				stream = a.OutTTY && !a.JSON
			}
			if _, err := o.browser.Site(); err != nil {
				return err
			}
			o.piped, o.serves = !a.Habits.Message, o.request.Lane
			if o.dryRun {
				return previewPrompt(a, cmd, &o, args)
			}
			job, err := submitPrompt(a, cmd, &o, args)
			if err != nil {
				return err
			}
			defer a.ServeIfUnserved(ctx, &o.browser, job)()
			if events {
				return printEvents(ctx, a, &o.wait, job)
			}
			_, err = showAnswer(ctx, a, &o.wait, job, stream)
			return err
		},
	}
	o.register(cmd)
	o.registerDryRun(cmd)
	a.Artifacts.Register(cmd.Flags())
	cmd.Flags().BoolVar(&stream, "stream", false, "show text as it comes, though it may be replaced (the default on a terminal)")
	cmd.Flags().BoolVar(&events, "events", false, "print a JSON line at each change of the job; the last has the answer")
	return cmd
}

// showAnswer waits for a job and prints its answer, whole or as it comes.
func showAnswer(ctx context.Context, a *app.App, o *outcome.WaitOptions, job tasks.Job, stream bool) (tasks.Job, error) {
	opts, shown := outcome.Waiting(a, o), &streamer{App: a}
	if stream && job.Schema == nil { // only what has been found to fit is data
		opts.OnText = shown.show
	}
	job, err := a.Client.Wait(ctx, job.ID, opts)
	if shown.text == "" {
		return job, outcome.Print(ctx, a, job, err)
	}
	if job.Status == tasks.StatusDone {
		shown.show(job.Answer)
		defer outcome.NoteModel(a, job)
	}
	if !strings.HasSuffix(shown.text, "\n") {
		shown.err = errors.Join(shown.err, a.Write("\n"))
	}
	outcome.NoteInterruption(ctx, a, job)
	_, undelivered := outcome.DeliverArtifacts(ctx, a, job)
	return job, errors.Join(err, shown.err, undelivered)
}

// jobEvent is a line of "ask --events". Its phase is the job's status, or "ready" once it is done.
type jobEvent struct {
	Time           time.Time               `json:"time"`
	Phase          string                  `json:"phase"`
	Ready          bool                    `json:"ready"`
	JobID          string                  `json:"job_id"`
	ConversationID string                  `json:"conversation_id,omitempty"`
	Code           tasks.Code              `json:"code,omitempty"`
	Message        string                  `json:"message,omitempty"`
	Answer         *string                 `json:"answer,omitempty"`
	Data           *json.RawMessage        `json:"data,omitempty"`
	Saved          *outcome.SavedArtifacts `json:"saved_artifacts,omitempty"`
}

func printEvents(ctx context.Context, a *app.App, o *outcome.WaitOptions, job tasks.Job) error {
	a.JSON = true
	var last jobEvent
	var unwritten error
	show := func(job tasks.Job, saved *outcome.SavedArtifacts) {
		event := jobEvent{Phase: string(job.Status), JobID: job.ID, ConversationID: job.ConversationID, Code: job.Code, Message: job.Message}
		if job.Status == tasks.StatusDone {
			event.Phase, event.Ready, event.Answer, event.Saved = "ready", true, &job.Answer, saved
		}
		if job.Data != nil {
			event.Data = &job.Data
		}
		if event != last {
			last, event.Time = event, time.Now()
			unwritten = errors.Join(unwritten, a.WriteJSON(event))
		}
	}
	opts := outcome.Waiting(a, o)
	opts.OnChange = func(job tasks.Job) {
		if job.Status != tasks.StatusDone {
			show(job, nil)
		}
	}
	opts.OnChange(job)
	job, err := a.Client.Wait(ctx, job.ID, opts)
	outcome.NoteInterruption(ctx, a, job)
	if err != nil {
		return errors.Join(err, unwritten)
	}
	saved, err := outcome.DeliverArtifacts(ctx, a, job)
	show(job, saved)
	return errors.Join(err, unwritten)
}

// streamer shows a text that grows, and now and then starts over.
type streamer struct {
	*app.App
	text string
	err  error
}

func (s *streamer) show(text string) {
	rest, grew := strings.CutPrefix(text, s.text)
	if !grew {
		s.err = errors.Join(s.err, s.Write("\n"))
		s.Notef("[the app replaced its answer]")
	}
	s.text, s.err = text, errors.Join(s.err, s.Write(rest))
}

package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/tasks"
)

func (a *app) askCommand() *cobra.Command {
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
			if stream && (a.json || events) {
				return usagef("--stream cannot be combined with --json or --events")
			}
			if !cmd.Flags().Changed("stream") {
				stream = a.outTTY && !a.json
			}
			if _, err := o.browser.site(); err != nil {
				return err
			}
			o.piped = !a.original.message
			job, err := a.submitPrompt(cmd, &o, args)
			if err != nil {
				return err
			}
			defer a.serveIfUnserved(ctx, &o.browser, job)()
			if events {
				return a.printEvents(ctx, &o.wait, job)
			}
			_, err = a.showAnswer(ctx, &o.wait, job, stream)
			return err
		},
	}
	o.register(cmd)
	a.artifacts.register(cmd.Flags())
	cmd.Flags().BoolVar(&stream, "stream", false, "show text as it comes, though it may be replaced (the default on a terminal)")
	cmd.Flags().BoolVar(&events, "events", false, "print a JSON line at each change of the job; the last has the answer")
	return cmd
}

// showAnswer waits for a job and prints its answer, whole or as it comes.
func (a *app) showAnswer(ctx context.Context, o *waitOptions, job tasks.Job, stream bool) (tasks.Job, error) {
	opts, shown := a.waitOptions(o), &streamer{app: a}
	if stream {
		opts.OnText = shown.show
	}
	job, err := a.client.Wait(ctx, job.ID, opts)
	if shown.text == "" {
		return job, a.printOutcome(ctx, job, err)
	}
	if job.Status == tasks.StatusDone {
		shown.show(job.Answer)
		defer a.noteModel(job)
	}
	if !strings.HasSuffix(shown.text, "\n") {
		shown.err = errors.Join(shown.err, a.write("\n"))
	}
	a.noteInterruption(ctx, job)
	_, undelivered := a.deliverArtifacts(ctx, job)
	return job, errors.Join(err, shown.err, undelivered)
}

// jobEvent is a line of "ask --events". Its phase is the job's status, or "ready" once it is done.
type jobEvent struct {
	Time           time.Time       `json:"time"`
	Phase          string          `json:"phase"`
	Ready          bool            `json:"ready"`
	JobID          string          `json:"job_id"`
	ConversationID string          `json:"conversation_id,omitempty"`
	Code           tasks.Code      `json:"code,omitempty"`
	Message        string          `json:"message,omitempty"`
	Answer         *string         `json:"answer,omitempty"`
	Saved          *savedArtifacts `json:"saved_artifacts,omitempty"`
}

func (a *app) printEvents(ctx context.Context, o *waitOptions, job tasks.Job) error {
	a.json = true
	var last jobEvent
	var unwritten error
	show := func(job tasks.Job, saved *savedArtifacts) {
		event := jobEvent{Phase: string(job.Status), JobID: job.ID, ConversationID: job.ConversationID, Code: job.Code, Message: job.Message}
		if job.Status == tasks.StatusDone {
			event.Phase, event.Ready, event.Answer, event.Saved = "ready", true, &job.Answer, saved
		}
		if event != last {
			last, event.Time = event, time.Now()
			unwritten = errors.Join(unwritten, a.writeJSON(event))
		}
	}
	opts := a.waitOptions(o)
	opts.OnChange = func(job tasks.Job) {
		if job.Status != tasks.StatusDone {
			show(job, nil)
		}
	}
	opts.OnChange(job)
	job, err := a.client.Wait(ctx, job.ID, opts)
	a.noteInterruption(ctx, job)
	if err != nil {
		return errors.Join(err, unwritten)
	}
	saved, err := a.deliverArtifacts(ctx, job)
	show(job, saved)
	return errors.Join(err, unwritten)
}

// streamer shows a text that grows, and now and then starts over.
type streamer struct {
	*app
	text string
	err  error
}

func (s *streamer) show(text string) {
	rest, grew := strings.CutPrefix(text, s.text)
	if !grew {
		s.err = errors.Join(s.err, s.write("\n"))
		s.notef("[the app replaced its answer]")
	}
	s.text, s.err = text, errors.Join(s.err, s.write(rest))
}

package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"cbq/tasks"
)

func (a *app) askCommand() *cobra.Command {
	var o promptOptions
	var stream bool
	cmd := &cobra.Command{
		Use:   "ask [PROMPT | -]",
		Short: "Queue a prompt and show its answer as it comes",
		Long: `Queue a prompt and show its answer as it comes. If no worker serves the lane, ask sends its own
prompt when its turn has come, and no other. Ending ask does not end the job.`,
		Args: onePrompt,
		RunE: func(cmd *cobra.Command, args []string) error {
			if stream && a.json {
				return usagef("--stream cannot be combined with --json")
			}
			if !cmd.Flags().Changed("stream") {
				stream = a.outTTY && !a.json
			}
			if _, err := o.browser.site(); err != nil {
				return err
			}
			job, err := a.submitPrompt(cmd, &o, args)
			if err != nil {
				return err
			}
			defer a.serveIfUnserved(cmd.Context(), &o.browser, job)()

			opts, shown := a.waitOptions(&o.wait), &streamer{app: a}
			if stream {
				opts.OnText = shown.show
			}
			job, err = a.client.Wait(cmd.Context(), job.ID, opts)
			if shown.text == "" {
				return a.printOutcome(cmd.Context(), job, err)
			}
			if job.Status == tasks.StatusDone {
				shown.show(job.Answer)
				defer a.noteModel(job)
			}
			if !strings.HasSuffix(shown.text, "\n") {
				shown.err = errors.Join(shown.err, a.write("\n"))
			}
			a.noteInterruption(cmd.Context(), job)
			_, undelivered := a.deliverArtifacts(cmd.Context(), job)
			return errors.Join(err, shown.err, undelivered)
		},
	}
	o.register(cmd)
	a.artifacts.register(cmd.Flags())
	cmd.Flags().BoolVar(&stream, "stream", false, "show text as it comes, though it may be replaced (the default on a terminal)")
	return cmd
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

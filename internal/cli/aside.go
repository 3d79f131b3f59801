package cli

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

func (a *app) parkCommand() *cobra.Command {
	return a.verbCommand("park", "Set unsent jobs aside, so that other conversations go past them", (*enqueue.Client).Park)
}

func (a *app) unparkCommand() *cobra.Command {
	return a.verbCommand("unpark", "Put parked jobs back in their place", (*enqueue.Client).Unpark)
}

func (a *app) approveCommand() *cobra.Command {
	var seen string
	cmd := a.verbCommand("approve", "Release jobs that were enqueued with --needs-approval", func(c *enqueue.Client, ctx context.Context, id string) error {
		if seen != "" {
			return c.ApproveText(ctx, id, seen)
		}
		return c.Approve(ctx, id)
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("prompt-sha256") && seen == "" {
			return usagef("--prompt-sha256 is empty")
		}
		return nil
	}
	cmd.Flags().StringVar(&seen, "prompt-sha256", "", "only if the prompt is still the text with this `hash`, as cbq job --json gives it")
	return cmd
}

func (a *app) amendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "amend ID [PROMPT | -]",
		Short: "Replace the prompt of a job that has not been sent, keeping the old text",
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, id := cmd.Context(), args[0]
			if err := a.requireJobs(ctx, args[:1]); err != nil {
				return err
			}
			prompt, err := a.readPrompt(args[1:])
			if err != nil {
				return err
			}
			if err := a.client.Amend(ctx, id, prompt); err != nil {
				return err
			}
			return a.printStatus(ctx, id)
		},
	}
}

func (a *app) pauseCommand() *cobra.Command {
	return a.laneCommand("pause", "Stop lanes from starting jobs; an answer under way is still collected", (*enqueue.Client).Pause)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.laneCommand("resume", "Let paused lanes start jobs again", (*enqueue.Client).Resume)
}

// laneCommand applies one of the client's verbs to a lane, or to every lane.
func (a *app) laneCommand(name, short string, verb func(*enqueue.Client, context.Context, string) error) *cobra.Command {
	var only string
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, lanes := cmd.Context(), []string{only}
			if err := a.connectExisting(ctx); err != nil {
				return err
			}
			if !cmd.Flags().Changed("lane") {
				if lanes, err = a.ledger.Lanes(ctx); err != nil {
					return err
				}
			}
			if len(lanes) == 0 {
				lanes = []string{tasks.DefaultLane}
			}
			for _, lane := range lanes {
				if err := verb(a.client, ctx, lane); err != nil {
					return err
				}
				if err := a.printPause(ctx, lane); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&only, "lane", "", "only this `lane`")
	return cmd
}

func (a *app) printPause(ctx context.Context, name string) error {
	lane, err := a.client.Lane(ctx, name)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(lane)
	case lane.Paused:
		return a.printf("%s paused\n", name)
	case lane.Head != nil && lane.Head.Status.Holds():
		a.noteHold(*lane.Head)
	}
	return a.printf("%s resumed\n", name)
}

// noteSetBack says why a job that was just enqueued will not start though a worker is free.
func (a *app) noteSetBack(ctx context.Context, job tasks.Job) {
	if job.Status == tasks.StatusAwaitingApproval {
		a.notef("Job %s is not sent until somebody runs: cbq approve %[1]s", job.ID)
	}
	if lane, err := a.ledger.Lane(ctx, job.Lane); err == nil && lane.Paused {
		a.notef("warning: lane %q is paused, so job %s waits for: cbq resume --lane %[1]s", job.Lane, job.ID)
	}
}

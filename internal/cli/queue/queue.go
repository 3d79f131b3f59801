// Package queue has the commands that look at the queue and steer it.
package queue

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/cli/outcome"
)

// Listings are the commands that look at the queue.
func Listings(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		jobsCommand(a), jobCommand(a), batchesCommand(a), searchCommand(a), conversationsCommand(a), journalCommand(a),
	}
}

// Controls are the commands that steer the queue.
func Controls(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		approveCommand(a), amendCommand(a),
		VerbCommand(a, "park", "Set unsent jobs aside, so that other conversations go past them", (*enqueue.Client).Park),
		VerbCommand(a, "unpark", "Put parked jobs back in their place", (*enqueue.Client).Unpark),
		laneCommand(a, "pause", "Stop lanes from starting jobs; an answer under way is still collected", (*enqueue.Client).Pause),
		laneCommand(a, "resume", "Let paused lanes start jobs again", (*enqueue.Client).Resume),
	}
}

// VerbCommand applies one of the client's verbs to each job that it is given.
func VerbCommand(a *app.App, name, short string, verb func(*enqueue.Client, context.Context, string) error) *cobra.Command {
	return app.Command(name+" ID...", short, cobra.MinimumNArgs(1), func(cmd *cobra.Command, ids []string) error {
		ctx := cmd.Context()
		if err := a.RequireJobs(ctx, ids); err != nil {
			return err
		}
		return a.EachJob(ctx, ids, func(id string) error {
			if err := verb(a.Client, ctx, id); err != nil {
				return err
			}
			return outcome.PrintStatus(ctx, a, id)
		})
	})
}

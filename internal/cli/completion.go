package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

const (
	// completionReach is how many of the newest jobs or conversations a completion looks through.
	completionReach = 500
	// completionLimit keeps a Redis that is away from freezing the shell.
	completionLimit = time.Second
)

// candidates lists what could be typed for a command, each perhaps with a description after a tab.
type candidates func(context.Context, *app.App, *cobra.Command) ([]string, error)

// addCompletion gives the tree of commands its completions, by the names of their flags and arguments.
func addCompletion(a *app.App, root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	var statuses []string
	for _, status := range tasks.Statuses() {
		statuses = append(statuses, string(status))
	}
	byFlag := map[string]cobra.CompletionFunc{
		"lane": completion(a, laneNames), "conversation": completion(a, aliases), "job": completion(a, jobIDs),
		"status": cobra.FixedCompletions(statuses, cobra.ShellCompDirectiveNoFileComp),
	}
	for rest := []*cobra.Command{root}; len(rest) > 0; rest = append(rest[1:], rest[0].Commands()...) {
		cmd := rest[0]
		for name, complete := range byFlag {
			if cmd.Flags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete) // a command's own comes first
			}
		}
		switch _, args, _ := strings.Cut(cmd.Use, " "); {
		case cmd.Name() == "completion":
			cmd.RunE = app.Parent("", "").RunE // so that an unknown shell is refused
		case strings.HasPrefix(args, "ID"):
			cmd.ValidArgsFunction = completion(a, jobIDs)
		case strings.HasPrefix(strings.TrimPrefix(args, "["), "CONVERSATION"):
			cmd.ValidArgsFunction = completion(a, aliases)
		}
	}
}

// completion offers nothing when it cannot read the ledger.
func completion(a *app.App, list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionLimit)
		defer cancel()
		var found []string
		if a.ApplySettings(cmd) == nil && a.ConnectExisting(ctx) == nil {
			found, _ = list(ctx, a, cmd)
		}
		return slices.DeleteFunc(found, func(candidate string) bool {
			word, _, _ := strings.Cut(candidate, "\t")
			return !strings.HasPrefix(word, typed) || slices.Contains(given, word)
		}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func laneNames(ctx context.Context, a *app.App, _ *cobra.Command) ([]string, error) {
	return a.View.Lanes(ctx)
}

func aliases(ctx context.Context, a *app.App, _ *cobra.Command) ([]string, error) {
	return a.View.NewestAliases(ctx, completionReach)
}

// jobIDs lists the newest jobs; for a verb, those that it may act on.
func jobIDs(ctx context.Context, a *app.App, cmd *cobra.Command) (ids []string, err error) {
	allowed := slices.DeleteFunc(tasks.Statuses(), func(s tasks.Status) bool { return !tasks.Verb(cmd.Name()).Allows(s) })
	for job, err := range a.Client.Jobs(ctx, enqueue.Filter{Statuses: allowed, NewestFirst: true}) {
		if err != nil || len(ids) == completionReach {
			return ids, err
		}
		ids = append(ids, strings.TrimSpace(job.ID+"\t"+string(job.Status)+" "+string(job.Code)))
	}
	return ids, nil
}

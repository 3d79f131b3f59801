package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/ledger"
	"cbq/tasks"
)

const (
	// completionReach is how many of the newest jobs or conversations a completion looks through.
	completionReach = 500
	// completionLimit keeps a Redis that is away from freezing the shell.
	completionLimit = time.Second
)

// candidates lists what could be typed for a command, each perhaps with a description after a tab.
type candidates func(context.Context, *cobra.Command) ([]string, error)

// addCompletion gives the tree of commands its completions, by the names of their flags and arguments.
func (a *app) addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	var statuses []string
	for _, status := range tasks.Statuses() {
		statuses = append(statuses, string(status))
	}
	byFlag := map[string]cobra.CompletionFunc{
		"lane": a.complete(a.laneNames), "conversation": a.complete(a.aliases), "job": a.complete(a.jobIDs),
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
			cmd.RunE = parent("", "").RunE // so that an unknown shell is refused
		case strings.HasPrefix(args, "ID"):
			cmd.ValidArgsFunction = a.complete(a.jobIDs)
		case strings.HasPrefix(strings.TrimPrefix(args, "["), "CONVERSATION"):
			cmd.ValidArgsFunction = a.complete(a.aliases)
		}
	}
}

// complete offers nothing when it cannot read the ledger.
func (a *app) complete(list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionLimit)
		defer cancel()
		var found []string
		if a.applySettings(cmd) == nil && a.connectExisting(ctx) == nil {
			found, _ = list(ctx, cmd)
		}
		return slices.DeleteFunc(found, func(candidate string) bool {
			word, _, _ := strings.Cut(candidate, "\t")
			return !strings.HasPrefix(word, typed) || slices.Contains(given, word)
		}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (a *app) laneNames(ctx context.Context, _ *cobra.Command) ([]string, error) {
	return a.ledger.Lanes(ctx)
}

func (a *app) aliases(ctx context.Context, _ *cobra.Command) ([]string, error) {
	return a.ledger.NewestAliases(ctx, completionReach)
}

// jobIDs lists the newest jobs; for a verb, those that it may act on.
func (a *app) jobIDs(ctx context.Context, cmd *cobra.Command) (ids []string, err error) {
	allowed := slices.DeleteFunc(tasks.Statuses(), func(s tasks.Status) bool { return !tasks.Verb(cmd.Name()).Allows(s) })
	for job, err := range a.ledger.Jobs(ctx, ledger.Filter{Statuses: allowed, Newest: true}) {
		if err != nil || len(ids) == completionReach {
			return ids, err
		}
		ids = append(ids, strings.TrimSpace(job.ID+"\t"+string(job.Status)+" "+string(job.Code)))
	}
	return ids, nil
}

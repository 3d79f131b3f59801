package cli

import (
	"context"

	"github.com/spf13/cobra"

	"cbq/tasks"
)

// withAgain lets retry take jobs that are done.
func (a *app) withAgain(cmd *cobra.Command) {
	var again bool
	cmd.Flags().BoolVar(&again, "again", false, "ask jobs that are done anew, each as a new job; both answers are kept")
	retry := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if !again {
			err := retry(cmd, ids)
			for i := 0; i < len(ids) && err != nil && a.ledger != nil; i++ {
				if job, _ := a.ledger.Peek(cmd.Context(), ids[i]); job != nil && job.Status == tasks.StatusDone && job.Kind == tasks.KindPrompt {
					a.notef("To ask it anew and keep both answers: cbq retry --again %s", job.ID)
				}
			}
			return err
		}
		if err := a.requireJobs(cmd.Context(), ids); err != nil {
			return err
		}
		var codes []int
		for _, id := range ids {
			err := a.askAgain(cmd.Context(), id)
			if cmd.Context().Err() != nil {
				return err
			}
			a.report(err)
			codes = append(codes, codeOf(err))
		}
		return gravest(codes...)
	}
}

func (a *app) askAgain(ctx context.Context, id string) error {
	job, err := a.client.AskAgain(ctx, id)
	if err != nil {
		return err
	}
	where := "in a new conversation"
	if was, err := a.ledger.Peek(ctx, id); err == nil && was.ConversationID == job.ConversationID {
		where = "at the end of its conversation, after any later turns"
	}
	a.notef("Job %s keeps its answer, and job %s asks it anew %s.", id, job.ID, where)
	a.warnIfUnserved(ctx, job)
	return a.printStatus(ctx, job.ID)
}

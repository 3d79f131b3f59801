package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cbq/internal/ledger"
	"cbq/internal/shellword"
	"cbq/tasks"
)

func (a *app) batchesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "batches [NAME...]",
		Short: "Show each batch's progress, its failures and the time that it still needs",
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx := cmd.Context()
			if len(names) == 0 {
				return a.list(ctx, func() error { return a.printAllBatches(ctx) })
			}
			for _, name := range names {
				name, err := a.findBatch(ctx, name)
				if err != nil {
					return err
				}
				p, err := a.ledger.BatchProgress(ctx, name)
				if err == nil {
					err = a.printBatch(p)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func (a *app) printAllBatches(ctx context.Context) error {
	all, err := a.ledger.Batches(ctx)
	if err == nil && len(all) == 0 {
		a.notef("There is no batch. To make one: cbq enqueue --file FILE")
	}
	for i := 0; i < len(all) && err == nil; i++ {
		err = a.printBatch(all[i])
	}
	return err
}

func (a *app) printBatch(p *ledger.BatchProgress) error {
	if a.json {
		return a.writeJSON(p)
	}
	lines := []string{p.Name + ": " + batchSummary(p)}
	if p.File != "" {
		lines = append(lines, "file: "+p.File)
	}
	for _, f := range p.Failures {
		lines = append(lines, fmt.Sprintf("job %s, %s: %s", f.JobID, f.Code, strings.Join(strings.Fields(f.Message), " ")), "  next: "+f.Next)
	}
	if more := p.Counts[tasks.StatusFailed] + p.Counts[tasks.StatusNeedsRecovery] - int64(len(p.Failures)); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more: cbq results --batch %s", more, shellword.Quote(p.Name)))
	}
	return a.printf("%s\n", strings.Join(lines, "\n  "))
}

// batchSummary is how a batch stands, in one line without its name.
func batchSummary(p *ledger.BatchProgress) string {
	switch {
	case p.Incomplete:
		return p.String() + "; not all rows are queued: unless its cbq enqueue still runs, run that again"
	case p.Finished:
		return p.String() + "; finished"
	case p.SecondsLeft != nil:
		return p.String() + "; about " + shortSpan(time.Duration(*p.SecondsLeft)*time.Second) + " left"
	}
	return p.String()
}

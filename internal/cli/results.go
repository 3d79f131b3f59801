package cli

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/batch"
	"cbq/tasks"
)

// batchView is a batch, or with a limit its first rows.
type batchView struct {
	name  string
	limit int
}

// atMost ends a list after limit items, unless that is 0.
func atMost[T any](limit int, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		n := 0
		for item, err := range items {
			if n++; !yield(item, err) || n == limit {
				return
			}
		}
	}
}

func (a *app) resultsCommand() *cobra.Command {
	var name, format string
	var wait bool
	var o waitOptions
	cmd := &cobra.Command{
		Use:   "results --batch NAME",
		Short: "Print a batch's rows, in the order of its input, with their answers so far",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if format = strings.ToLower(format); format == "json" {
				format = "jsonl"
			}
			if !slices.Contains(batch.Formats, format) || a.json && strings.HasSuffix(format, "sv") {
				return usagef("--format takes one of %q, and --json means the first", batch.Formats)
			}
			if name, err = a.findBatch(ctx, name); err != nil {
				return err
			}
			if wait {
				return a.finishBatch(ctx, &o, batchView{name: name}, format)
			}
			p, err := a.surveyBatch(ctx, batchView{name: name})
			if err != nil {
				return err
			}
			if p.Counts[tasks.StatusDone] < p.Rows {
				a.notef("%s", p)
			}
			if err := a.writeResults(ctx, batchView{name: name}, format); err != nil {
				return err
			}
			return gravest(a.lacking(p))
		},
	}
	cmd.Flags().StringVar(&name, "batch", "", "the batch's `name`, or its file's")
	cmd.Flags().StringVar(&format, "format", "jsonl", strings.Join(batch.Formats, ", "))
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "first wait for the batch to end")
	o.register(cmd.Flags())
	_ = cmd.MarkFlagRequired("batch") // it exists
	return cmd
}

func (a *app) writeResults(ctx context.Context, view batchView, format string) error {
	results := atMost(view.limit, a.client.Results(ctx, view.name))
	if a.outTTY { // a character must not be cut in two on its way to being made harmless
		var whole strings.Builder
		err := batch.Write(&whole, format, results)
		return errors.Join(err, a.write(whole.String()))
	}
	return batch.Write(a.out, format, results)
}

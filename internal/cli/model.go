package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

func (a *app) pageModelsCommand() *cobra.Command {
	var o taskOptions
	cmd := &cobra.Command{
		Use:   "models",
		Short: "Open the model picker, and list its models and efforts",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.printModels(cmd.Context(), &o) },
	}
	o.register(cmd.Flags())
	return cmd
}

func (a *app) readModels(ctx context.Context, o *taskOptions) (offer tasks.Offer, err error) {
	_, err = a.runTask(ctx, o, enqueue.Task{Kind: tasks.KindPage, Action: "models"}, &offer)
	return offer, err
}

func (a *app) printModels(ctx context.Context, o *taskOptions) error {
	offer, err := a.readModels(ctx, o)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(offer)
	}
	return a.printf("%s", describeOffer(offer))
}

func describeOffer(offer tasks.Offer) string {
	var text strings.Builder
	list := func(title, selected string, options []tasks.Option) {
		text.WriteString(title + "\n")
		for _, option := range options {
			fmt.Fprintf(&text, "%s %s%s\n", map[bool]string{true: "*", false: " "}[option.Label == selected], option.Label, map[bool]string{true: " (disabled)"}[option.Disabled])
		}
	}
	list("Models", offer.Model, offer.Models)
	list("Efforts", offer.Effort, offer.Efforts)
	return text.String()
}

func (a *app) pageModelCommand() *cobra.Command {
	var o taskOptions
	var strict bool
	cmd := &cobra.Command{
		Use:     "model NAME",
		Short:   "Select a model, an effort or both in the picker, and send nothing",
		Example: `  cbq page model "5.5 Thinking High"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.selectModel(cmd.Context(), &o, strings.Join(args, " "), strict)
		},
	}
	o.register(cmd.Flags())
	cmd.Flags().BoolVar(&strict, "strict-model", false, "refuse to fall back to the nearest effort")
	return cmd
}

func (a *app) selectModel(ctx context.Context, o *taskOptions, name string, strict bool) error {
	if strings.TrimSpace(name) == "" {
		return usagef("the model is empty")
	}
	var choice tasks.Choice
	_, err := a.runTask(ctx, o, enqueue.Task{Kind: tasks.KindPage, Action: tasks.SelectModel.Name, Args: map[string]any{"model": name, "strict": strict}}, &choice)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(choice)
	case choice.FellBack:
		a.notef("%q is not on offer; this is the nearest effort.", name)
	}
	return a.printf("%s %s\n", choice.Model, choice.Effort)
}

// noteModel says when a done job's model was not just the one asked for.
func (a *app) noteModel(job tasks.Job) {
	if job.EffortFallback {
		a.notef("note: %q is not on offer, so job %s used %s.", job.ModelRequested, job.ID, job.ModelSelected)
	}
	if job.ModelMismatch {
		a.notef("note: job %s selected %s, but %s answered.", job.ID, job.ModelSelected, job.ModelObserved)
	}
}

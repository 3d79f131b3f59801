package page

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/tasks"
)

func modelsCommand(a *app.App) *cobra.Command {
	var o app.TaskOptions
	return o.Command("models", "Open the model picker, and list its models and efforts", func(cmd *cobra.Command) error { return PrintModels(cmd.Context(), a, &o) })
}

// PrintModels is "page models".
func PrintModels(ctx context.Context, a *app.App, o *app.TaskOptions) error {
	offer, _, err := app.RunTask(ctx, a, o, tasks.ListModels, struct{}{})
	if err != nil {
		return err
	}
	return a.Show(offer, "%s", describeOffer(offer))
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

func modelCommand(a *app.App) *cobra.Command {
	var o app.TaskOptions
	var strict bool
	cmd := &cobra.Command{
		Use:     "model NAME",
		Short:   "Select a model, an effort or both in the picker, and send nothing",
		Example: `  cbq page model "5.5 Thinking High"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return SelectModel(cmd.Context(), a, &o, strings.Join(args, " "), strict)
		},
	}
	o.Register(cmd.Flags())
	cmd.Flags().BoolVar(&strict, "strict-model", false, "refuse to fall back to the nearest effort")
	return cmd
}

// SelectModel is "page model".
func SelectModel(ctx context.Context, a *app.App, o *app.TaskOptions, name string, strict bool) error {
	if strings.TrimSpace(name) == "" {
		return app.Usagef("the model is empty")
	}
	choice, _, err := app.RunTask(ctx, a, o, tasks.SelectModel, tasks.ModelArgs{Model: name, Strict: strict})
	switch {
	case err != nil:
		return err
	case a.JSON:
		return a.WriteJSON(choice)
	case choice.FellBack:
		a.Notef("%q is not on offer; this is the nearest effort.", name)
	}
	return a.Printf("%s %s\n", choice.Model, choice.Effort)
}

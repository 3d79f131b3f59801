package page

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/browser"
	"cbq/internal/cli/app"
	"cbq/tasks"
)

func statusCommand(a *app.App) *cobra.Command {
	var o Options
	var deep bool
	cmd := o.command("status", "Show the page's composer, model, answer, artifacts and blockers; changes nothing", func(ctx context.Context) error {
		return PrintStatus(ctx, a, &o, deep)
	})
	cmd.Flags().BoolVar(&deep, "deep", false, "also open the model picker, and list what it offers")
	return cmd
}

// PrintStatus is "page status".
func PrintStatus(ctx context.Context, a *app.App, o *Options, deep bool) error {
	read, err := readOnce(ctx, a, o, tasks.PageReadArgs{}, func(p *pageReader, tab *browser.Tab) (tasks.PageReading, error) {
		reading, err := p.reader.Read(ctx, tab, false)
		return tasks.PageReading{Status: cmp.Or(reading.Status, &browser.Status{}).PageStatus}, err
	})
	status := &read.Status
	if err == nil && deep {
		status.ModelConfig = &tasks.Offer{}
		*status.ModelConfig, _, err = app.RunTask(ctx, a, &o.TaskOptions, tasks.ListModels, struct{}{})
	}
	if err != nil {
		return err
	}
	return a.Show(status, "%s", describeStatus(status))
}

func describeStatus(s *tasks.PageStatus) string {
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-14s%s\n", label, app.Excerpt(value))
		}
	}
	line("Phase", string(s.Phase))
	line("Title", s.Title)
	fmt.Fprintf(&text, "%-14s%s\n", "URL", s.URL)
	line("Conversation", s.ConversationID)
	line("Blocker", describeBlocker(s.Blocker))
	composer := "empty"
	if !s.Composer.Present {
		composer = "none"
	} else if s.Composer.Characters > 0 {
		composer = fmt.Sprintf("%d characters: %s", s.Composer.Characters, s.Composer.Draft)
	}
	line("Composer", composer)
	line("Attachments", strings.Join(s.Composer.Attachments, ", "))
	line("Model", s.ModelSelection)
	line("Voice", strings.Join(s.VoiceControls, ", "))
	line("Turns", fmt.Sprint(s.Turns))
	if latest := s.Latest; latest != nil {
		line("Prompt", latest.Prompt)
		line("Answer", latest.Preview)
		line("Error", latest.Error)
		line("Artifacts", fmt.Sprintf("code blocks %d, links %d, images %d, downloads %d", s.Artifacts.CodeBlocks, s.Artifacts.Links, s.Artifacts.Images, s.Artifacts.Downloads))
	}
	if s.ModelConfig != nil {
		text.WriteString(describeOffer(*s.ModelConfig))
	}
	return text.String()
}

func describeBlocker(b *tasks.BlockerStatus) string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("%s (%s)", b.What, b.Code)
}

package page

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/internal/cli/app"
	"cbq/internal/ledger/inspect"
	"cbq/internal/transcript"
	"cbq/tasks"
)

func exportCommand(a *app.App) *cobra.Command {
	var o app.TaskOptions
	var format string
	var summary, rebuild bool
	cmd := &cobra.Command{
		Use:   "export [CONVERSATION]",
		Short: "Print a conversation's transcript, summarise it, or rebuild the transcript files",
		Long: `Print a conversation, by default the one that is open, as the ledger has it. Nothing is read from the
page: for turns that cbq did not send, run cbq sync first.`,
		Example: `  cbq export report > report.md
  cbq export report --json
  cbq export report --summary
  cbq export --rebuild`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			switch {
			case len(args) == 1 && (args[0] == "" || cmd.Flags().Changed("conversation")):
				return app.Usagef("name one conversation")
			case len(args) == 1:
				o.Conversation = args[0]
			}
			if format != "" && format != "json" && (format != "markdown" || a.JSON) {
				return app.Usagef("--format takes markdown or json, and --json means the latter")
			}
			a.JSON = a.JSON || format == "json"
			if err := app.RefuseEmpty(cmd, "conversation"); err != nil {
				return err
			}
			if err := a.ConnectExisting(ctx); err != nil {
				return err
			}
			folder := a.Transcripts()
			if rebuild && o.Conversation == "" {
				return rebuildAll(ctx, a, folder)
			}
			c, err := transcribed(ctx, a, &o)
			if err != nil {
				return err
			}
			if rebuild {
				return rebuildTranscript(ctx, a, folder, c)
			}
			return printTranscript(ctx, a, folder, c, summary)
		},
	}
	o.Register(cmd.Flags())
	cmd.Flags().StringVar(&format, "format", "", "markdown (the default) or json")
	cmd.Flags().BoolVar(&summary, "summary", false, "pick out mission, code references, commits, findings, recommendations and URLs, and save them under compactions/")
	cmd.Flags().BoolVar(&rebuild, "rebuild", false, "write transcript files from the ledger: the named conversation's, or all")
	cmd.MarkFlagsMutuallyExclusive("summary", "rebuild")
	return cmd
}

// transcribed finds the conversation that the options name, which must have a transcript.
func transcribed(ctx context.Context, a *app.App, o *app.TaskOptions) (*inspect.Conversation, error) {
	name, err := a.ResolveCurrent(ctx, &o.Browser, o.Lane, cmp.Or(o.Conversation, "current"))
	if err != nil {
		return nil, err
	}
	c, err := a.Client.Conversation(ctx, name)
	switch {
	case errors.Is(err, enqueue.ErrNotFound):
		return nil, app.Usagef("%w. To read one from the page, run: cbq sync --conversation ID", err)
	case err != nil:
		return nil, err
	case c.Turns == 0:
		return nil, app.Usagef("conversation %[1]s has no transcript yet. To read it from the page, run: cbq sync --conversation %[1]s", name)
	}
	return a.View.FindConversation(ctx, inspect.Target{Name: c.ID})
}

func printTranscript(ctx context.Context, a *app.App, folder transcript.Folder, c *inspect.Conversation, summary bool) error {
	document, err := transcript.Read(ctx, a.View, c.Key)
	if err != nil {
		return err
	}
	if !document.Whole {
		a.Notef("warning: the transcript is incomplete. To read the rest from the page, run: cbq sync --conversation %s", c.ID)
	}
	switch {
	case summary:
		return summarise(a, folder, document)
	case a.JSON:
		return a.WriteJSON(document)
	}
	return a.Write(document.Markdown())
}

func summarise(a *app.App, folder transcript.Folder, document transcript.Document) (err error) {
	report := struct {
		transcript.Summary
		JSONFile     string `json:"json_file"`
		MarkdownFile string `json:"markdown_file"`
	}{Summary: transcript.Summarise(document)}
	if report.JSONFile, report.MarkdownFile, err = folder.SaveSummary(report.Summary); err != nil {
		return err
	}
	if a.JSON {
		return a.WriteJSON(report)
	}
	a.Notef("Saved %s\nSaved %s", report.MarkdownFile, report.JSONFile)
	return a.Write(report.Markdown())
}

func rebuildAll(ctx context.Context, a *app.App, folder transcript.Folder) error {
	for c, err := range a.View.Conversations(ctx) {
		if err == nil && c.Turns > 0 {
			err = rebuildTranscript(ctx, a, folder, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rebuildTranscript(ctx context.Context, a *app.App, folder transcript.Folder, c *inspect.Conversation) error {
	saved, err := folder.Update(ctx, c.Key)
	if saved.Stale != "" {
		a.Notef("Moved aside a file that no longer matched: %s", saved.Stale)
	}
	if err != nil {
		return err
	}
	return a.Show(struct {
		ConversationID string `json:"conversation_id"`
		tasks.SavedFile
	}{c.ID, saved}, "%s\n", saved.File)
}

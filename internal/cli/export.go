package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cbq/internal/ledger"
	"cbq/internal/transcript"
	"cbq/tasks"
)

func (a *app) exportCommand() *cobra.Command {
	var o taskOptions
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
				return usagef("name one conversation")
			case len(args) == 1:
				o.conversation = args[0]
			}
			if format != "" && format != "json" && (format != "markdown" || a.json) {
				return usagef("--format takes markdown or json, and --json means the latter")
			}
			a.json = a.json || format == "json"
			if err := refuseEmpty(cmd, "conversation"); err != nil {
				return err
			}
			if err := a.connectExisting(ctx); err != nil {
				return err
			}
			folder := transcript.Folder{Ledger: a.ledger, Dir: a.transcriptDir()}
			if rebuild && o.conversation == "" {
				return a.rebuildAll(ctx, folder)
			}
			c, err := a.transcribed(ctx, &o)
			if err != nil {
				return err
			}
			if rebuild {
				return a.rebuild(ctx, folder, c)
			}
			return a.export(ctx, folder, c, summary)
		},
	}
	o.register(cmd.Flags())
	cmd.Flags().StringVar(&format, "format", "", "markdown (the default) or json")
	cmd.Flags().BoolVar(&summary, "summary", false, "pick out mission, code references, commits, findings, recommendations and URLs, and save them under compactions/")
	cmd.Flags().BoolVar(&rebuild, "rebuild", false, "write transcript files from the ledger: the named conversation's, or all")
	cmd.MarkFlagsMutuallyExclusive("summary", "rebuild")
	return cmd
}

// transcribed finds the conversation that the options name, which must have a transcript.
func (a *app) transcribed(ctx context.Context, o *taskOptions) (*ledger.Conversation, error) {
	name, err := a.resolveCurrent(ctx, &o.browser, o.lane, cmp.Or(o.conversation, "current"))
	if err != nil {
		return nil, err
	}
	c, err := a.client.Conversation(ctx, name)
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		return nil, usagef("%w. To read one from the page, run: cbq sync --conversation ID", err)
	case err != nil:
		return nil, err
	case c.Turns == 0:
		return nil, usagef("conversation %[1]s has no transcript yet. To read it from the page, run: cbq sync --conversation %[1]s", name)
	}
	return a.ledger.FindConversation(ctx, ledger.Target{Name: c.ID})
}

func (a *app) export(ctx context.Context, folder transcript.Folder, c *ledger.Conversation, summarise bool) error {
	reading, err := a.ledger.Read(ctx, c.Key, 0)
	if err != nil {
		return err
	}
	replaced, err := a.ledger.Replaced(ctx, c.Key)
	if err != nil {
		return err
	}
	document := transcript.NewDocument(reading, replaced)
	if !document.Whole {
		a.notef("warning: the transcript is incomplete. To read the rest from the page, run: cbq sync --conversation %s", c.ID)
	}
	switch {
	case summarise:
		return a.summarise(folder, document)
	case a.json:
		return a.writeJSON(document)
	}
	return a.write(document.Markdown())
}

func (a *app) summarise(folder transcript.Folder, document transcript.Document) (err error) {
	report := struct {
		transcript.Summary
		JSONFile     string `json:"json_file"`
		MarkdownFile string `json:"markdown_file"`
	}{Summary: transcript.Summarise(document)}
	if report.JSONFile, report.MarkdownFile, err = folder.SaveSummary(report.Summary); err != nil {
		return err
	}
	if a.json {
		return a.writeJSON(report)
	}
	a.notef("Saved %s\nSaved %s", report.MarkdownFile, report.JSONFile)
	return a.write(report.Markdown())
}

func (a *app) rebuildAll(ctx context.Context, folder transcript.Folder) error {
	for c, err := range a.ledger.Conversations(ctx) {
		if err == nil && c.Turns > 0 {
			err = a.rebuild(ctx, folder, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) rebuild(ctx context.Context, folder transcript.Folder, c *ledger.Conversation) error {
	saved, err := folder.Update(ctx, c.Key)
	if saved.Stale != "" {
		a.notef("Moved aside a file that no longer matched: %s", saved.Stale)
	}
	switch {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(struct {
			ConversationID string `json:"conversation_id"`
			tasks.SavedFile
		}{c.ID, saved})
	}
	return a.printf("%s\n", saved.File)
}

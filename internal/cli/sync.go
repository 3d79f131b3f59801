package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

func syncTask() enqueue.Task { return enqueue.Task{Kind: tasks.KindSync, Action: "sync"} }

func (a *app) syncCommand() *cobra.Command {
	var o taskOptions
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Read a whole conversation from the page into its transcript; never sends",
		Long: `Load a conversation, by default the one that is open, and read it from end to start. Turns that the
transcript lacks are added, and a round of that conversation that was left open is settled if it can be.`,
		Example: `  cbq sync
  cbq sync --conversation report
  cbq enqueue --kind sync --conversation report     after the jobs that are queued`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseEmpty(cmd, "conversation", "lane"); err != nil {
				return err
			}
			o.conversation = cmp.Or(o.conversation, "current")
			var report tasks.SyncReport
			if _, err := a.runTask(cmd.Context(), &o, syncTask(), &report); err != nil {
				return err
			}
			var unsaved error
			if report.Error != "" {
				unsaved = fmt.Errorf("the transcript is in the ledger, but its file could not be written: %s", report.Error)
			}
			if a.json {
				return errors.Join(a.writeJSON(report), unsaved)
			}
			return errors.Join(a.printf("%s", describeSync(report)), unsaved)
		},
	}
	o.register(cmd.Flags())
	return cmd
}

func describeSync(r tasks.SyncReport) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Conversation %s: %d turns, %d added, %d replaced.\n", r.ConversationID, r.Turns, r.Added, r.Replaced)
	switch {
	case r.Generating:
		text.WriteString("The last answer is still being written, and is left out.\n")
	case !r.Whole:
		text.WriteString("The transcript is incomplete: the page did not show everything. The file says where.\n")
	}
	for _, line := range [][2]string{{"Settled", strings.Join(r.Settled, " ")}, {"Moved aside", r.Stale}, {"Transcript", r.File}} {
		if line[1] != "" {
			fmt.Fprintf(&text, "%s: %s\n", line[0], line[1])
		}
	}
	return text.String()
}

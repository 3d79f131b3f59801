package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/tasks"
)

func syncCommand(a *app.App) *cobra.Command {
	var o app.TaskOptions
	cmd := o.Command("sync", "Read a whole conversation from the page into its transcript; never sends", func(cmd *cobra.Command) error {
		if err := app.RefuseEmpty(cmd, "conversation", "lane"); err != nil {
			return err
		}
		report, err := SyncNow(cmd.Context(), a, o)
		if report == nil {
			return err
		}
		return errors.Join(a.Show(report, "%s", DescribeSync(*report)), err)
	})
	cmd.Long = `Load a conversation, by default the one that is open, and read it from end to start. Turns that the
transcript lacks are added, and a round of that conversation that was left open is settled if it can be.`
	cmd.Example = `  cbq sync
  cbq sync --conversation report
  cbq enqueue --kind sync --conversation report     after the jobs that are queued`
	return cmd
}

// DescribeSync puts a sync's result into words.
func DescribeSync(r tasks.SyncReport) string {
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

// SyncNow syncs the named conversation, or else the open one. If only its file failed, it gives a report too.
func SyncNow(ctx context.Context, a *app.App, o app.TaskOptions) (*tasks.SyncReport, error) {
	o.Conversation = cmp.Or(o.Conversation, "current")
	report, _, err := app.RunTask(ctx, a, &o, tasks.Sync, struct{}{})
	if err == nil && report.Error != "" {
		err = fmt.Errorf("the transcript is in the ledger, but its file could not be written: %s", report.Error)
	}
	return report, err
}

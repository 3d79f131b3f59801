package rescue

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/internal/cli/page"
	"cbq/tasks"
)

func recoverCommand(a *app.App) *cobra.Command {
	return app.Parent("recover", "Settle or repair what went wrong in the page",
		recoverQueueCommand(a), recoverInterruptedCommand(a), recoverEditCommand(a), recoverResendCommand(a),
		recoverBranchCommand(a), recoverAutoCommand(a), finishBranchCommand(a),
	)
}

// laneOutlook is what "recover queue" prints: what the worker found, and how the lane stands after it.
type laneOutlook struct {
	Lane string `json:"lane"`
	*tasks.QueueReport
	Head   *tasks.Job        `json:"head"`
	Synced *tasks.SyncReport `json:"synced,omitempty"`
}

func recoverQueueCommand(a *app.App) *cobra.Command {
	var o app.TaskOptions
	var catchUp bool
	cmd := o.Command("queue", "Settle a lane's open round from the page, sync its conversation, and say what comes next; never sends", func(cmd *cobra.Command) error {
		found, done, err := app.RunTask(cmd.Context(), a, &o, tasks.RecoverQueue, tasks.RecoverQueueArgs{CatchUp: catchUp})
		if err != nil {
			return err
		}
		lane, err := a.Client.Lane(cmd.Context(), done.Lane)
		if err != nil {
			return err
		}
		report := laneOutlook{Lane: lane.Name, QueueReport: found, Head: lane.Head}
		if head := lane.Head; head == nil || head.Status == tasks.StatusPending || head.Status == tasks.StatusFailed {
			// The lane is settled whatever becomes of this.
			if report.Synced, err = page.SyncNow(cmd.Context(), a, o); err != nil && report.Synced != nil {
				a.Notef("warning: %v", err)
			} else if err != nil && !errors.Is(err, app.ErrNoneOpen) {
				a.Notef("The conversation was not synced: %v", err)
			}
		}
		err = a.Show(report, "%s", report)
		if lane.Head != nil && lane.Head.Status.NeedsPerson() {
			return errors.Join(err, &app.ExitError{Code: app.CodeFor(*lane.Head)})
		}
		return err
	})
	cmd.Flags().BoolVar(&catchUp, "catch-up", false, "first compare the browser's notes of its sends with the ledger, as a worker does by itself")
	return cmd
}

func (r laneOutlook) String() string {
	var text strings.Builder
	list := func(label string, ids []string) {
		if len(ids) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", label, strings.Join(ids, " "))
		}
	}
	list("Sent, or perhaps sent, since this copy of Redis was made", r.InDoubt)
	list("Sent, but no longer in Redis (enqueued again with the same key or batch, they are collected and not sent)", r.Lost)
	list("Settled", r.Settled)
	if r.Synced != nil {
		text.WriteString(page.DescribeSync(*r.Synced))
	}
	switch head := r.Head; {
	case head == nil:
		fmt.Fprintf(&text, "Lane %s has no job waiting.\n", r.Lane)
	case r.Generating:
		fmt.Fprintf(&text, "The answer to job %s is still being written.\n", head.ID)
	case head.Status.Holds():
		fmt.Fprintf(&text, "Lane %s is held by job %s, %s (%s): %s\nnext: %s\n", r.Lane, head.ID, head.Status, head.Code, head.Message, head.Next)
	default:
		fmt.Fprintf(&text, "Next on lane %s is job %s, which is %s.\n", r.Lane, head.ID, head.Status)
	}
	return text.String()
}

func recoverInterruptedCommand(a *app.App) *cobra.Command {
	var o app.TaskOptions
	return o.Command("interrupted", "Check that a conversation is idle and can take a prompt; never sends, reloads or stops", func(cmd *cobra.Command) error {
		result, _, err := app.RunTask(cmd.Context(), a, &o, tasks.RecoverInterrupted, struct{}{})
		if err != nil {
			return err
		}
		return a.Show(result, "The app is idle and its composer is editable, in conversation %s.\n", cmp.Or(result.ConversationID, "(new)"))
	})
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cbq/enqueue"
	"cbq/tasks"
)

func (a *app) recoverCommand() *cobra.Command {
	return parent("recover", "Settle or repair what went wrong in the page",
		a.recoverQueueCommand(),
		a.recoverInterruptedCommand(),
		a.recoverEditCommand(),
		a.recoverResendCommand(),
		a.recoverBranchCommand(),
		a.recoverAutoCommand(),
		a.finishBranchCommand(),
	)
}

// queueReport is what "recover queue" prints.
type queueReport struct {
	Lane       string     `json:"lane"`
	Settled    []string   `json:"settled"`
	Generating bool       `json:"generating"`
	InDoubt    []string   `json:"in_doubt"`
	Lost       []string   `json:"lost"`
	Head       *tasks.Job `json:"head"`

	Synced *tasks.SyncReport `json:"synced,omitempty"`
}

func (a *app) recoverQueueCommand() *cobra.Command {
	var o taskOptions
	var catchUp bool
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "Settle a lane's open round from the page, sync its conversation, and say what comes next; never sends",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var report queueReport
			task := enqueue.Task{Kind: tasks.KindRecovery, Action: "recover-queue", Args: map[string]bool{"catch_up": catchUp}}
			done, err := a.runTask(cmd.Context(), &o, task, &report)
			if err != nil {
				return err
			}
			lane, err := a.client.Lane(cmd.Context(), done.Lane)
			if err != nil {
				return err
			}
			if head := lane.Head; head == nil || head.Status == tasks.StatusPending || head.Status == tasks.StatusFailed {
				report.Synced = a.syncIfPossible(cmd.Context(), o)
			}
			report.Lane, report.Head = lane.Name, lane.Head
			if a.json {
				err = a.writeJSON(report)
			} else {
				err = a.printf("%s", report)
			}
			if lane.Head != nil && lane.Head.Status.NeedsPerson() {
				return errors.Join(err, &exitError{code: codeFor(*lane.Head)})
			}
			return err
		},
	}
	o.register(cmd.Flags())
	cmd.Flags().BoolVar(&catchUp, "catch-up", false, "first compare the browser's notes of its sends with the ledger, as a worker does by itself")
	return cmd
}

// syncIfPossible syncs the named conversation, or else the open one. The lane is settled either way.
func (a *app) syncIfPossible(ctx context.Context, o taskOptions) *tasks.SyncReport {
	o.conversation = cmp.Or(o.conversation, "current")
	var report tasks.SyncReport
	_, err := a.runTask(ctx, &o, syncTask(), &report)
	if err == nil {
		return &report
	}
	if !errors.Is(err, errNoneOpen) {
		a.notef("The conversation was not synced: %v", err)
	}
	return nil
}

func (r queueReport) String() string {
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
		text.WriteString(describeSync(*r.Synced))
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

func (a *app) recoverInterruptedCommand() *cobra.Command {
	var o taskOptions
	cmd := &cobra.Command{
		Use:   "interrupted",
		Short: "Check that a conversation is idle and can take a prompt; never sends, reloads or stops",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var result struct {
				ConversationID string `json:"conversation_id"`
			}
			done, err := a.runTask(cmd.Context(), &o, enqueue.Task{Kind: tasks.KindRecovery, Action: "recover-interrupted"}, &result)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.writeJSON(done.Result)
			}
			return a.printf("The app is idle and its composer is editable, in conversation %s.\n", cmp.Or(result.ConversationID, "(new)"))
		},
	}
	o.register(cmd.Flags())
	return cmd
}

package cli

import (
	"context"
	"errors"

	"cbq/tasks"

	"github.com/spf13/cobra"
)

func (a *app) pageStopCommand() *cobra.Command {
	var o pageOptions
	return o.command("stop", "Press Stop on the answer that is being written; its job is held as interrupted", func(ctx context.Context) error {
		return a.stopPage(ctx, &o)
	})
}

func (a *app) stopPage(ctx context.Context, o *pageOptions) error {
	if _, err := o.browser.site(); err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	lane, err := a.laneOf(ctx, &o.taskOptions)
	if err != nil {
		return err
	}
	head, err := a.unsettledJob(ctx, lane)
	if err != nil {
		return err
	}
	args := map[string]any{"tab": o.tab}
	if head != nil {
		args["job"] = head.ID
	}
	var report struct {
		Stopped        bool   `json:"stopped"`
		ConversationID string `json:"conversation_id"`
		JobID          string `json:"job_id"`
	}
	switch err := a.pageTask(ctx, &o.taskOptions, "page-stop", args, &report); {
	case err != nil:
		return err
	case a.json:
		return a.writeJSON(report)
	case !report.Stopped:
		return a.printf("No answer is being written.\n")
	case report.JobID != "":
		return a.printf("Stopped the answer to job %s, which holds its lane.\nnext: cbq retry %[1]s  (or: cbq skip %[1]s)\n", report.JobID)
	}
	return a.printf("Stopped the answer.\n")
}

func (a *app) pageDismissCommand() *cobra.Command {
	var o pageOptions
	return o.command("dismiss-blocker", "Close one dialog that is known to be safe to close", func(ctx context.Context) error {
		return a.dismissBlocker(ctx, &o)
	})
}

func (a *app) dismissBlocker(ctx context.Context, o *pageOptions) error {
	var report struct {
		Dismissed *tasks.BlockerStatus `json:"dismissed"`
		Remaining *tasks.BlockerStatus `json:"remaining"`
	}
	err := a.pageTask(ctx, &o.taskOptions, "page-dismiss-blocker", map[string]any{"tab": o.tab}, &report)
	switch {
	case err != nil:
		return err
	case a.json:
		err = a.writeJSON(report)
	case report.Dismissed != nil:
		err = a.printf("Closed %s.\n", report.Dismissed.What)
	case report.Remaining == nil:
		err = a.printf("Nothing blocks the page.\n")
	}
	switch left := report.Remaining; {
	case left == nil:
		return err
	case left.Closable:
		return errors.Join(err, troubleExit(left.Code, "The page still shows %s.", left.What))
	default:
		return errors.Join(err, troubleExit(left.Code, "The page shows %s (%q), which is not safe to close automatically. Deal with it in the browser.", left.What, left.Text))
	}
}

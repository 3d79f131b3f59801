package page

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cbq/internal/cli/app"
	"cbq/tasks"
)

func stopCommand(a *app.App) *cobra.Command {
	var o Options
	return o.command("stop", "Press Stop on the answer that is being written; its job is held as interrupted", func(ctx context.Context) error {
		return Stop(ctx, a, &o)
	})
}

// Stop is "page stop".
func Stop(ctx context.Context, a *app.App, o *Options) error {
	if _, err := o.Browser.Site(); err != nil {
		return err
	}
	if err := a.Connect(ctx); err != nil {
		return err
	}
	lane, err := laneOf(ctx, a, &o.TaskOptions)
	if err != nil {
		return err
	}
	head, err := unsettledJob(ctx, a, lane)
	if err != nil {
		return err
	}
	args := tasks.StopArgs{Tab: o.tab}
	if head != nil {
		args.Job = head.ID
	}
	switch report, err := pageTask(ctx, a, &o.TaskOptions, tasks.PageStop, args); {
	case err != nil:
		return err
	case a.JSON:
		return a.WriteJSON(report)
	case !report.Stopped:
		return a.Printf("No answer is being written.\n")
	case report.JobID != "":
		return a.Printf("Stopped the answer to job %s, which holds its lane.\nnext: cbq retry %[1]s  (or: cbq skip %[1]s)\n", report.JobID)
	}
	return a.Printf("Stopped the answer.\n")
}

func dismissCommand(a *app.App) *cobra.Command {
	var o Options
	return o.command("dismiss-blocker", "Close one dialog that is known to be safe to close", func(ctx context.Context) error {
		return DismissBlocker(ctx, a, &o)
	})
}

// DismissBlocker is "page dismiss-blocker".
func DismissBlocker(ctx context.Context, a *app.App, o *Options) error {
	report, err := pageTask(ctx, a, &o.TaskOptions, tasks.PageDismiss, tasks.TabArgs{Tab: o.tab})
	switch {
	case err != nil:
		return err
	case a.JSON:
		err = a.WriteJSON(report)
	case report.Dismissed != nil:
		err = a.Printf("Closed %s.\n", report.Dismissed.What)
	case report.Remaining == nil:
		err = a.Printf("Nothing blocks the page.\n")
	}
	switch left := report.Remaining; {
	case left == nil:
		return err
	case left.Closable:
		return errors.Join(err, app.TroubleExit(left.Code, "The page still shows %s.", left.What))
	default:
		return errors.Join(err, app.TroubleExit(left.Code, "The page shows %s (%q), which is not safe to close automatically. Deal with it in the browser.", left.What, left.Text))
	}
}

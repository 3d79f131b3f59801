package pagetask

import (
	"context"
	"slices"

	"cbq/browser"
	"cbq/tasks"
	"cbq/worker/internal/hold"
	"cbq/worker/internal/run"
)

// ListModels reads what the picker offers.
func ListModels(ctx context.Context, r *run.Run, _ struct{}) (tasks.Offer, error) {
	if err := openForTask(ctx, r); err != nil {
		return tasks.Offer{}, err
	}
	return r.Tabs.Active.Models(ctx)
}

// SelectModel chooses in the picker, and sends nothing.
func SelectModel(ctx context.Context, r *run.Run, args tasks.ModelArgs) (tasks.Choice, error) {
	if err := openForTask(ctx, r); err != nil {
		return tasks.Choice{}, err
	}
	return r.Tabs.Active.SelectModel(ctx, args.Model, args.Strict)
}

// openForTask readies the task's conversation, or else whatever chat the tab shows.
func openForTask(ctx context.Context, r *run.Run) error {
	if open, err := r.Ledger.Unsettled(ctx, r.Lane); err != nil {
		return err
	} else if open != nil {
		return hold.LaneBusy(open)
	}
	q := browser.Query{Tail: 1}
	view, id, err := r.Glance(ctx)
	if err != nil {
		return err
	}
	if view, err = r.Tabs.Clear(ctx, q, view); err != nil || view.Composers > 0 && (id == "" || view.Shows(id)) {
		return err
	}
	if view, err = r.Tabs.Load(ctx, q, id, ""); err == nil {
		_, err = r.Tabs.Clear(ctx, q, view)
	}
	return err
}

// ListTools says which of the profile's tools a new chat offers.
func ListTools(ctx context.Context, r *run.Run, _ struct{}) (offered []string, err error) {
	known := slices.DeleteFunc(tasks.Tools(), func(tool string) bool { return !r.Site.HasTool(tool) })
	err = inScratchTab(ctx, r, func() (err error) {
		offered, err = r.Tabs.Active.ToolsOffered(ctx, known)
		return err
	})
	return offered, err
}

package pagetask

import (
	"context"
	"slices"

	"cbq/tasks"
	"cbq/worker/internal/run"
)

// ListTools says which of the profile's tools a new chat offers.
func ListTools(ctx context.Context, r *run.Run, _ struct{}) (offered []string, err error) {
	known := slices.DeleteFunc(tasks.Tools(), func(tool string) bool { return !r.Site.HasTool(tool) })
	err = inScratchTab(ctx, r, func() (err error) {
		offered, err = r.Tabs.Active.ToolsOffered(ctx, known)
		return err
	})
	return offered, err
}

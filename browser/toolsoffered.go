package browser

import (
	"context"

	"cbq/tasks"
)

// ToolsOffered opens the menu of tools, and returns those of these that it lists. It switches none on.
func (t *Tab) ToolsOffered(ctx context.Context, tools []string) (offered []string, err error) {
	if err := t.effect(ctx, "openToolMenu", nil); err != nil {
		return nil, err
	}
	for _, tool := range tools {
		menu, _, err := readUntil(ctx, t, "toolMenu", map[string]any{"tool": tool}, func(m toolMenu) bool { return m.Offered })
		switch {
		case err != nil:
			return nil, err
		case menu.Offered:
			offered = append(offered, tool)
		case !menu.Open:
			return nil, troublef(tasks.CodeControlMissing, "The menu of tools did not open as the site profile expects (page.tools).")
		}
	}
	return offered, t.act(ctx, "closeToolMenu", nil, nil)
}

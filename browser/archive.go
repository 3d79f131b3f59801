package browser

import (
	"context"
	"errors"

	"cbq/tasks"
)

// Archive archives the conversation that a view shows, through its menu. The caller looks for the result.
func (t *Tab) Archive(ctx context.Context, view *Snapshot) error {
	at := map[string]any{"url": view.URL}
	if err := t.effect(ctx, "openChatMenu", at); err != nil {
		return err
	}
	_, offered, err := readUntil(ctx, t, "offersArchive", nil, func(offered bool) bool { return offered })
	switch {
	case err != nil:
	case offered:
		err = t.effect(ctx, "archive", at)
	default:
		err = troublef(tasks.CodeControlMissing, "The conversation's menu has no item that archives it (page.archive.item).")
	}
	return errors.Join(err, t.CloseMenus(ctx))
}

// Unarchive takes the conversation that a view shows out of the archive, which gives it a composer again.
func (t *Tab) Unarchive(ctx context.Context, view *Snapshot) error {
	return t.effect(ctx, "unarchive", map[string]any{"url": view.URL})
}

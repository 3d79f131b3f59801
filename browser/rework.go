package browser

import (
	"context"
	"errors"

	"cbq/tasks"
)

// reworkView is a turn's controls, its editor and the viewer of its versions at one instant.
type reworkView struct {
	Controls         map[string]int // how many enabled elements each matches
	Editing, Viewing bool
	Draft, Shown     string
	Version          int // as the viewer numbers it; 0 for the current one
}

// awaitRework waits for a state of a turn. what completes "The page ..." if it does not come.
func (t *Tab) awaitRework(ctx context.Context, turn Turn, what string, done func(reworkView) bool) (reworkView, error) {
	view, ok, err := readUntil(ctx, t, "rework", map[string]any{"turn": turn}, done)
	if err == nil && !ok {
		err = troublef(tasks.CodeControlMissing, "The page %s.", what)
	}
	return view, err
}

// press waits for one of a turn's harmless controls, and presses it.
func (t *Tab) press(ctx context.Context, turn Turn, name string) error {
	if err := t.act(ctx, "hover", map[string]any{"turn": turn}, nil); err != nil {
		return err
	}
	if err := t.requireControl(ctx, turn, name); err != nil {
		return err
	}
	return t.effect(ctx, "press", map[string]any{"turn": turn, "name": name})
}

func (t *Tab) requireControl(ctx context.Context, turn Turn, name string) error {
	known := len(t.browser.profile.Page.Rework.Controls[name]) > 0
	view, _, err := readUntil(ctx, t, "rework", map[string]any{"turn": turn}, func(v reworkView) bool { return !known || v.Controls[name] > 0 })
	switch n := view.Controls[name]; {
	case err != nil:
		return err
	case n == 0:
		return troublef(tasks.CodeControlMissing, "The page has no control that matches page.rework.controls.%s.", name)
	case n > 1:
		return troublef(tasks.CodeControlAmbiguous, "page.rework.controls.%s matches %d elements, and cbq will not guess.", name, n)
	}
	return nil
}

// Unfold makes the page show the whole of a prompt that it has cut short.
func (t *Tab) Unfold(ctx context.Context, turn Turn) error {
	if err := t.press(ctx, turn, "unfold"); err != nil {
		return err
	}
	_, err := t.awaitRework(ctx, turn, "did not unfold the prompt", func(v reworkView) bool { return v.Controls["unfold"] == 0 })
	return err
}

// Versions counts a turn's versions in the read-only viewer, which it closes again. It also returns the text
// that the viewer shows for the current one, which is empty for a turn with only one.
func (t *Tab) Versions(ctx context.Context, turn Turn) (count int, current string, err error) {
	if err := t.act(ctx, "hover", map[string]any{"turn": turn}, nil); err != nil {
		return 0, "", err
	}
	// The control comes with the turn's other ones, or not at all.
	view, _, err := readUntil(ctx, t, "rework", map[string]any{"turn": turn}, func(v reworkView) bool { return v.Controls["edit"]+v.Controls["versions"] > 0 })
	if err != nil || view.Controls["versions"] == 0 {
		return 1, "", err
	}
	if err := t.press(ctx, turn, "versions"); err != nil {
		return 0, "", err
	}
	defer func() { err = errors.Join(err, t.closeViewer(ctx, turn)) }()
	view, err = t.awaitRework(ctx, turn, "did not show the turn's versions (page.rework.viewer)", func(v reworkView) bool { return v.Controls["previous_version"] > 0 })
	if err != nil || view.Version > 0 {
		return view.Version, view.Shown, err
	}
	if err := t.press(ctx, turn, "previous_version"); err != nil {
		return 0, "", err
	}
	previous, err := t.awaitRework(ctx, turn, "did not number the turn's versions (page.rework.version)", func(v reworkView) bool { return v.Version > 0 })
	return previous.Version + 1, view.Shown, err
}

func (t *Tab) closeViewer(ctx context.Context, turn Turn) error {
	if err := t.Dismiss(ctx); err != nil {
		return err
	}
	_, err := t.awaitRework(ctx, turn, "did not close the viewer of versions", func(v reworkView) bool { return !v.Viewing })
	return err
}

// OpenEditor opens a turn's editor, makes sure that it can be sent, and returns what it holds.
func (t *Tab) OpenEditor(ctx context.Context, turn Turn) (string, error) {
	if err := t.press(ctx, turn, "edit"); err != nil {
		return "", err
	}
	view, err := t.awaitRework(ctx, turn, "opened no editor (page.rework.editor)", func(v reworkView) bool { return v.Editing })
	if err != nil {
		return "", err
	}
	return view.Draft, t.requireControl(ctx, turn, "edit_send")
}

// CloseEditor cancels a turn's editor if one is open.
func (t *Tab) CloseEditor(ctx context.Context) error {
	var view reworkView
	if err := t.act(ctx, "rework", map[string]any{"turn": Turn{}}, &view); err != nil || !view.Editing {
		return err
	}
	if err := t.press(ctx, Turn{}, "edit_cancel"); err != nil {
		return err
	}
	_, err := t.awaitRework(ctx, Turn{}, "did not close the turn's editor", func(v reworkView) bool { return !v.Editing })
	return err
}

// TypeEdit is Type for the open editor of a turn. It reads the text back.
func (t *Tab) TypeEdit(ctx context.Context, round, text string) error {
	t.stream.expect(round, text)
	if err := t.effect(ctx, "arm", map[string]any{"round": round, "text": text}); err != nil {
		return err
	}
	_, ok, err := readUntil(ctx, t, "rework", map[string]any{"turn": Turn{}}, func(v reworkView) bool { return v.Draft == text && v.Controls["edit_send"] > 0 })
	if err == nil && !ok {
		err = troublef(tasks.CodeEditEditorMismatch, "Nothing was sent: the turn's editor did not take the edited prompt.")
	}
	return err
}

// CommitEdit is Commit for the open editor of the last turn.
func (t *Tab) CommitEdit(ctx context.Context, view *Snapshot, note Commit) error {
	return t.effect(ctx, "commitRework", map[string]any{"document": view.Document, "url": view.URL, "note": note, "turn": Turn{}, "name": "edit_send"})
}

// OpenBranchMenu opens the menus of a turn's answer as far as the item that branches from it.
func (t *Tab) OpenBranchMenu(ctx context.Context, turn Turn) error {
	if err := t.press(ctx, turn, "more"); err != nil {
		return err
	}
	view, err := t.awaitRework(ctx, turn, "has no item that matches page.rework.controls.branch", func(v reworkView) bool {
		return v.Controls["branch"]+v.Controls["branch_menu"] > 0
	})
	if err == nil && view.Controls["branch"] == 0 {
		err = t.press(ctx, turn, "branch_menu")
	}
	if err != nil {
		return err
	}
	return t.requireControl(ctx, turn, "branch")
}

// ArmBranch allows this one round to be committed by CommitBranch.
func (t *Tab) ArmBranch(ctx context.Context, round string) error {
	return t.effect(ctx, "arm", map[string]any{"round": round, "text": ""})
}

// CommitBranch is Commit for the open item that branches from a turn's answer.
func (t *Tab) CommitBranch(ctx context.Context, view *Snapshot, note Commit, turn Turn) error {
	return t.effect(ctx, "commitRework", map[string]any{"document": view.Document, "url": view.URL, "note": note, "turn": turn, "name": "branch"})
}

package browser

import (
	"context"
	"time"

	"cbq/browser/internal/stream"
	"cbq/tasks"
)

// toolMenu is the menu of tools at one instant, as far as it bears on one tool.
type toolMenu struct{ Open, Offered, Enabled bool }

// ChooseTool picks a tool from the composer's menu. Only a later look's Tools says whether it is on. Replacing
// the draft switches it off again.
func (t *Tab) ChooseTool(ctx context.Context, tool string) error {
	if err := t.effect(ctx, "openToolMenu", nil); err != nil {
		return err
	}
	args := map[string]any{"tool": tool}
	menu, _, err := readUntil(ctx, t, "toolMenu", args, func(m toolMenu) bool { return m.Offered }) // entries appear in steps
	if err != nil {
		return err
	}
	if menu.Enabled {
		return t.effect(ctx, "chooseTool", args)
	}
	if err := t.act(ctx, "closeToolMenu", nil, nil); err != nil {
		return err
	}
	switch _, _, err := readUntil(ctx, t, "toolMenu", args, func(m toolMenu) bool { return !m.Open }); {
	case err != nil:
		return err
	case menu.Offered:
		return troublef(tasks.CodeToolLimited, "Nothing was sent: the app has disabled the tool %s.", tool)
	case menu.Open:
		return troublef(tasks.CodeToolUnavailable, "Nothing was sent: the app does not offer the tool %s in this chat. The account may lack it, or its entry have another label (page.tools.kinds.%[1]s.label).", tool)
	}
	return troublef(tasks.CodeControlMissing, "Nothing was sent: the menu of tools did not open as the site profile expects (page.tools).")
}

// DropTools switches off the tools that show outside the editor, but for one.
func (t *Tab) DropTools(ctx context.Context, keep string) error {
	return t.effect(ctx, "dropTools", map[string]any{"keep": keep})
}

// SentHints returns the hints of the request that sent a round's prompt, if that was heard.
func (t *Tab) SentHints(round string) []string {
	return ofRound(t, round, func(w *streamTap) []string { return w.send.Hints })
}

// StreamSources returns the pages that a round's stream cites.
func (t *Tab) StreamSources(round string) []tasks.Source {
	return ofRound(t, round, func(w *streamTap) []tasks.Source {
		if w.reply == nil {
			return nil
		}
		return sourcesOf(w.reply.Sources())
	})
}

func sourcesOf(cited []stream.Source) (sources []tasks.Source) {
	for _, source := range cited {
		sources = append(sources, tasks.Source(source))
	}
	return sources
}

// Sources lists the citations of an exchange that was read with its HTML.
func (t *Tab) Sources(ex *Exchange) (sources []tasks.Source) {
	listed := map[string]bool{}
	for _, html := range ex.HTML {
		document, _ := t.browser.profile.Converter.Convert(html) // code that is partly drawn costs no link
		for _, link := range document.Links {
			if link.Citation && !listed[link.URL] {
				listed[link.URL], sources = true, append(sources, tasks.Source{Title: link.Text, URL: link.URL})
			}
		}
	}
	return sources
}

// PlanStep is one step of a research's plan.
type PlanStep = stream.Step

// Allowance is what the app says remains of a tool's ration.
type Allowance struct {
	Remaining int
	ResetAt   time.Time // zero if it names none
}

// TakeAllowances returns, by tool, what the latest stream has reported. It gives each report once.
func (t *Tab) TakeAllowances() map[string]Allowance {
	w := &t.stream
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reply == nil || w.reply == w.accounted {
		return nil
	}
	allowances := map[string]Allowance{}
	for _, limit := range w.reply.State().Limits {
		w.accounted = w.reply
		at, _ := time.Parse(time.RFC3339, limit.ResetAfter) // what is no time stays zero
		for _, tool := range t.browser.profile.ToolsOfAllowance(limit.Feature) {
			allowances[tool] = Allowance{limit.Remaining, at.UTC()}
		}
	}
	return allowances
}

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

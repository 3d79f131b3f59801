package testkit

import (
	"fmt"
	"strings"
)

// The states that chrome://discards gives a tab.
const (
	tabFrozen    = 3
	tabDiscarded = 5
)

// MemorySaver puts tabs to sleep with the browser's own code, through chrome://discards. The headless shell has none.
type MemorySaver struct {
	browser *Browser
	tab     string
}

// MemorySaver opens chrome://discards in front of the other tabs.
func (b *Browser) MemorySaver() *MemorySaver {
	b.t.Helper()
	list, err := b.NewTab("chrome://chrome-urls/")
	must(b.t, err)
	const enable = `document.querySelector('chrome-urls-app').shadowRoot.querySelector('cr-button')`
	Eventually(b.t, "the button that enables debugging pages", func() bool { return b.Eval(list, enable+".click()", nil) == nil })
	m := &MemorySaver{browser: b}
	Eventually(b.t, "chrome://discards to be enabled", func() bool {
		m.tab, err = b.NewTab("chrome://discards/")
		must(b.t, err)
		return b.Eval(m.tab, `import('./discards.js').then((m) => { window.saver = m.getOrCreateDetailsProvider(); })`, nil) == nil
	})
	must(b.t, b.CloseTab(list))
	return m
}

// Discard ends the renderer of the tab whose address starts with prefix.
func (m *MemorySaver) Discard(prefix string) {
	m.browser.t.Helper()
	tab := m.find(prefix)
	must(m.browser.t, m.browser.Eval(m.tab, fmt.Sprintf("saver.discardById(%d, 0)", tab.ID), nil))
	// A worker may revive it before it is seen discarded.
	Eventually(m.browser.t, "the tab to be discarded", func() bool {
		now := m.find(prefix)
		return now.State == tabDiscarded || now.DiscardCount > tab.DiscardCount
	})
}

// Freeze stops the tasks of the tab whose address starts with prefix.
func (m *MemorySaver) Freeze(prefix string) {
	m.browser.t.Helper()
	Eventually(m.browser.t, "the tab to be frozen", func() bool {
		must(m.browser.t, m.browser.Eval(m.tab, fmt.Sprintf("saver.freezeById(%d)", m.find(prefix).ID), nil))
		return m.find(prefix).State == tabFrozen
	})
}

// InFront reports whether chrome://discards is still the tab in view.
func (m *MemorySaver) InFront() (visible bool) {
	m.browser.t.Helper()
	must(m.browser.t, m.browser.Eval(m.tab, "!document.hidden", &visible))
	return visible
}

// Close closes chrome://discards.
func (m *MemorySaver) Close() {
	m.browser.t.Helper()
	must(m.browser.t, m.browser.CloseTab(m.tab))
}

type savedTab struct {
	ID, State, DiscardCount int
	TabURL                  string
}

func (m *MemorySaver) find(prefix string) (found savedTab) {
	m.browser.t.Helper()
	Eventually(m.browser.t, "a tab at "+prefix, func() bool {
		var list struct{ Infos []savedTab }
		must(m.browser.t, m.browser.Eval(m.tab, "saver.getTabDiscardsInfo()", &list))
		for _, found = range list.Infos {
			if strings.HasPrefix(found.TabURL, prefix) {
				return true
			}
		}
		return false
	})
	return found
}

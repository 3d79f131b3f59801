package llama

import (
	"slices"
	"strings"
	"testing"

	"cbq/internal/test/testkit"
)

func TestTheRealPageTalksToTheScriptedModel(t *testing.T) {
	resume := make(chan struct{})
	app := Start(t, func(string) Reply { return Reply{Text: "left right", Pause: resume} })
	browser := testkit.Chromium(t, app.URL)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tabs, err := browser.Tabs()
	must(err)
	tab := tabs[0].ID
	// await waits for exactly one match that shows text, and returns an expression for it.
	await := func(selector, text string) string {
		all := "document.querySelectorAll('" + selector + "')"
		testkit.Eventually(t, selector, func() bool {
			var texts []string
			must(browser.Eval(tab, "Array.from("+all+", e => e.textContent)", &texts))
			return len(texts) == 1 && strings.Contains(texts[0], text)
		})
		return all + "[0]"
	}

	// The app gives no sign that it has finished starting, and until then it
	// meets Send with an error dialog and sends nothing.
	testkit.Eventually(t, "the app to take a prompt", func() bool {
		must(browser.Eval(tab, await("form textarea", "")+".focus()", nil))
		must(browser.Call(tab, "Input.insertText", map[string]any{"text": "hello"}, nil))
		must(browser.Eval(tab, await("form button[type=submit]:enabled", "Send")+".click()", nil))
		var refused bool
		must(browser.Eval(tab, await(".agentic-content, [role=alertdialog]", "")+".role === 'alertdialog'", &refused))
		if refused {
			must(browser.Eval(tab, await("[data-alert-dialog-action]", "Close")+".click()", nil))
			await("body:not(:has([role=alertdialog]))", "")
		}
		return !refused
	})
	await(".agentic-content", "left")
	await("form button[type=button]:has(> .sr-only):not([data-popover-trigger], [data-dropdown-menu-trigger])", "Stop")
	close(resume)
	await(".agentic-content", "left right")

	if got := app.Requests(); len(got) != 1 || !slices.Equal(got[0].Messages, []Message{{"user", "hello"}}) {
		t.Errorf("the model received %v", got)
	}
}

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"cbq/internal/test/testkit"
)

var pictures = flag.String("pictures", "", "save a picture of each of the dashboard's pages in this folder")

// pageValue is the value of an expression in the page.
func pageValue[T any](v *visitor, expression string) (value T) {
	v.r.T.Helper()
	v.r.Must(v.browser.Eval(v.tab, expression, &value))
	return value
}

func (v *visitor) do(statement string) {
	v.r.T.Helper()
	v.r.Must(v.browser.Eval(v.tab, statement, nil))
}

func (v *visitor) resize(width, height int) {
	v.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// lookAway takes the pointer off whatever it holds in place.
func (v *visitor) lookAway() {
	v.call("Input.dispatchMouseEvent", map[string]any{"type": "mouseMoved", "x": 1, "y": 1})
}

func (v *visitor) reload() {
	v.do("window.old = true")
	v.call("Page.reload", nil)
	v.until(`!window.old && document.querySelector("[data-ready]")`)
}

// tabTo presses Tab until an element has the focus, and shows that it has.
func (v *visitor) tabTo(selector, text string) {
	v.r.T.Helper()
	v.sees(selector, text)
	for range 200 {
		if pageValue[bool](v, "document.activeElement === "+shownWith(selector, text)) {
			v.until(`getComputedStyle(document.activeElement.closest(".picker") ?? document.activeElement).outlineStyle !== "none"`)
			return
		}
		v.press("Tab")
	}
	v.r.T.Fatalf("Tab never reaches %s with %q", selector, text)
}

// enter works a link or a button by keyboard alone.
func (v *visitor) enter(selector, text string) {
	v.r.T.Helper()
	v.tabTo(selector, text)
	v.press("Enter")
}

// replaceText types over what the focused field has.
func (v *visitor) replaceText(text string) {
	v.do("document.activeElement.select()")
	v.write(text)
}

// drop lets go of a file over an element.
func (v *visitor) drop(path, selector string) {
	at := v.point(selector, "")
	for _, kind := range []string{"dragEnter", "dragOver", "drop"} {
		v.call("Input.dispatchDragEvent", map[string]any{
			"type": kind, "x": at[0], "y": at[1], "data": map[string]any{"items": []any{}, "files": []string{path}, "dragOperationsMask": 1},
		})
	}
}

// downloads presses a button by keyboard, and returns the content of the file that the browser saves.
func (v *visitor) downloads(button, name string) string {
	v.r.T.Helper()
	dir := v.r.T.TempDir()
	v.r.Must(v.browser.Call("", "Browser.setDownloadBehavior", map[string]any{"behavior": "allow", "downloadPath": dir}, nil))
	v.enter("button", button)
	var content []byte
	testkit.Eventually(v.r.T, "the download "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(dir, name))
		return len(content) > 0
	})
	return string(content)
}

// audit holds the page, on a phone in the dark and on a desktop in the light, to its width and to axe-core.
func (v *visitor) audit(name string) {
	v.r.T.Helper()
	if !pageValue[bool](v, "Boolean(window.axe)") {
		axe, err := os.ReadFile(filepath.Join(testkit.NodeModules(v.r.T), "axe-core", "axe.min.js"))
		v.r.Must(err)
		v.do(string(axe))
	}
	v.lookAway()
	v.until(`!document.querySelector(".gone, [aria-busy]")`)
	for _, look := range []struct {
		width  int
		scheme string
	}{{390, "dark"}, {1280, "light"}} {
		v.resize(look.width, 900)
		v.call("Emulation.setEmulatedMedia", map[string]any{"features": []map[string]string{{"name": "prefers-color-scheme", "value": look.scheme}}})
		findings := pageValue[[]string](v, `axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => violations
			.filter((v) => ["serious", "critical"].includes(v.impact)).map((v) => v.id + ": " + v.nodes[0].html + v.nodes[0].failureSummary))`)
		if pageValue[bool](v, `[document.documentElement, ...document.querySelectorAll("dialog")].some((e) => e.scrollWidth > e.clientWidth)`) {
			findings = append(findings, "it is wider than the window")
		}
		for _, finding := range findings {
			v.r.T.Errorf("%s at %d px, %s: %s", name, look.width, look.scheme, finding)
		}
		if *pictures != "" {
			v.resize(look.width, min(pageValue[int](v, "document.documentElement.scrollHeight"), 1700))
			v.r.Must(v.browser.Screenshot(v.tab, filepath.Join(*pictures, fmt.Sprintf("%s-%s.png", name, look.scheme))))
		}
	}
	v.resize(1280, 900)
	v.r.Renew()
}

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"cbq/internal/server"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// listening is a worker with its listener.
type listening struct {
	*rig.Process
	r          *rig.Rig
	url, token string
}

func listeningWorker(r *rig.Rig, args ...string) *listening {
	r.T.Helper()
	l := &listening{Process: r.Worker(append([]string{"--listen", "127.0.0.1:0"}, args...)...), r: r}
	found, err := server.Find(r.Ctx, r.Env["CBQ_DATA_DIR"])
	r.Must(err)
	token, err := os.ReadFile(filepath.Join(r.Env["CBQ_DATA_DIR"], "token"))
	r.Must(err)
	l.url, l.token = found.URL, strings.TrimSpace(string(token))
	return l
}

// want makes a request such as "GET /api/v1/jobs" with the token, which must give this status. headers are
// pairs of name and value.
func (l *listening) want(status int, route, body string, headers ...string) (string, http.Header) {
	l.r.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(l.r.Ctx, method, l.url+path, strings.NewReader(body))
	l.r.Must(err)
	request.Header.Set("Authorization", "Bearer "+l.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	l.r.Must(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	l.r.Must(err)
	if response.StatusCode != status {
		l.r.T.Fatalf("%s %q: status %d, want %d: %.300s", route, headers, response.StatusCode, status, reply)
	}
	return string(reply), response.Header
}

// api makes a request below /api/v1 that must succeed, and decodes its reply.
func (l *listening) api(into any, route, body string) {
	l.r.T.Helper()
	reply, _ := l.want(http.StatusOK, strings.Replace(route, " ", " /api/v1", 1), body)
	l.r.Must(json.Unmarshal([]byte(reply), into))
}

// visitor is a person at the listener's pages, in a browser of their own, with a real mouse and keyboard.
type visitor struct {
	r       *rig.Rig
	browser *testkit.Browser
	tab     string
}

func signedInVisitor(r *rig.Rig) *visitor {
	r.T.Helper()
	v := &visitor{r: r, browser: testkit.Chromium(r.T, strings.TrimSpace(r.OK("dashboard", "--print")))}
	tabs, err := v.browser.Tabs()
	r.Must(err)
	v.tab = tabs[0].ID
	r.T.Cleanup(func() {
		if r.T.Failed() {
			var text string
			_ = v.browser.Eval(v.tab, "document.body.innerText", &text) // only a hint
			r.T.Logf("the visitor sees:\n%s", text)
		}
	})
	return v
}

func (v *visitor) call(method string, params map[string]any) {
	v.r.T.Helper()
	v.r.Must(v.browser.Call(v.tab, method, params, nil))
}

func (v *visitor) open(url string) { v.call("Page.navigate", map[string]any{"url": url}) }

// until waits for an expression to be true in the page.
func (v *visitor) until(expression string) {
	v.r.T.Helper()
	testkit.Eventually(v.r.T, expression, func() (is bool) {
		return v.browser.Eval(v.tab, "Boolean("+expression+")", &is) == nil && is
	})
}

// shownWith is an expression for the first visible element that matches a selector and has a text.
func shownWith(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

func (v *visitor) sees(selector, text string) {
	v.r.T.Helper()
	v.until(shownWith(selector, text))
}

// point moves the mouse onto an element, once that stays in its place and nothing covers it.
func (v *visitor) point(selector, text string) (at [2]float64) {
	v.r.T.Helper()
	locate := `((e) => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
		if (e.contains(document.elementFromPoint(...at))) return at;
	})(` + shownWith(selector, text) + ")"
	testkit.Eventually(v.r.T, selector+" with "+text, func() bool {
		before := at
		return v.browser.Eval(v.tab, locate, &at) == nil && at == before
	})
	v.call("Input.dispatchMouseEvent", map[string]any{"type": "mouseMoved", "x": at[0], "y": at[1]})
	return at
}

func (v *visitor) clickAt(at [2]float64, count int) {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		v.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": count})
	}
}

func (v *visitor) click(selector, text string) {
	v.r.T.Helper()
	v.clickAt(v.point(selector, text), 1)
}

func (v *visitor) doubleClick(selector, text string) {
	v.r.T.Helper()
	at := v.point(selector, text)
	v.clickAt(at, 1)
	v.clickAt(at, 2)
}

func (v *visitor) write(text string) { v.call("Input.insertText", map[string]any{"text": text}) }

// press presses a character's key, Enter, Tab or Escape.
func (v *visitor) press(key string) {
	event := map[string]any{"type": "keyDown", "key": key, "text": key}
	if code := map[string]rune{"Enter": '\r', "Tab": '\t', "Escape": 27}[key]; code != 0 {
		event["text"], event["windowsVirtualKeyCode"] = string(code), code
	}
	v.call("Input.dispatchKeyEvent", event)
	v.call("Input.dispatchKeyEvent", map[string]any{"type": "keyUp", "key": key})
}

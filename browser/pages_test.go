package browser

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"cbq/browser/site"
	"cbq/internal/test/testkit"
)

// These pages were recorded from the real site by other projects.
func TestRecordedPages(t *testing.T) {
	t.Parallel()
	dir, thinking := testkit.Shared(t, "pages"), testkit.Shared(t, "recordings/chatgpt/thinking-page.html")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := os.ReadFile(dir + r.URL.Path)
		switch r.URL.Path {
		case "/thinking-page.html":
			page, _ = os.ReadFile(thinking)
		case "/toned.html":
			page, _ = os.ReadFile(dir + "/september-completed.html")
			page = bytes.ReplaceAll(page, []byte("data-markdown-text-style"), []byte(`data-markdown-text-tone="primary" data-markdown-text-style`))
		case "/classic-code-block.html": // it is an answer's content alone
			page = []byte(`<div data-testid="conversation-turn-1"><div data-message-author-role="user">q</div></div>` +
				`<div data-testid="conversation-turn-2"><div data-message-author-role="assistant"><div class="markdown">` + string(page))
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(page)
	}))
	defer server.Close()
	ctx, chromium := testkit.Context(t), testkit.Chromium(t, "")
	profile, err := site.Load("chatgpt", server.URL)
	if err != nil {
		t.Fatal(err)
	}
	b, err := Connect(ctx, chromium.Endpoint, profile)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()

	read := func(name string) (*Snapshot, *Exchange, string) {
		t.Helper()
		id, err := chromium.NewTab(server.URL + "/" + name)
		if err != nil {
			t.Fatal(err)
		}
		tab, err := b.Attach(ctx, id)
		if err != nil {
			t.Fatal(err)
		}
		view, err := tab.Snapshot(ctx, Query{Text: true, HTML: true, Draft: true})
		if err != nil || len(view.Exchanges) != 1 || view.Generating || view.Blocker != nil {
			t.Fatalf("%s: %+v, %v", name, view, err)
		}
		answer, err := view.Last().Markdown(profile)
		if err != nil {
			t.Fatal(err)
		}
		return view, view.Last(), answer
	}
	want := func(answer string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(answer, part) {
				t.Errorf("want %q in:\n%s", part, answer)
			}
		}
	}

	view, ex, answer := read("september-completed.html")
	if answer != "OK" || !ex.Finished || ex.Prompt != "Reply with exactly: OK" || !strings.HasPrefix(ex.Turn.MessageID, "11111111-") ||
		len(ex.AnswerIDs) != 1 || !strings.HasSuffix(ex.ConversationID, "c0de") || view.Composers != 1 || view.Draft != "" || view.Sends != 0 {
		t.Errorf("September: %q from %+v", answer, view)
	}

	if _, ex, answer = read("thinking-page.html"); answer != "" || ex.Finished {
		t.Errorf("thinking: %q from %+v", answer, ex)
	}
	if _, _, answer = read("toned.html"); answer != "OK" {
		t.Errorf("an answer with a tone: %q", answer)
	}

	_, ex, answer = read("classic-citations.html")
	want(answer, "\n### The 5 most important things", "**Rule of thumb:**", "\n- Pet dander", "\n3. and your budget",
		"](https://www.epa.gov/indoor-air-quality-iaq/what-hepa-filter?utm_source=chatgpt.com)")
	if !ex.Finished || strings.Contains(answer, "ChatGPT said") || strings.Contains(answer, "Sources") {
		t.Errorf("citations: finished %v:\n%s", ex.Finished, answer)
	}

	_, _, answer = read("classic-split-answer.html")
	if lines := strings.Split(answer, "\n\n"); len(lines) != 3 || strings.Contains(answer, "Thought for") {
		t.Errorf("split answer:\n%s", answer)
	}
	want(answer, "simple checklist", "bag for cleanup.")

	_, _, answer = read("classic-code-block.html")
	want(answer, "\n\n```python\ndef fibonacci_generator(n):\n    a, b = 0, 1\n", "a + b\n\n\nfor num", "    print(num)\n```\n\n")
	if strings.Count(answer, "```") != 2 || strings.Contains(answer, "Run") {
		t.Errorf("code block:\n%s", answer)
	}
}

func TestSameTurnAsInThePage(t *testing.T) {
	t.Parallel()
	var turns []Turn
	for n := range 27 {
		values := []string{"", "a", "b"}
		turns = append(turns, Turn{values[n%3], values[n/3%3], values[n/9]})
	}
	source, errSource := scriptFiles.ReadFile("js/read/thread.js")
	list, errList := json.Marshal(turns)
	chromium := testkit.Chromium(t, "")
	tab, errTab := chromium.NewTab("about:blank")
	var same [][]bool
	err := chromium.Eval(tab, fmt.Sprintf("((turns) => {%s\nreturn turns.map((a) => turns.map((b) => sameTurn(a, b)));})(%s)", source, list), &same)
	if err := errors.Join(errSource, errList, errTab, err); err != nil {
		t.Fatal(err)
	}
	for i, a := range turns {
		for j, b := range turns {
			if a.Is(b) != same[i][j] {
				t.Errorf("%+v and %+v: the page says %v", a, b, same[i][j])
			}
		}
	}
}

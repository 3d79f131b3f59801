package markdown

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

var chatgptRules = Rules{
	MathSource: "data-math-source",
	Drop:       `[data-markdown-copy=exclude], .cm-gutters, .cm-announced`,
	Keep:       `button.behavior-btn`,
	CodeBlock:  `[data-markdown-copy=code-block]`,
	CodeBody:   `.cm-content`,
	CodeLine:   `.cm-line`,
	CodeHeader: `[data-markdown-copy=exclude]`,
	CodeGap:    `.cm-gap`,
	Diagram:    `[data-chatgpt-mermaid-preview]`,
	Citation:   `[data-testid=webpage-citation-pill], a[data-testid=chatgpt-citation]`,
}

// There is no CodeHeader, since llama.cpp heads code that has no language with "text".
var llamacppRules = Rules{
	CodeBlock: `.code-block-wrapper, .streaming-code-block`,
}

func converter(t testing.TB, rules Rules) *Converter {
	t.Helper()
	c, err := New(rules)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func convert(t testing.TB, rules Rules, page string) Document {
	t.Helper()
	document, err := converter(t, rules).Convert(page)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// recorded converts the parts of a recorded page that match a selector.
func recorded(t *testing.T, name, selector string) Document {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "shared", "pages", name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("left out: ../shared/pages is absent")
	}
	if err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(strings.NewReader(string(page)))
	if err != nil {
		t.Fatal(err)
	}
	var parts strings.Builder
	for _, n := range cascadia.QueryAll(root, cascadia.MustCompile(selector)) {
		if err := html.Render(&parts, n); err != nil {
			t.Fatal(err)
		}
	}
	return convert(t, chatgptRules, parts.String())
}

func TestRecordedSeptemberAnswer(t *testing.T) {
	for _, selector := range []string{`[data-markdown-text-style=assistant-message]`, `[data-content-search-unit-key$=":assistant"]`} {
		if got := recorded(t, "september-completed.html", selector).Markdown; got != "OK" {
			t.Errorf("%s: got %q", selector, got)
		}
	}
}

func TestRecordedSplitAnswer(t *testing.T) {
	for _, selector := range []string{".markdown", "[data-testid=conversation-turn-2]"} {
		got := strings.Split(recorded(t, "classic-split-answer.html", selector).Markdown, "\n\n")
		if len(got) != 3 || !strings.HasPrefix(got[0], "Start with") || !strings.HasPrefix(got[1], "Pick a") ||
			!strings.HasSuffix(got[2], "cleanup.") {
			t.Errorf("%s: got %q", selector, got)
		}
	}
}

func TestRecordedCodeBlock(t *testing.T) {
	got := recorded(t, "classic-code-block.html", "main")
	parts := strings.Split(got.Markdown, "\n```")
	if len(parts) != 3 || !strings.HasPrefix(parts[1], "python\n") {
		t.Fatalf("want one block of Python, got:\n%s", got.Markdown)
	}
	var indents []int
	for line := range strings.SplitSeq(strings.TrimPrefix(parts[1], "python\n"), "\n") {
		indents = append(indents, len(line)-len(strings.TrimLeft(line, " ")))
	}
	if want := []int{0, 4, 4, 8, 8, 0, 0, 0, 4}; !reflect.DeepEqual(indents, want) {
		t.Errorf("indents = %v, want %v", indents, want)
	}
	if !strings.Contains(got.Markdown, ":\n\n```python\ndef ") || !strings.Contains(got.Markdown, "(num)\n```\n\nThis") {
		t.Errorf("got:\n%s", got.Markdown)
	}
}

func TestDiagram(t *testing.T) {
	const drawing = `<div data-markdown-copy="exclude"><button>Options</button></div><svg><text>A</text></svg>`
	for _, wrapper := range []string{"<div>", `<div data-markdown-copy="code-block">`, "<ul><li>"} {
		page := func(source string) string {
			return `<p><a href="https://a.example/">a</a></p>` + wrapper + `<div data-chatgpt-mermaid-preview>` + drawing + source + `</div>`
		}
		for _, source := range []string{"<pre hidden><code>graph TD\nA--&gt;B</code></pre>", `<div class="cm-content"><div class="cm-line">graph TD</div><div class="cm-line">A--&gt;B</div></div>`} {
			if got := convert(t, chatgptRules, page(source)); !strings.HasSuffix(strings.NewReplacer("\n  ", "\n", "\n- ", "\n").Replace(got.Markdown), ")\n\n```mermaid\ngraph TD\nA-->B\n```") {
				t.Errorf("%s%s: got %+v", wrapper, source, got)
			}
		}
		if got, err := converter(t, chatgptRules).Convert(page("")); !errors.Is(err, ErrDiagram) || len(got.Links) != 1 {
			t.Errorf("%s without a source: got %+v, %v", wrapper, got, err)
		}
	}
}

func TestRecordedCitations(t *testing.T) {
	got := recorded(t, "classic-citations.html", ".markdown")
	for _, want := range []string{"\n### The 5 ", "\n#### 1. **CADR", "\n**Rule of thumb:** Buy", "\n- Allergies\n",
		"\n2. whether", " [US EPA](https://www.epa.gov/", "filter  \n✅", "\n| Bedroom-focused | Yes | Yes | Yes |\n"} {
		if !strings.Contains(got.Markdown, want) {
			t.Errorf("%q is missing", want)
		}
	}
	for _, unwanted := range []string{"+1", "+2", "Reddit", `\`, "!["} {
		if strings.Contains(got.Markdown, unwanted) {
			t.Errorf("%q is there", unwanted)
		}
	}
	if len(got.Links) != 9 || got.Links[5].Text != "WIRED" || !got.Links[5].Citation {
		t.Errorf("links = %v", got.Links)
	}
}

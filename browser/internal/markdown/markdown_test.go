package markdown

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"
)

func katex(tex string) string {
	return `<span class="katex"><span class="katex-mathml"><math><semantics><mi>x</mi>` +
		`<annotation encoding="application/x-tex">` + html.EscapeString(tex) + `</annotation></semantics></math></span>` +
		`<span class="katex-html" aria-hidden="true">x</span></span>`
}

func displayed(tex string) string { return `<span class="katex-display">` + katex(tex) + `</span>` }

func TestWhatThePageShowsIsKeptOrRefused(t *testing.T) {
	const refused = ""
	for page, want := range map[string]string{
		`<p>{"a": "List&lt;b&gt; x[0](y) <a href="https://a.test">https://a.test</a>"}</p>`: `{"a": "List<b> x[0](y) https://a.test"}`,
		`<p>["<em>a</em>"]</p>`:                                      `["*a*"]`,
		"<div class=plain>if a:\n    b\n\nc</div>":                   "if a:\n    b\n\nc",
		`<pre><code><div>a = 1</div><div>b = 2</div></code></pre>`:   "```\na = 1\nb = 2\n```",
		`<p>So <math><mi>x</mi><mo>=</mo><mn>2</mn></math></p>`:      "So x=2",
		`<p>So <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math></p>`: refused,
		`<p>So <mjx-container><svg></svg></mjx-container></p>`:       refused,
		`<p>So</p><svg aria-roledescription="flowchart-v2"></svg>`:   refused,
	} {
		got, err := converter(t, Rules{Plain: ".plain"}).Convert(page)
		if errors.Is(err, ErrDiagram) != (want == refused) || err == nil && got.Markdown != want {
			t.Errorf("%s gives %q, %v", page, got.Markdown, err)
		}
	}
}

func TestC21CodeBlocks(t *testing.T) {
	const code = "if a < b:\n\n\tgo(\"```\")  "
	const escaped = "<span>if</span> a &lt; b:\n\n\tgo(\"```\")  "
	lines := `<div class="cm-line">` + strings.NewReplacer("\n\n", `</div><div class="cm-line"><br></div><div class="cm-line">`).Replace(escaped) + `</div>`
	const header = `<svg><title>icon</title></svg>Python<button>Copy</button>`
	for name, c := range map[string]struct {
		rules Rules
		page  string
	}{
		"no rules": {Rules{}, `<pre><code class="language-python">` + escaped + "\n</code></pre>"},
		"classic":  {chatgptRules, `<pre><div>` + header + `</div><div><code>` + escaped + "\n</code></div></pre>"},
		"classic editor": {chatgptRules, `<pre><div>` + header + `</div><div class="cm-content">` +
			strings.ReplaceAll(escaped, "\n", "<br>") + `</div></pre>`},
		"september": {chatgptRules, `<div data-markdown-copy="code-block"><div data-markdown-copy="exclude">` + header +
			`</div><code>` + escaped + `</code></div>`},
		"september editor": {chatgptRules, `<div data-markdown-copy="code-block"><div data-markdown-copy="exclude">Code</div>` +
			`<div class="cm-content" data-language="python">` + lines + `</div></div>`},
		"llama.cpp": {llamacppRules, `<div class="code-block-wrapper"><div class="code-block-header"><span class="code-language">python</span>` +
			`<button>Copy</button></div><div><pre><code class="hljs language-python">` + escaped + "\n</code></pre></div></div>"},
	} {
		want := Document{Markdown: "````python\n" + code + "\n````"}
		if got := convert(t, c.rules, c.page); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestC22Formulas(t *testing.T) {
	for page, want := range map[string]string{
		"<p>So " + katex(`a_1 * \{b\} < c`) + ".</p>":         `So \(a_1 * \{b\} < c\).`,
		displayed(`\frac{a}{b}`) + displayed("c"):             "\\[\\frac{a}{b}\\]\n\n\\[c\\]",
		"<ul><li>" + displayed("a \\\\\n  b") + "</li></ul>":  "- \\[\n  a \\\\\n    b\n  \\]",
		`<span data-math-source="x^2"><span>x2</span></span>`: `\(x^2\)`,
		`<p>\(not TeX\) for $5 or $6</p>`:                     `\\(not TeX\\) for $5 or $6`,
	} {
		if got := convert(t, chatgptRules, page).Markdown; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Each of these is written as the converter should write it, with no needless backslash.
func TestC23ComesBackUnchanged(t *testing.T) {
	for _, source := range []string{
		"**[the docs](https://example.com/a_b)** on snake_case_names\n\n```\nhttps://example.com/a_b\n```",
		`2*3 and a * b, _private, ~5 or ~6, a < b > c, R&D, [1], C:\dir, #1, a|b`,
		`\*not bold\*, \<div>, \&amp;, [a\](b)`,
		"\\# no heading\n1\\. no list\n\\- none",
		"3. a\n   - [x] b\n   - [ ] ~~c~~\n4. d",
		"- a\n\n  > b  \n  > c\n\n- ***d***",
		"| a | b |\n| :---: | ---: |\n| `x\\|y` | \\| |",
	} {
		if got := convert(t, chatgptRules, draw(t, source)).Markdown; got != source {
			t.Errorf("got %q, want %q", got, source)
		}
	}
}

func TestLinksAndControls(t *testing.T) {
	got := convert(t, chatgptRules, `<h4 class="sr-only">Said:</h4><p>Get <button class="behavior-btn">a.csv</button> `+
		`<a href="/x">here<svg><text>icon</text></svg></a><button>Copy</button><span hidden>no</span> `+
		`<a data-testid="chatgpt-citation" href="https://example.com/"><img src="/icon.png">Example +2</a></p>`)
	want := Document{
		Markdown: "Get a.csv [here](/x) [Example](https://example.com/)",
		Links:    []Link{{"here", "/x", false}, {"Example", "https://example.com/", true}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestRefusals(t *testing.T) {
	c := converter(t, chatgptRules)
	if _, err := c.Convert(`<pre><div class="cm-line">a</div><div class="cm-gap" hidden></div></pre>`); !errors.Is(err, ErrPartial) {
		t.Errorf("a gap in code: %v", err)
	}
	if _, err := c.Convert(strings.Repeat("<blockquote>", 600)); err == nil {
		t.Error("600 levels were accepted")
	}
	if _, err := New(Rules{CodeGap: "[["}); err == nil || !strings.Contains(err.Error(), "code_gap") {
		t.Errorf("a bad selector: %v", err)
	}
}

func FuzzConvert(f *testing.F) {
	f.Add("<ol start=3><li><b>a <i>b</i></b><br><a href=/x>[c</a><pre>d</pre></ol>" + displayed("e"))
	f.Add("<table><caption>a</caption><tr><td><code>|</code><td><p>b</table><h1>#</h1>")
	c := converter(f, chatgptRules)
	f.Fuzz(func(t *testing.T, page string) {
		got, err := c.Convert(page)
		if err != nil && got.Markdown != "" {
			t.Errorf("text %q beside error %v", got.Markdown, err)
		}
		if utf8.ValidString(page) && !utf8.ValidString(got.Markdown) {
			t.Errorf("a character was split in %q", got.Markdown)
		}
	})
}

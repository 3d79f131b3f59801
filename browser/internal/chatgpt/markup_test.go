package chatgpt

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"cbq/browser/internal/stream"
)

const (
	citeTag    = `<Cite refs={["turn1search0"]}/>`
	citeLink   = "[A](https://a.example/)"
	components = `"appData":{"opGenui":{"componentResults":{` +
		`"1":{"componentName":"Cite","state":{"items":[{"ref_id":"turn1search0","url":"https://a.example/","source_label":"A"}]}},` +
		`"2":{"componentName":"FileCite","state":{"refid":"turn0file0","file_name":"q.pdf"}},` +
		`"3":{"componentName":"AsyncImage","state":{"images":[{"content_url":"https://a.example/i.png"}]}}}}}`
)

// In these, ´ stands for a backtick. A case with no static version has its source for one.
var markupCases = []struct{ name, source, static, want, unknown string }{
	{name: "citations", source: "a " + citeTag + ` b <FileCite ref_id=turn0file0 line_range_start=3/> c<Cite ref="turn9news9" /><MemoryCite/>`,
		want: "a " + citeLink + " b (q.pdf) c"},
	{name: "names and links", source: `<Entity category="x" value="AT&amp;T \"1\" > 0"/>, <Link url="https://b.example/?a&copy=1" title="B"/>, ` +
		`<Link url="turn1search0">C</Link>, <Link url="mailto:d@e.example" title="D"/>`,
		want: `AT&T "1" > 0, [B](https://b.example/?a&copy=1), [C](https://a.example/), D (mailto:d@e.example)`},
	{name: "code in a label", source: `<Link url="https://b.example/">´xs[i]*2´ [´</Link>`, want: `[´xs[i]*2´ &#91;\´](https://b.example/)`},
	{name: "offered file", source: `<Link url="sandbox:/mnt/data/a.csv" title="Download"/>`, want: "[Download](sandbox:/mnt/data/a.csv)"},
	{name: "links in layout", source: "<box>a</box>", static: "\ue200url\ue202´a[0]´\ue202sandbox:/a.csv\ue201", want: "[´a[0]´](sandbox:/a.csv)"},
	{name: "escaped backtick", source: "<escape>´</escape> ´" + citeTag + "´ " + citeTag, want: "´ ´" + citeTag + "´ " + citeLink},
	{name: "escape tags as code", source: "´<escape>´ " + citeTag + " ´<escape>´ and ´</escape>´", want: "´<escape>´ " + citeLink + " ´<escape>´ and ´</escape>´"},
	{name: "indented code after a block", source: "<WritingBlock id=\"1\">\na\n</WritingBlock>\n\n    <div>\n      x\n", want: "a\n\n    <div>\n      x\n"},
	{name: "indented end of a block", source: "<WritingBlock id=\"1\">\na\n\n    b " + citeTag + "</WritingBlock>", want: "a\n\n    b " + citeLink},
	{name: "picture", source: `<AsyncImage query="a lake" maxHeight=420/>`, want: "![a lake](https://a.example/i.png)"},
	{name: "pictures not told apart", source: `<AsyncImage query="a"/> <AsyncImage query="b" alt="B"/>`, want: "(Image: a) (Image: B)"},
	{name: "escape", source: "x <escape><box>{#if} " + citeTag + "</escape> y", static: "x", want: "x <box>{#if} " + citeTag + " y"},
	{name: "email", source: "Here:\n<WritingBlock id=\"1\" variant=\"email\" subject=\"Hi\">\nDear " + citeTag + "\n</WritingBlock>\nDone.",
		want: "Here:\n\nSubject: Hi\n\nDear " + citeLink + "\n\nDone."},
	{name: "fence against a block's tags", source: "<WritingBlock id=\"1\">´´´\n" + citeTag + "\n´´´</WritingBlock>\n\n" + citeTag,
		want: "´´´\n" + citeTag + "\n´´´\n\n" + citeLink},
	{name: "fence after a bracket in an attribute", source: "<WritingBlock id=\"1\" subject=\"a > b\">´´´\nx\n´´´\n</WritingBlock>\n\n" + citeTag,
		want: "Subject: a > b\n\n´´´\nx\n´´´\n\n" + citeLink},
	{name: "colon blocks", source: "a\n\n:::writing{id=\"1\"}\nb\n:::note\nc\n:::\n´´´\n:::\n´´´\n:::\nd", want: "a\n\nb\n:::note\nc\n:::\n´´´\n:::\n´´´\n\nd"},
	{name: "code", source: "´" + citeTag + "´ ´´a ´ <box>´´\n\n    {@body x}\n\n- a\n  ~~~\n  <Gizmo a=\"1\"/>\ue200 \\:\n  ~~~\n> ´´´\n> " + citeTag + "\n", static: "x"},
	{name: "JSON", source: ` {"a": "<Link url='https://a.example'/> <box> {#if x} \\:"}` + "\n", static: "x"},
	{name: "citation in JSON", source: `{"a": "b` + cite + `"}`, want: `{"a": "b"}`},
	{name: "prose", source: "List<String>, Set<Entity>, a < b, x<y and z>w, <br/> <b class=\"x\">b</b> </Link> \\" + citeTag + " {a} 【1】 <name> a <", static: "x"},
	{name: "what the app took for prose", source: `Use <button>, <Route path="/"/> and {#if}.`, static: `Use \<button>, &lt;Route path="/"/> and {\#if}\.`},
	{name: "layout", source: "a\n\n<box gap={2}>\n\n    <text>b</text>\n</box>", static: "a\\: \\(x\\:y\\) ´\\.´ \\\\. \ue200cite\ue202turn1search0\ue201\\.\n\n1\\. b",
		want: "a: \\(x\\:y\\) ´\\.´ \\\\. " + citeLink + ".\n\n1\\. b"},
	{name: "prose beside layout", source: `List<String> \! <row/>`, static: `List\<String\> \!`, want: `List<String> \!`},
	{name: "computed HTML", source: `a <input value={x}/>`, static: "a", want: "a"},
	{name: "directives", source: "a\n{#each xs as x}{x}{/each}", static: "a", want: "a"},
	{name: "layout without a static version", source: "a <row>b</row>", static: " ", unknown: "row"},
	{name: "unknown component", source: `a <Gizmo kind="x"/> b`, static: "a b", want: "a b", unknown: "Gizmo"},
	{name: "unknown component in layout", source: `<box><Listed>b</Listed></box>`, static: "b", want: "b", unknown: "Listed"},
	{name: "known component in a new form", source: `a <Cite source="x"/>`, static: "a", want: "a", unknown: "Cite"},
	{name: "unknown mark", source: "a \ue200poll\ue202x\ue201", want: "a ", unknown: "mark poll"},
	{name: "chart", source: `a <Chart content={{b:1}}/>`, static: "a\ue200genui\ue202c\ue201", want: "a\n\n´´´json\n{\"b\":1}\n´´´"},
}

func ticks(text string) string { return strings.ReplaceAll(text, "´", "`") }

func withComponents(source, static string) string {
	return body("a1", "assistant", source, ended+`,"metadata":{"content_references":[{"matched_text":"\ue200genui\ue202c\ue201","data":{"content":{"b":1}}}],`+
		`"model_dil_v2":{"requiredComponents":["Link","Listed"],"fallbackMarkdown":`+quote(static)+`,`+components+`}}`)
}

func TestMarkup(t *testing.T) {
	for _, c := range markupCases {
		t.Run(c.name, func(t *testing.T) {
			source, want := ticks(c.source), ticks(cmp.Or(c.want, c.source))
			got, live := readEveryWay(t, bodiesOf(t, prompt, withComponents(source, ticks(cmp.Or(c.static, c.source)))))
			state := got.State
			if got.Text != want || state.Unknown != c.unknown || state.Damaged != (c.unknown != "") || !state.Ended || (state.Ending == stream.Finished) == state.Damaged {
				t.Errorf("got  %q, %+v\nwant %q", got.Text, state, want)
			}
			for _, text := range live {
				for _, opening := range []string{"<", "{@", "{#", "::", markOpen} {
					if strings.Contains(text, opening) && !strings.Contains(want, opening) {
						t.Fatalf("on the way: %q", text)
					}
				}
			}
		})
	}
}

func TestOlderModelsWriteNoLayout(t *testing.T) {
	const text = `<box gap={2}><Gizmo a="1"/></box> {#if a} <escape>`
	if got, _ := readEveryWay(t, bodiesOf(t, prompt, body("a1", "assistant", text, ended))); got.Text != text || got.State.Ending != stream.Finished {
		t.Errorf("got %+v", got)
	}
}

func TestOlderModelsKeepTheirXML(t *testing.T) {
	const text = "<root>\n<escape>true</escape>\n<Entity id=\"1\" value=\"x\"/>\n<Link url=\"/about\">About</Link>\n</root>"
	if got, _ := readEveryWay(t, bodiesOf(t, prompt, body("a1", "assistant", text, ended))); got.Text != text || got.State.Ending != stream.Finished {
		t.Errorf("got %+v", got)
	}
}

func FuzzMarkup(f *testing.F) {
	for _, c := range markupCases {
		f.Add(ticks(c.source), ticks(c.static), true)
		f.Add(ticks(c.source[:len(c.source)/2]), "", false)
	}
	f.Fuzz(func(t *testing.T, source, static string, whole bool) {
		saved := decode(t, withComponents(source, static)).(map[string]any)
		if !whole {
			saved["status"] = "in_progress"
		}
		m := newMessage(saved, "", nil)
		source = m.text()
		if got := renderMessage(m, sourcesOf([]*message{m})); !strings.ContainsAny(source, "<{:【") && source == stripMarks(source) && got != (rendering{text: source}) {
			t.Errorf("plain text became %+v", got)
		}
		m.parts()[0] = fenced("", strings.ReplaceAll(strings.ReplaceAll(source, markOpen, ""), "</WritingBlock>", ""))
		if got := renderMessage(m, nil); got != (rendering{text: m.text()}) {
			t.Errorf("code became %+v", got)
		}
	})
}

func BenchmarkMarkup(b *testing.B) {
	for name, piece := range map[string]string{"tags": "a `b` " + citeTag + "\n\n", "unclosed": `<a b="<escape>{@ 【`} {
		for _, size := range []int{1 << 16, 1 << 18} {
			m := newMessage(decode(b, withComponents(strings.Repeat(piece, size/len(piece)), "a")), "", nil)
			b.Run(fmt.Sprintf("%s/%dKiB", name, size>>10), func(b *testing.B) {
				for b.Loop() {
					renderMessage(m, nil)
				}
			})
		}
	}
}

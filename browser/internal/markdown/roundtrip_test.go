package markdown

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"cbq/internal/test/testkit/mdequal"
)

var gfm = goldmark.New(goldmark.WithExtensions(extension.GFM))

func draw(t testing.TB, source string) string {
	t.Helper()
	var page bytes.Buffer
	if err := gfm.Convert([]byte(source), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// author writes random Markdown that is full of text that looks like markup.
type author struct{ *rand.Rand }

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) repeat(most int, separator string, part func() string) string {
	parts := make([]string, 1+a.IntN(most))
	for i := range parts {
		parts[i] = part()
	}
	return strings.Join(parts, separator)
}

func (a author) word() string {
	return a.pick("alpha", "beta", "snake_case_name", "日本語", "é", "2", "a < b", "R&D", "(so)", "end.", `C:\dir`,
		`\*`, `\*\*`, `\_`, `\_\_init\_\_`, "\\`", `\~`, `\~\~`, `\#`, `\>`, `\-`, `\+`, `1\.`, `7\)`, `\=\=`, `\|`,
		`\<div>`, `\</b>`, `\&amp;`, `\\`, `\!`, "&#91;", `\]`, "&#91;1&#93;", "&#91;a&#93;(b)", "&#91;x&#93;:", `\-\-\-`, ":")
}

func (a author) inline(depth int, linked bool) string {
	return a.repeat(4, a.pick(" ", " ", " ", ""), func() string {
		switch kind := a.IntN(14); {
		case depth > 0 && kind < 3:
			mark := a.pick("*", "**", "_", "~~", "***")
			return mark + a.inline(depth-1, linked) + mark
		case depth > 0 && kind == 3 && !linked:
			return "[" + a.inline(depth-1, true) + "](" +
				a.pick("https://example.com/a_b?c=1&d=2", "/w/Go_(game)", "</a b>", "</a)>", `/t "a \"title\""`) + ")"
		case kind == 4:
			return a.pick("`x`", "`a  *b*`", "`` a`b ``", "`` `q` ``", "`<i>&amp;`", "`a\\|b`") + " "
		case kind == 5 && !linked:
			return a.pick(" <https://example.com/x_y_> ", "![a chart](/c.png)")
		}
		return a.word()
	})
}

func (a author) block(depth int) string {
	line := func() string { return strings.TrimSpace(a.inline(2, false)) }
	switch kind := a.IntN(11); {
	case kind == 0:
		return a.pick("# ", "### ", "###### ") + line()
	case kind == 1:
		return "`````" + a.pick("", "go", "c++") + "\n" + a.repeat(4, "\n", func() string {
			return a.pick("", "x := `a`", "    deep", "\ttab", "```", "# <b> &amp; *", "tail  ", `\(a\) $b$`)
		}) + "\n`````"
	case kind == 2:
		row := func() string { return "| " + line() + " | " + line() + " |" }
		return row() + "\n|" + a.pick("-", ":-", ":-:") + "|" + a.pick("-", "-:") + "|\n" + a.repeat(2, "\n", row)
	case kind == 3:
		return "___"
	case kind == 4 && depth > 0:
		return "> " + strings.ReplaceAll(a.blocks(depth-1), "\n", "\n> ")
	case kind < 8 && depth > 0:
		marker, gap := a.pick("- ", "* ", "1. ", "9. ", "0) "), a.pick("\n", "\n\n")
		return a.repeat(3, gap, func() string {
			item := a.pick("", "", "", "[ ] ", "[x] ") + line()
			if a.IntN(2) == 0 {
				item += gap + a.block(depth-1)
			}
			return marker + strings.ReplaceAll(item, "\n", "\n"+strings.Repeat(" ", len(marker)))
		})
	}
	return a.repeat(3, a.pick("\n", "  \n"), line)
}

func (a author) blocks(depth int) string {
	return a.repeat(3, "\n\n", func() string { return a.block(depth) })
}

func TestRoundTrip(t *testing.T) {
	c := converter(t, chatgptRules)
	for seed := range uint64(1000) {
		source := author{rand.New(rand.NewPCG(seed, 1))}.blocks(2)
		got, err := c.Convert(draw(t, source))
		if err != nil {
			t.Fatal(err)
		}
		if diff := mdequal.Diff(source, got.Markdown); diff != "" {
			t.Fatalf("seed %d: %s\nsource:\n%s\ngot:\n%s", seed, diff, source, got.Markdown)
		}
	}
}

func BenchmarkConvert(b *testing.B) {
	c := converter(b, chatgptRules)
	for _, size := range []int{1 << 18, 1 << 20} {
		var mixed strings.Builder
		for a := (author{rand.New(rand.NewPCG(1, 1))}); mixed.Len() < size; {
			mixed.WriteString(draw(b, a.blocks(2)))
		}
		for _, shape := range []struct{ name, page string }{
			{"mixed", mixed.String()},
			{"paragraph", "<p>" + strings.Repeat("a_ *b &lt;c [d] <em>e</em>", size/16) + "</p>"},
			{"code", `<pre><div class="cm-content">` + strings.Repeat(`<div class="cm-line">x := f(y) + 100</div>`, size/16)},
		} {
			b.Run(fmt.Sprintf("%s/%dKiB", shape.name, size>>10), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := c.Convert(shape.page); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

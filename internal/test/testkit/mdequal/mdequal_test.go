package mdequal

import (
	"strings"
	"testing"
)

func TestAlike(t *testing.T) {
	for _, pair := range [][2]string{
		{"*a* __b__", "_a_ **b**\n"},
		{"Title\n===\n* a\n* b", "# Title\n\n- a\n- b"},
		{"a\nb  c", "a b c"},
		{"a  \nb", "a\\\nb"},
		{"~~~go\nx\n~~~", "````go\nx\n````"},
		{"|a|b|\n|-|-:|\n|1|2|", "| a | b |\n| --- | ---: |\n| 1 | 2 |"},
		{`snake\_case &amp; co`, "snake_case & co"},
		{"https://example.com/a_b", "<https://example.com/a_b>"},
		{`$a_1 * b_2$`, `\( a_1 * b_2 \)`},
		{"so\n$$\na\n=\nb\n$$\nthen", "so\n\n\\[\na\n=\nb\n\\]\n\nthen"},
		{"> 1. $$\n>    a\n>      b\n>    $$", "> 1.  \\[a\n>       b\\]"},
		{"$5 and *b* $6", `\$5 and _b_ \$6`},
	} {
		if diff := Diff(pair[0], pair[1]); diff != "" {
			t.Errorf("%q and %q: %s", pair[0], pair[1], diff)
		}
	}
}

func TestUnlike(t *testing.T) {
	for _, pair := range [][2]string{
		{"a", ""},
		{"a b", "ab"},
		{"*a* b", "*a*b"},
		{"a\n\nb", "a\nb"},
		{"a  \nb", "a\nb"},
		{"*a*", "**a**"},
		{"# a", "## a"},
		{"- a\n- b", "- a\n\n- b"},
		{"- a\n  - b", "- a\n- b"},
		{"2. a", "1. a"},
		{"- [x] a", "- [ ] a"},
		{"[a](/x)", "[a](/y)"},
		{"[a](/$x$)", "[a](/$y$)"},
		{"<b>", `\<b>`},
		{"|a|\n|-|", "|a|\n|:-:|"},
		{"`a  b`", "`a b`"},
		{"`$a$`", "`\\(a\\)`"},
		{"```\n a\n```", "```\na\n```"},
		{"```\na\n\n```", "```\na\n```"},
		{"```go\na\n```", "```\na\n```"},
		{"```\n$$a$$\n```", "```\n\\[a\\]\n```"},
		{`\(a  b\)`, `\(a b\)`},
		{`\(\{a\}\)`, `\({a}\)`},
		{`\(a\)`, `\[a\]`},
		{`\(a\)`, `(a)`},
		{"\\[a\n b\\]", "\\[a\nb\\]"},
	} {
		if Diff(pair[0], pair[1]) == "" || Diff(pair[1], pair[0]) == "" {
			t.Errorf("%q and %q count as equal", pair[0], pair[1])
		}
	}
}

func TestDiffShowsBothSides(t *testing.T) {
	diff := Diff("# Title\n\nred", "# Title\n\nblue")
	if !strings.Contains(diff, `want: "red"`) || !strings.Contains(diff, `got: "blue"`) {
		t.Errorf("Diff = %s", diff)
	}
}

package api

import (
	"strings"
	"testing"
)

func TestC54FormulasReachThePageAsWritten(t *testing.T) {
	short := strings.NewReplacer(`<span class="math display">`, "[D", `<span class="math">`, "[I", "</span>", "]", "<p>", "", "</p>\n", "")
	for source, want := range map[string]string{
		`\[ T = 12.42\,h \]`:                       `[D\[ T = 12.42\,h \]]`,
		`*so* \(a*b + c*d\), **\(x_1<y_2\)**`:      `<em>so</em> [I\(a*b + c*d\)], <strong>[I\(x_1&lt;y_2\)]</strong>`,
		"So \\[\na\n- b\n+ c\n=\nd\n\\] holds":     "So [D\\[\na\n- b\n+ c\n=\nd\n\\]] holds",
		"$$\na \\\\[2pt]\n\n- b\n$$":               "[D$$\na \\\\[2pt]\n\n- b\n$$]",
		"1. first\n   \\[\n   - b\n   \\]\n2. two": "<li>first\n[D\\[\n   - b\n   \\]]</li>\n<li>two</li>",
		"> \\[\n> a\n> > b\n> \\]":                 "[D\\[\n a\n &gt; b\n \\]]",
		"| a |\n|---|\n| \\(|x|\\) |":              `<td>[I\(|x|\)]</td>`,
		"\\begin{align*}\na\n- b\n\\end{align*}":   "[D\\begin{align*}\na\n- b\n\\end{align*}]",
		"cut \\[\na\\,b\n- c":                      "cut [D\\[\na\\,b\n- c]",
		`$a*b*c$ for $5 or $6, in $HOME/$USER`:     `[I$a*b*c$] for $5 or $6, in $HOME/$USER`,
		"|a|b|\n|-|-|\n|$$|$|\n| $$$ | 3 |":        "<td>$$</td>\n<td>$</td>\n</tr>\n<tr>\n<td>$$$</td>\n<td>3</td>",
		"- a ($$) or ($$)\n- b $$ c\n- d $$ e":     "<li>a ($$) or ($$)</li>\n<li>b $$ c</li>\n<li>d $$ e</li>",
		"so $$|x|$$ and $|y|$\n\n$$a\n- b$$":       "so [D$$|x|$$] and [I$|y|$][D$$a\n- b$$]",
		"3~5 or 7~10, ~~not~~":                     "3~5 or 7~10, <del>not</del>",
		`\$1\$ and \\(b\\)`:                        `$1$ and \(b\)`,
		"`\\(` *a* `\\)`":                          `<code>\(</code> <em>a</em> <code>\)</code>`,
		"```sh\necho $$ $a$ $$\n```":               "echo $$ $a$ $$\n</code>",
		`[a](https://a.test/b_\(c\))`:              `href="https://a.test/b_(c)"`,
		"See https://a.test/b?c=1.":                `See <a href="https://a.test/b?c=1" target="_blank" rel="noopener noreferrer">https://a.test/b?c=1</a>.`,
	} {
		if got := short.Replace(render(source)); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q in it", source, got, want)
		}
	}
}

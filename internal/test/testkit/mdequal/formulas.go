package mdequal

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

type formula struct {
	source, tex string
	display     bool
}

// A placeholder has punctuation at both ends, as a formula does, so that emphasis round it is read alike.
const placeholderFormat = ";mdequalformula%d;"

var (
	placeholder = regexp.MustCompile(`;mdequalformula(\d+);`)
	spaces      = regexp.MustCompile(`[ \t\n]+`)
	containers  = regexp.MustCompile(`^(?:[ >]|[-+*] |\d+[.)] )*`)
)

// maskFormulas takes the formulas out of source, since a Markdown parser would alter them.
func maskFormulas(source string) (string, []formula) {
	inCode := codeBytes(source)
	var masked strings.Builder
	var formulas []formula
	for i := 0; i < len(source); {
		if f, ok := formulaAt(source, i, inCode); ok {
			fmt.Fprintf(&masked, placeholderFormat, len(formulas))
			formulas = append(formulas, f)
			i += len(f.source)
			continue
		}
		end := i + 1
		if source[i] == '\\' && !inCode[i] {
			end = min(i+2, len(source))
		}
		masked.WriteString(source[i:end])
		i = end
	}
	return masked.String(), formulas
}

func codeBytes(source string) []bool {
	inCode := make([]bool, len(source))
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			inCode[i] = true
		}
	}
	var visit func(ast.Node)
	visit = func(n ast.Node) {
		if kind := n.Kind(); kind == ast.KindFencedCodeBlock || kind == ast.KindCodeBlock {
			for i := range n.Lines().Len() {
				mark(n.Lines().At(i))
			}
		}
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			if words, ok := child.(*ast.Text); ok && n.Kind() == ast.KindCodeSpan {
				mark(words.Segment)
			}
			visit(child)
		}
	}
	visit(gfm.Parser().Parse(text.NewReader([]byte(source))))
	return inCode
}

func formulaAt(source string, start int, inCode []bool) (formula, bool) {
	if inCode[start] {
		return formula{}, false
	}
	for _, pair := range [][2]string{{`\[`, `\]`}, {"$$", "$$"}, {`\(`, `\)`}, {"$", "$"}} {
		opener, closer := pair[0], pair[1]
		if !strings.HasPrefix(source[start:], opener) {
			continue
		}
		display, from := opener == `\[` || opener == "$$", start+len(opener)
		for end := from; end < len(source); end++ {
			if !display && (inCode[end] || strings.HasPrefix(source[end:], "\n\n")) {
				break
			}
			if strings.HasPrefix(source[end:], closer) && !inCode[end] {
				tex, after := source[from:end], source[end+len(closer):]
				if tex == "" || opener == "$" && isPrice(tex, after) {
					break
				}
				return formula{source[start : end+len(closer)], unindent(tex, source[:start]), display}, true
			}
			if source[end] == '\\' {
				end++
			}
		}
		break
	}
	return formula{}, false
}

// isPrice tells "$5 and $6" or "$5-$6" from a formula.
func isPrice(tex, after string) bool {
	return strings.TrimSpace(tex) != tex || after != "" && after[0] >= '0' && after[0] <= '9'
}

// unindent strips from a formula's lines what the lists and quotes round it put there.
func unindent(tex, before string) string {
	width := len(containers.FindString(before[strings.LastIndexByte(before, '\n')+1:]))
	lines := strings.Split(tex, "\n")
	for i := 1; i < len(lines); i++ {
		lines[i] = lines[i][min(width, len(lines[i])-len(strings.TrimLeft(lines[i], " >"))):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

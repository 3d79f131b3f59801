package browser

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// shortcode matches the name of an emoji or an icon, and that of a directive such as :red[text].
var shortcode = regexp.MustCompile(`:(material/)?[a-z_+][a-z0-9_+-]*(:|\[)|:(100|-1):`)

// drawing is a prompt as an app that draws it as Markdown shows it. Such apps differ in which signs they
// drop or replace, but they keep the words.
type drawing struct {
	text  string // twice: with its entities as they were typed, and decoded
	words string
}

func draw(prompt string) drawing {
	source := []byte(prompt)
	var shown strings.Builder
	document := goldmark.New(goldmark.WithExtensions(extension.Table, extension.TaskList)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the walker returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Image:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			shown.Write(n.Value(source))
			if n.SoftLineBreak() || n.HardLineBreak() {
				shown.WriteByte('\n')
			}
		case *ast.AutoLink:
			shown.Write(n.Label(source))
		case *ast.RawHTML:
			shown.Write(n.Segments.Value(source))
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			shown.Write(n.Lines().Value(source))
		case *ast.HTMLBlock:
			shown.Write(n.Lines().Value(source))
			if n.HasClosure() {
				shown.Write(n.ClosureLine.Value(source))
			}
		}
		return ast.WalkContinue, nil
	})
	return drawing{shown.String() + html.UnescapeString(shown.String()), wordsOf(shown.String())}
}

// wordsOf is applied to both sides, since code shows an entity or a shortcode as it was typed.
func wordsOf(shown string) string {
	return Letters(shortcode.ReplaceAllString(html.UnescapeString(shown), ""))
}

// is reports whether a page's text has the prompt's words, and no sign that the prompt lacks: 2-2 is not 2+2.
func (d drawing) is(shown string) bool {
	rest := d.text
	for _, r := range shown {
		if r <= unicode.MaxASCII && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			var found bool
			if _, rest, found = strings.Cut(rest, string(r)); !found {
				return false
			}
		}
	}
	return wordsOf(shown) == d.words && (d.words != "" || strings.TrimSpace(shown) != "" && shortcode.MatchString(d.text))
}

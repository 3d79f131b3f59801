package artifact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Code is a code block. Name is from a line "FILE: name.ext" just before it, if there is one.
type Code struct{ Name, Language, Text string }

// CodeBlocks lists the code blocks of an answer's Markdown.
func CodeBlocks(markdown string) []Code {
	source := []byte(markdown)
	var blocks []Code
	before := ""                                                                                                                   // the last line of the block before
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it fails only if this does
		if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		fenced, isFenced := n.(*ast.FencedCodeBlock)
		if !isFenced && n.Kind() != ast.KindCodeBlock {
			last := n.Lines().At(n.Lines().Len() - 1)
			before = string(last.Value(source))
			return ast.WalkSkipChildren, nil
		}
		code := Code{Name: fileLabel(before), Text: string(n.Lines().Value(source))}
		if isFenced {
			code.Language = string(fenced.Language(source))
		}
		blocks, before = append(blocks, code), ""
		return ast.WalkSkipChildren, nil
	})
	return blocks
}

// boldStem is what a page makes of a name such as __init__.py.
var boldStem = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\*\*(\w+)\*\*\.`) })

// fileLabel reads the name from a line such as "FILE: a.py", "**FILE:** a.py" or "FILE: `a.py`".
func fileLabel(line string) string {
	line = boldStem().ReplaceAllString(line, "__${1}__.")
	label, name, _ := strings.Cut(strings.NewReplacer("*", "", "`", "").Replace(line), ":")
	if !strings.EqualFold(strings.TrimSpace(label), "FILE") {
		return ""
	}
	return strings.TrimSpace(string(util.UnescapePunctuations([]byte(name))))
}

package markdown

import (
	"cmp"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// code reads a code block. Every line of text ends in a newline.
func (r *renderer) code(block *html.Node) (language, text string) {
	header := cascadia.Query(block, r.codeHeader)
	body := cmp.Or(
		cascadia.Query(block, r.codeBody),
		first(block, func(n *html.Node) bool { return n.DataAtom == atom.Code }),
		first(block, func(n *html.Node) bool { return n.DataAtom == atom.Pre }),
		block,
	)
	text = r.codeText(body, header)
	language = attributeLanguage(block, body)
	if diagram := first(block, r.diagram.Match); diagram != nil {
		language = "mermaid"
		if body == block || strings.TrimSpace(text) == "" {
			r.err = ErrDiagram
		}
	}
	if language == "" && r.codeHeader != nil && (header != nil || body != block) {
		// Where the header's markup has changed, it is still what the block holds besides code.
		// Several words are a title, such as "Plain text".
		if words := strings.Fields(strings.Join(r.texts(nil, cmp.Or(header, block), body), " ")); len(words) == 1 {
			language = strings.ToLower(words[0])
		}
	}
	return language, text
}

func (r *renderer) codeText(body, header *html.Node) string {
	if lines := cascadia.QueryAll(body, r.codeLine); len(lines) > 0 {
		var text strings.Builder
		for _, line := range lines {
			// An empty line holds a br to keep its height.
			text.WriteString(strings.TrimSuffix(r.text(line), "\n"))
			text.WriteByte('\n')
		}
		return text.String()
	}
	text := strings.Join(r.texts(nil, body, header), "")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// attributeLanguage looks from the code outwards to its block.
func attributeLanguage(block, body *html.Node) string {
	for n := body; n != block.Parent; n = n.Parent {
		for class := range strings.FieldsSeq(attr(n, "class")) {
			if language, ok := strings.CutPrefix(class, "language-"); ok {
				return language
			}
		}
		if words := strings.Fields(attr(n, "data-language")); len(words) > 0 {
			return strings.ToLower(words[0])
		}
	}
	return ""
}

func fenced(language, text string) string {
	mark := "`"
	if strings.Contains(language, mark) {
		mark = "~"
	}
	fence := strings.Repeat(mark, max(3, longestRun(text, mark[0])+1))
	return fence + entities.ReplaceAllString(language, "&amp;$1") + "\n" + text + fence
}

func codeSpan(text string) string {
	text = strings.ReplaceAll(text, "\n", " ")
	fence := strings.Repeat("`", longestRun(text, '`')+1)
	head, tail := text[0], text[len(text)-1]
	if head == '`' || tail == '`' || head == ' ' && tail == ' ' && strings.Trim(text, " ") != "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func longestRun(text string, mark byte) int {
	longest, run := 0, 0
	for i := range len(text) {
		if run++; text[i] != mark {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

package standin

import (
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"strings"
)

var (
	// mark is one of the site's private-use marks, or the start of one whose end has not come yet.
	mark         = regexp.MustCompile("\ue200[^\ue201<]*\ue201?")
	writingBlock = regexp.MustCompile(`(?s)(?:^|\n):::writing\{[^}\n]*\}\n(.*?)(?:\n:::|$)`)
)

// fieldsOf splits a mark into its kind and arguments. An unfinished mark has no kind.
func fieldsOf(mark string) (kind string, arguments []string) {
	inside, whole := strings.CutSuffix(strings.TrimPrefix(mark, "\ue200"), "\ue201")
	if !whole {
		return "", nil
	}
	fields := strings.Split(inside, "\ue202")
	return fields[0], fields[1:]
}

// plainMarks turns names, links and documents into the Markdown that draws them.
func plainMarks(markdown string) string {
	return mark.ReplaceAllStringFunc(writingBlock.ReplaceAllString(markdown, "\n$1"), func(found string) string {
		var entity []string
		switch kind, arguments := fieldsOf(found); {
		case kind == "url" && len(arguments) == 2:
			return "[" + arguments[0] + "](" + arguments[1] + ")"
		case kind == "entity" && len(arguments) == 1 && json.Unmarshal([]byte(arguments[0]), &entity) == nil && len(entity) > 1:
			return entity[1]
		}
		return found
	})
}

// cite draws each citation mark as a pill for its first source. A mark with no source yet is not shown.
func (s style) cite(page string, sources map[string]Citation) string {
	format := `<span data-state="closed"><span data-testid="webpage-citation-pill">` +
		`<a class="cite" href="%s" target="_blank" rel="noopener"><span><span><img alt=""></span><span>%s</span></span></a></span></span>`
	if s.Layout == September {
		format = `<a class="cite" data-testid="chatgpt-citation" href="%s" target="_blank" rel="noopener"><img alt="" src="data:,"><span>%s</span></a>`
	}
	return mark.ReplaceAllStringFunc(page, func(found string) string {
		_, references := fieldsOf(found)
		if len(references) == 0 || !strings.HasPrefix(sources[references[0]].URL, "http") {
			return ""
		}
		source := sources[references[0]]
		return fmt.Sprintf(format, html.EscapeString(source.URL), html.EscapeString(source.Title))
	})
}

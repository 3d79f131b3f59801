package batch

import (
	"fmt"
	"regexp"
	"strings"
)

var placeholder = regexp.MustCompile(`\{\{\s*\.?([^{}"\n]+?)\s*\}\}`)

// template is a text with {{column}} where a row's cells go. The empty one stands for {{prompt}}.
type template struct {
	text    string
	columns []string
}

func parseTemplate(text string) template {
	t := template{text: text}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		t.columns = append(t.columns, plainName(match[1]))
	}
	return t
}

// fill replaces each placeholder once. What a cell holds is never looked at again.
func (t template) fill(row cells) (prompt string, err error) {
	blank := t.columns != nil
	prompt = placeholder.ReplaceAllStringFunc(t.text, func(match string) string {
		name := placeholder.FindStringSubmatch(match)[1]
		c, found := row.find(plainName(name))
		if !found {
			err = fmt.Errorf("the row has no %q for the template", name)
		}
		blank = blank && strings.TrimSpace(c.text()) == ""
		return c.text()
	})
	if err == nil && blank {
		err = noPrompt("nothing for the template")
	}
	return prompt, err
}

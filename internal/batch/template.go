package batch

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cbq/enqueue"
)

var placeholder = regexp.MustCompile(`\{\{\s*\.?([^{}"\n]+?)\s*\}\}`)

// template is a text with {{column}} where a row's cells go. The empty one stands for {{prompt}}.
type template struct {
	text    string
	columns []string
	slots   []string // the placeholders that stand for other jobs' answers
}

// parseTemplate takes a placeholder such as {{ID.answer}} for a column too, unless the rows may have needs.
func parseTemplate(text string, needy bool) template {
	t := template{text: text}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		if needy && enqueue.IsSlot(match[1]) {
			t.slots = append(t.slots, match[0])
		} else {
			t.columns = append(t.columns, plainName(match[1]))
		}
	}
	return t
}

// fill replaces each placeholder once. What a cell holds is never looked at again, not even when the answers that
// the row needs are filled in.
func (t template) fill(row cells, needy bool) (prompt string, err error) {
	if t.slots != nil && !needy {
		return "", fmt.Errorf("the row has no needs for the template's %s", t.slots[0])
	}
	blank := t.columns != nil && t.slots == nil
	prompt = placeholder.ReplaceAllStringFunc(t.text, func(match string) string {
		if slices.Contains(t.slots, match) {
			return match
		}
		name := placeholder.FindStringSubmatch(match)[1]
		plain := plainName(name)
		c, found := row.find(plain)
		if !found {
			err = fmt.Errorf("the row has no %q for the template", name)
		} else if slices.ContainsFunc(row, func(twin cell) bool {
			return plainName(twin.name) == plain && !bytes.Equal(twin.value, c.value)
		}) {
			err = fmt.Errorf("several columns are called %q, and differ; rename all but the one that the template means", name)
		}
		blank = blank && strings.TrimSpace(c.text()) == ""
		if needy {
			return enqueue.Literal(c.text())
		}
		return c.text()
	})
	if err == nil && blank {
		err = noPrompt("nothing for the template")
	}
	return prompt, err
}

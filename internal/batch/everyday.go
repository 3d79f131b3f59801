package batch

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"cbq/enqueue"
	"cbq/tasks"
)

// everydayNames are the fields whose names a table may well have for its own data. Such a column is data, unless
// --column names it or its cells leave no doubt. In JSON they are fields.
var everydayNames = []string{"schema", "fields", "repairs", "needs", "tool", "temporary", "archive"}

var listSeparator = regexp.MustCompile(`[,;\n"\[\]]`)

// weigh finds the columns with everyday names that are fields beyond doubt: a "tool" that mostly names the app's tools,
// and a "needs" that names a row, or that a prompt draws on. It refuses a "temporary" that says yes, since a chat that
// the app has saved cannot be taken back. Any other fault is left for collect.
func (m *rowMaker) weigh(records iter.Seq2[record, error]) error {
	if m.Template != "" {
		return nil
	}
	ids, needed, tools := map[string]bool{}, []string{}, 0
	for rec, err := range records {
		open := func(field string) (cell, bool) {
			c, has := rec.cells.find(field)
			if !has || m.columns[field] != "" || m.columns.fieldsOf(field) != nil {
				return cell{}, false
			}
			return c, true
		}
		tool, hasTool := open("tool")
		needs, hasNeeds := open("needs")
		temporary, hasTemporary := open("temporary")
		if err != nil || rec.json || !hasTool && !hasNeeds && !hasTemporary {
			break
		}
		if on, _ := yes(temporary); on {
			return fmt.Errorf("the column %q may be data, or may ask for temporary chats; rename it, or give --column temporary=temporary", temporary.name)
		}
		if name := plainName(tool.text()); slices.Contains(tasks.Tools(), name) {
			tools++
		} else if name != "" {
			tools--
		}
		for _, c := range rec.cells {
			gives := append(m.columns.fieldsOf(plainName(c.name)), m.ownField(rec, plainName(c.name), false))
			if slices.Contains(gives, "id") {
				ids[c.text()] = true
			}
			if slices.Contains(gives, "prompt") && needs.text() != "" && parseTemplate(c.text(), true).slots != nil {
				m.evident["needs"] = true
			}
		}
		if needs.text() != "" && len(needed) < enqueue.MaxBatchRows {
			needed = append(append(needed, needs.text()), listSeparator.Split(needs.text(), -1)...)
		}
	}
	delete(ids, "")
	m.evident["tool"] = tools > 0
	m.evident["needs"] = m.evident["needs"] || slices.ContainsFunc(needed, func(name string) bool { return ids[strings.TrimSpace(name)] })
	return nil
}

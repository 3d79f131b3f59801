package enqueue

import (
	"iter"
	"reflect"
	"strings"
)

// List holds rows in a third of the memory that a slice of them takes, where neighbours differ only in their texts.
// The zero value is empty. Only one copy of a list may be added to.
type List struct {
	rows  []listed
	spare *Row // for the next row that is added
}

type listed struct {
	prompt, id, variant, input string
	rest                       *Row
}

// Add appends a row.
func (l *List) Add(row Row) {
	added := listed{variant: row.Variant, input: string(row.Input)}
	added.prompt, added.id = within(added.input, row.Prompt), within(added.input, row.ID)
	row.Prompt, row.ID, row.Variant, row.Input = "", "", "", nil
	if l.spare == nil {
		l.spare = new(Row)
	}
	if *l.spare = row; l.Len() > 0 && reflect.DeepEqual(l.rows[l.Len()-1].rest, l.spare) {
		added.rest = l.rows[l.Len()-1].rest
	} else {
		added.rest, l.spare = l.spare, nil
	}
	l.rows = append(l.rows, added)
}

// within returns a text, as a part of another if it is one.
func within(whole, text string) string {
	if at := strings.Index(whole, text); at >= 0 {
		return whole[at : at+len(text)]
	}
	return text
}

// Len counts the rows.
func (l List) Len() int { return len(l.rows) }

// At returns a row, counted from 0.
func (l List) At(i int) Row {
	at := &l.rows[i]
	row := *at.rest
	row.Prompt, row.ID, row.Variant, row.Input = at.prompt, at.id, at.variant, append([]byte(nil), at.input...)
	return row
}

// All lists the rows with their places.
func (l List) All() iter.Seq2[int, Row] {
	return func(yield func(int, Row) bool) {
		for i := range l.rows {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

// all is the batch's Rows, and then those of its List.
func (b Batch) all() (all List) {
	if len(b.Rows) == 0 {
		return b.List
	}
	for _, row := range b.Rows {
		all.Add(row)
	}
	all.rows = append(all.rows, b.List.rows...)
	return all
}

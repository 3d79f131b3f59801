package batch

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

const (
	headerSearch  = 30       // lines
	wrappedHeader = 64 << 10 // bytes past its first line
	// noSeparator reads a file of one column, in which a comma is just a comma.
	noSeparator = '\x1f'
)

// header is the line of a table that names its columns.
type header struct {
	line, end int // its number, and the offset after it
	separator rune
	names     []string
	spaced    bool // a space follows each separator
}

func (h *header) reader(text []byte) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = h.separator, -1, h.spaced
	return r
}

func filled(fields []string) (n int) {
	for _, field := range fields {
		if strings.TrimSpace(field) != "" {
			n++
		}
	}
	return n
}

func hasNames(names, needed []string) bool {
	return !slices.ContainsFunc(needed, func(need string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return plainName(name) == need })
	})
}

func headerHint(needed []string) string {
	if slices.Equal(needed, []string{"prompt"}) {
		return "add a header, or build prompts from other columns with --template"
	}
	return "check the names in --template and --column"
}

// asHeader returns nil unless the row that starts with a line names every column that is needed. Its cells may wrap
// into the text that follows. The header's place counts from that line.
func asHeader(line, withRest []byte, needed []string) *header {
	for _, separator := range []rune{noSeparator, '\t', ',', ';', '|'} {
		h := &header{separator: separator, spaced: separator != '\t' && bytes.Contains(line, []byte(string(separator)+" "))}
		r := h.reader(withRest)
		h.names, _ = r.Read() // of a row that cannot be read, only the cells before the fault count
		h.end = int(r.InputOffset())
		if h.line = bytes.Count(bytes.TrimSpace(withRest[:h.end]), []byte("\n")); hasNames(h.names, needed) {
			return h
		}
	}
	return nil
}

func findHeader(text []byte, needed []string) (*header, error) {
	var found *header
	number, end, first := 0, 0, ""
	for line := range bytes.Lines(text) {
		if number, end = number+1, end+len(line); number > headerSearch {
			break
		}
		if first == "" {
			first = string(bytes.TrimSpace(line[:min(len(line), 200)]))
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		switch h := asHeader(line, text[end-len(line):min(len(text), end+wrappedHeader)], needed); {
		case h == nil:
		case found == nil:
			found, h.line, h.end = h, number+h.line, end-len(line)+h.end
		case filled(found.names) == 1 && filled(h.names) > 1:
			return nil, lineErrorf(found.line, "both this line and line %d could be the header; remove the title, or put that row in quotes", number)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("none of the first %d lines is a header with the columns %q (the file starts %q); %s", headerSearch, needed, first, headerHint(needed))
	}
	return found, nil
}

// tableRecords reads CSV, TSV and their kin, from the header on.
func tableRecords(text []byte, needed []string) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		h, err := findHeader(text, needed)
		if err != nil {
			yield(record{}, err)
			return
		}
		body := text[h.end:]
		for r := h.reader(body); ; {
			from := r.InputOffset()
			fields, err := r.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			var rec record
			if bad, is := errors.AsType[*csv.ParseError](err); is {
				rec.line = h.line + bad.StartLine
				fields, err = h.reread(body[from:r.InputOffset()], bad)
			} else {
				line, _ := r.FieldPos(0)
				rec.line = h.line + line
			}
			if err == nil && (filled(fields) == 0 || filled(fields) > 1 && slices.Equal(fields, h.names)) {
				continue // an empty row, or the header of a second file that was appended
			}
			if err == nil {
				rec.cells, err = h.name(fields)
			}
			if err != nil {
				yield(rec, lineErrorf(rec.line, "%w", err))
				return
			}
			if !yield(rec, nil) {
				return
			}
		}
	}
}

// reread lets a quotation mark stand inside a cell that does not start with one, as people type it.
func (h *header) reread(row []byte, bad *csv.ParseError) ([]string, error) {
	if errors.Is(bad, csv.ErrBareQuote) && bad.StartLine == bad.Line {
		r := h.reader(append(bytes.Clone(bytes.Trim(row, "\n")), '\n'))
		r.LazyQuotes = true
		if fields, err := r.Read(); err == nil && !strings.HasSuffix(fields[len(fields)-1], "\n") {
			return fields, nil
		}
	}
	return nil, errors.New(`the quotation marks do not pair up; put the whole cell in quotes, and double those inside it: "say ""hi"""`)
}

func (h *header) name(fields []string) (cells, error) {
	if len(fields) > len(h.names) && filled(fields[len(h.names):]) > 0 {
		return nil, fmt.Errorf("the row has %d cells and the header %d; put a cell that has a %q in quotes", len(fields), len(h.names), h.separator)
	}
	for i := min(len(fields), len(h.names)) - 1; i > 0 && filled(h.names[i:]) == 0; i-- {
		if strings.TrimSpace(fields[i]) != "" {
			return nil, fmt.Errorf("cell %d has no name in the header; name it, or put a cell that has a %q in quotes", i+1, h.separator)
		}
	}
	return nameCells(h.names, fields), nil
}

// nameCells pairs a row's values with a header's names. A value that has none is called by its column's number.
func nameCells(names, values []string) cells {
	cs := make(cells, 0, len(names))
	for i := range max(len(names), len(values)) {
		var name, value string
		if i < len(names) {
			name = strings.TrimSpace(names[i])
		}
		if i < len(values) {
			value = values[i]
		}
		if !strings.Contains(value, "\n") { // the indentation of several lines is meant
			value = strings.TrimSpace(value)
		}
		if name == "" && value == "" {
			continue
		} else if name == "" {
			name = "column_" + strconv.Itoa(i+1)
		}
		cs = append(cs, cell{name, quote(value)})
	}
	return cs
}

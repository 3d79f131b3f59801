package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// harmless replaces the control characters with which a text could command a terminal.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// notef writes a line of progress or explanation to stderr.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.err, harmless(fmt.Sprintf(format, args...))) // there is nowhere else to say so
}

// write writes a result to stdout: exactly into a pipe or a file, and harmless to a terminal.
func (a *app) write(text string) error {
	if a.outTTY {
		text = harmless(text)
	}
	_, err := io.WriteString(a.out, text)
	return err
}

// printf writes text about jobs to stdout. It may quote the page, and is often piped to a pager.
func (a *app) printf(format string, args ...any) error {
	return a.write(harmless(fmt.Sprintf(format, args...)))
}

// writeText writes a result that must end its line.
func (a *app) writeText(text string) error {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return a.write(text)
}

// writeJSON writes one object on one line.
func (a *app) writeJSON(v any) error {
	if a.original.camelCase {
		var err error
		if v, err = camelCased(v); err != nil {
			return err
		}
	}
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return a.write(line.String())
}

// writeList writes JSON lines, or a table that has no header if it has no rows.
func writeList[T any](a *app, items iter.Seq2[T, error], header string, row func(T) []string) error {
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	for item, err := range items {
		switch {
		case err != nil:
		case a.json:
			err = a.writeJSON(item)
		default:
			_, err = fmt.Fprintln(table, header+tableRow(row(item)))
			header = ""
		}
		if err != nil {
			_ = table.Flush()
			return err
		}
	}
	return table.Flush()
}

func tableRow(cells []string) string {
	for i, cell := range cells {
		if cells[i] = harmless(strings.Map(inLine, strings.Join(strings.Fields(cell), " "))); cells[i] == "" {
			cells[i] = "-"
		}
	}
	return strings.Join(cells, "\t")
}

// inLine drops the characters with which a cell could turn the rest of its line around.
func inLine(r rune) rune {
	if unicode.Is(unicode.Bidi_Control, r) {
		return -1
	}
	return r
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

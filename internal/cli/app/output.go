package app

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Harmless replaces the control characters with which a text could command a terminal.
func Harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Notef writes a line of progress or explanation to stderr.
func (a *App) Notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Err, Harmless(fmt.Sprintf(format, args...))) // there is nowhere else to say so
}

// Write writes a result to stdout: exactly into a pipe or a file, and harmless to a terminal.
func (a *App) Write(text string) error {
	if a.OutTTY {
		text = Harmless(text)
	}
	_, err := io.WriteString(a.Out, text)
	return err
}

// Printf writes text about jobs to stdout. It may quote the page, and is often piped to a pager.
func (a *App) Printf(format string, args ...any) error {
	return a.Write(Harmless(fmt.Sprintf(format, args...)))
}

// WriteText writes a result that must end its line.
func (a *App) WriteText(text string) error {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return a.Write(text)
}

// WriteJSON writes one object on one line.
func (a *App) WriteJSON(v any) error {
	if a.Habits.Respell != nil {
		var err error
		if v, err = a.Habits.Respell(v); err != nil {
			return err
		}
	}
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return a.Write(line.String())
}

// WriteList writes JSON lines, or a table that has no header if it has no rows.
func WriteList[T any](a *App, items iter.Seq2[T, error], header string, row func(T) []string) error {
	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	for item, err := range items {
		switch {
		case err != nil:
		case a.JSON:
			err = a.WriteJSON(item)
		default:
			_, err = fmt.Fprintln(table, header+TableRow(row(item)))
			header = ""
		}
		if err != nil {
			_ = table.Flush()
			return err
		}
	}
	return table.Flush()
}

// TableRow joins cells with tabs, each on one line and harmless to a terminal.
func TableRow(cells []string) string {
	for i, cell := range cells {
		if cells[i] = Harmless(strings.Map(inLine, strings.Join(strings.Fields(cell), " "))); cells[i] == "" {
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

// Show writes a result: v with --json, and otherwise the text.
func (a *App) Show(v any, format string, args ...any) error {
	if a.JSON {
		return a.WriteJSON(v)
	}
	return a.Printf(format, args...)
}

// Excerpt is the start of a text, on one line.
func Excerpt(text string) string {
	const shown = 100
	start := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*shown)]), " "))
	if len(start) <= shown && len(text) <= 8*shown {
		return string(start)
	}
	return fmt.Sprintf("%s… (%d bytes)", string(start[:min(len(start), shown)]), len(text))
}

// Opening is the first so many characters of a text, on one line.
func Opening(text string, shown int) string {
	start := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*shown)]), " "))
	if len(start) <= shown {
		return string(start)
	}
	return string(start[:shown-1]) + "…"
}

// Each lists items that are all in hand.
func Each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

package batch

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
)

var startsAsJSON = regexp.MustCompile(`^\s*\[?\s*\{\s*"`)

// textRecords reads a .txt: a prompt on each line, unless it is JSON or a table, as a spreadsheet's "Unicode Text" is.
func textRecords(text []byte, needed []string) iter.Seq2[record, error] {
	if startsAsJSON.Match(text) {
		return jsonRecords(text)
	}
	h, _ := findHeader(text, needed) // a list has none
	if len(needed) != 1 || !slices.Contains([]string{"prompt", "line"}, needed[0]) ||
		h != nil && (filled(h.names) > 1 || bytes.Count(bytes.TrimSpace(text[:h.end]), []byte("\n")) == 0) {
		return tableRecords(text, needed)
	}
	return func(yield func(record, error) bool) {
		if h != nil {
			yield(record{}, lineErrorf(h.line, "this could be a header or a prompt; remove it, or the title above it"))
			return
		}
		number := 0
		for line := range bytes.Lines(text) {
			number++
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(record{line: number, cells: cells{{needed[0], quote(string(line))}}}, nil) {
				return
			}
		}
	}
}

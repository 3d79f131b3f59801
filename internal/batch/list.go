package batch

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
)

var startsAsJSON = regexp.MustCompile(`^\s*\[?\s*\{\s*"`)

// textRecords reads a .txt: a prompt on each line, unless it is JSON or a table, as a spreadsheet's "Unicode Text" is.
func textRecords(text []byte, needed []string) iter.Seq2[record, error] {
	if startsAsJSON.Match(text) {
		return jsonRecords(text)
	}
	h, _ := findHeader(text, needed) // a list has none
	if len(needed) != 1 || !slices.Contains([]string{"prompt", "line"}, needed[0]) || h != nil && h.isNoSentence(text, needed[0]) {
		return tableRecords(text, needed)
	}
	return func(yield func(record, error) bool) {
		if h != nil {
			yield(record{}, lineErrorf(h.line, "this could be a header or a prompt; if the file is a table, call it .csv, and if it is a list, reword this line"))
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

// isNoSentence tells a header from a line of a list that happens to have a column's name, as in "hook, line, and sinker".
func (h *header) isNoSentence(text []byte, needed string) bool {
	first := !bytes.Contains(bytes.TrimSpace(text[:h.end]), []byte("\n"))
	wordy := slices.ContainsFunc(h.names, func(name string) bool { return len(strings.Fields(name)) > 3 })
	return h.separator == '\t' || first && !h.spaced || needed == "prompt" && filled(h.names) > 1 && !wordy
}

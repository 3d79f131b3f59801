package batch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
)

// jsonRecords reads objects one after the other, or an array of them, however they are spread over lines.
func jsonRecords(text []byte) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		line, counted := 1, 0
		nextLine := func() int {
			start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], ", \t\n"))
			line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
			return line
		}
		inArray := bytes.TrimSpace(text)[0] == '['
		if inArray {
			_, _ = decoder.Token() // the bracket
		}
		for decoder.More() {
			rec := record{line: nextLine(), json: true}
			var object json.RawMessage
			err := decoder.Decode(&object)
			if err != nil {
				err = fmt.Errorf("this row is not well-formed JSON: %w", err)
			} else {
				rec.cells, err = parseObject(object)
			}
			if err != nil {
				yield(rec, lineErrorf(rec.line, "%w", err))
				return
			}
			if len(rec.cells) > 0 && !yield(rec, nil) {
				return
			}
		}
		if rest := string(bytes.TrimSpace(text[decoder.InputOffset():])); rest != map[bool]string{true: "]"}[inArray] {
			yield(record{}, lineErrorf(nextLine(), "the JSON does not end properly"))
		}
	}
}

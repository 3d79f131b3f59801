package batch

import (
	"fmt"
	"io"
	"iter"
	"unicode/utf16"

	"github.com/natefinch/atomic"
	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
)

// Output is a file of results, for a person to open.
type Output struct {
	Format string
	// Original is the batch's own file, if it is at hand. A workbook's xlsx results are written into a copy of it.
	Original io.Reader
	Part     string // as in File, if that is known
}

// Write is the package's Write, but that a table has the byte order mark by which Excel knows UTF-8. Its notes say
// what a person might otherwise miss.
func (o Output) Write(w io.Writer, results iter.Seq2[enqueue.Result, error]) (notes []string, err error) {
	switch o.Format {
	case "xlsx":
		return o.writeWorkbook(w, results)
	case "csv", "tsv":
		if _, err := io.WriteString(w, "\ufeff"); err != nil {
			return nil, err
		}
		err = Write(w, o.Format, func(yield func(enqueue.Result, error) bool) {
			for result, err := range results {
				if answer := result.Job.Answer; notes == nil && len(answer) > excelize.TotalCellChars && len(utf16.Encode([]rune(answer))) > excelize.TotalCellChars {
					notes = []string{fmt.Sprintf("some answers, first that of job %s, are whole in the file but too long for a cell of Excel; write .xlsx to open them there", result.Job.ID)}
				}
				if !yield(result, err) {
					return
				}
			}
		})
		return notes, err
	}
	return nil, Write(w, o.Format, results)
}

// Save writes a file whole or not at all.
func (o Output) Save(path string, results iter.Seq2[enqueue.Result, error]) (notes []string, err error) {
	r, w := io.Pipe()
	saved := make(chan error)
	go func() {
		err := atomic.WriteFile(path, r)
		r.CloseWithError(err)
		saved <- err
	}()
	notes, err = o.Write(w, results)
	w.CloseWithError(err)
	if unsaved := <-saved; err == nil {
		err = unsaved
	}
	return notes, err
}

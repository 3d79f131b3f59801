// Package batch reads files of prompts, and writes their results.
package batch

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cbq/enqueue"
)

// Limits on a file.
const (
	MaxFileBytes = 256 << 20
	MaxRowBytes  = 16 << 20
)

// Source is a file of prompts, and what the command line says about all its rows.
type Source struct {
	Path     string // gives the format, if it ends in .csv or .tsv, and the folder of attachments
	Template string
	Columns  []string // each FIELD=NAME: the column that gives a field
	Defaults enqueue.Request
}

// File is a source that has been read.
type File struct {
	Rows  []enqueue.Row
	Lines []int // on which each row starts
	Notes []string
	// FieldLike are the columns that would be fields without the template, each as --column takes it.
	FieldLike []string
}

// record is a row as the file has it.
type record struct {
	line  int
	cells cells
	json  bool
}

func lineErrorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// Read reads all rows, or says what is wrong on which line.
func (s Source) Read(r io.Reader) (*File, error) {
	template, err := parseTemplate(s.Template)
	if err != nil {
		return nil, err
	}
	columns, err := parseColumns(s.Columns, s.Template != "")
	if err != nil {
		return nil, err
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	text = unfence(text)
	var records iter.Seq2[record, error]
	start, extension := bytes.TrimSpace(text), strings.ToLower(filepath.Ext(s.Path))
	switch {
	case len(start) == 0:
		return nil, fmt.Errorf("the file is empty")
	case start[0] == '{' || strings.HasPrefix(extension, ".json") || start[0] == '[' && extension != ".csv" && extension != ".tsv":
		records = jsonRecords(text)
	default:
		records = tableRecords(text, columns.needs(template))
	}

	file, rows := &File{}, &rowMaker{Source: s, template: template, columns: columns, seen: map[string]bool{}, unused: map[string]bool{}}
	file.Rows = make([]enqueue.Row, 0, min(bytes.Count(text, []byte("\n"))+1, enqueue.MaxBatchRows)) // growing would double them
	for rec, err := range records {
		if err != nil {
			return nil, err
		}
		if len(file.Rows) == enqueue.MaxBatchRows {
			return nil, lineErrorf(rec.line, "the file has more rows than the limit of %d", enqueue.MaxBatchRows)
		}
		row, err := rows.make(rec)
		if err != nil {
			return nil, lineErrorf(rec.line, "%w", err)
		}
		file.Rows, file.Lines = append(file.Rows, row), append(file.Lines, rec.line)
	}
	if len(file.Rows) == 0 {
		return nil, fmt.Errorf("the file has no rows")
	}
	for _, name := range slices.Sorted(maps.Values(columns)) {
		if !rows.seen[name] {
			return nil, fmt.Errorf("no row has the %q that --column names", name)
		}
	}
	if names := slices.Sorted(maps.Keys(rows.unused)); len(names) > 0 {
		file.Notes = append(file.Notes, fmt.Sprintf("kept for the results, and not sent: %q", names[:min(len(names), 20)]))
		for _, name := range names {
			if s.Template != "" && setters[fieldName(name)] != nil && columns[fieldName(name)] == "" {
				file.FieldLike = append(file.FieldLike, fieldName(name)+"="+plainName(name))
			}
		}
	}
	if len(file.FieldLike) > 0 {
		file.Notes = append(file.Notes, "with --template, columns are data; to act on one, give for instance --column "+file.FieldLike[0])
	}
	if rows.apiModel {
		file.Notes = append(file.Notes, "of each body only the messages are used; to select a model, give --model")
	}
	return file, nil
}

// unfence empties the lines of a code fence around a whole file, as one copied from a chat has.
func unfence(text []byte) []byte {
	const fence = "```"
	opening, rest, _ := bytes.Cut(text, []byte("\n"))
	inside, closed := bytes.CutSuffix(bytes.TrimRight(rest, " \n"), []byte("\n"+fence))
	if !bytes.HasPrefix(opening, []byte(fence)) || !closed {
		return text
	}
	return text[len(opening) : len(opening)+1+len(inside)]
}

// readText gives a file as UTF-8 with LF line ends.
func readText(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())), MaxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > MaxFileBytes:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB; split it, and give each part the same --batch", MaxFileBytes>>20)
	case bytes.ContainsRune(text, '\r'):
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
			return nil, lineErrorf(number, "this is not UTF-8 text; from a spreadsheet, save as \"CSV UTF-8\"")
		} else if len(line) > MaxRowBytes {
			return nil, lineErrorf(number, "the line is longer than the limit of %d MiB", MaxRowBytes>>20)
		}
	}
	return text, nil
}

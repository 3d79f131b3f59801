// Package batch reads files of prompts, and writes their results.
package batch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"cbq/enqueue"
	"cbq/internal/folder"
)

// Limits on a file.
const (
	MaxFileBytes = 256 << 20
	MaxRowBytes  = 16 << 20
)

// Source is a file of prompts, and what the command line says about all its rows.
type Source struct {
	Path     string // gives the format, if it ends in .csv, .tsv or .txt, and the folder of attachments
	Sheet    string // of a workbook; by default the one that has the columns
	Template string
	Columns  []string // each FIELD=NAME: the column that gives a field
	Defaults enqueue.Request
	Delay    string // how the default NotBefore was given, as in enqueue.Row
}

// File is a source that has been read.
type File struct {
	Rows  enqueue.List
	Lines []int // on which each row starts; in a workbook, its number
	Notes []string
	// LeftOut are the rows that ask nothing, and the files that a folder does not bring along.
	LeftOut []folder.Omission
	// Part and Workbook are as in enqueue.Batch.
	Part     string
	Workbook []byte
	// FieldLike are the columns that would be fields without the template, each as --column takes it.
	FieldLike []string

	place func(line int) string
}

// Where names a row as a person would look for it, such as "line 3".
func (f *File) Where(index int) string { return f.place(f.Lines[index]) }

// record is a row as the file has it.
type record struct {
	line     int
	cells    cells
	unlisted cells // for the template alone
	json     bool
	hidden   bool
	unfit    string // why it asks nothing, whatever its cells hold
}

func lineErrorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// sniff tells a workbook, of any age, by its first bytes.
func sniff(r io.Reader) (whole io.Reader, isWorkbook bool) {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(len(zipMagic)) // an error comes again when the rest is read
	return buffered, string(start) == zipMagic || string(start) == oleMagic
}

// Read reads all rows, or says what is wrong on which line.
func (s Source) Read(r io.Reader) (*File, error) {
	m, err := s.rowMaker()
	if err != nil {
		return nil, err
	}
	needed := m.columns.needs(m.template)
	r, isWorkbook := sniff(r)
	if isWorkbook {
		return m.readWorkbook(r, needed)
	} else if s.Sheet != "" {
		return nil, errors.New("only an .xlsx workbook has sheets")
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
		return nil, errors.New("the file is empty")
	case extension == ".txt":
		records = textRecords(text, needed)
	case start[0] == '{' || strings.HasPrefix(extension, ".json") || start[0] == '[' && extension != ".csv" && extension != ".tsv":
		records = jsonRecords(text)
	default:
		records = tableRecords(text, needed)
	}
	if err := m.weigh(records); err != nil {
		return nil, err
	}
	file := &File{place: func(line int) string { return fmt.Sprint("line ", line) }}
	return m.collect(file, records)
}

func (m *rowMaker) readWorkbook(r io.Reader, needed []string) (*File, error) {
	book, err := openWorkbook(r)
	if err != nil {
		return nil, err
	}
	s, err := book.choose(m.Sheet, needed)
	if err != nil {
		return nil, err
	}
	if err := m.weigh(s.records(needed, func(string) bool { return false })); err != nil {
		return nil, err
	}
	file := &File{Part: partOf(s.name), Workbook: book.content, place: func(line int) string { return fmt.Sprint("row ", line) }}
	if book.SheetCount > 1 && m.Sheet == "" {
		file.Notes = []string{fmt.Sprintf("the rows are those of the sheet %q", s.name)}
	}
	return m.collect(file, s.records(needed, func(name string) bool { return m.ownField(record{}, name, false) != "" }))
}

// collect makes a file's rows.
func (m *rowMaker) collect(file *File, records iter.Seq2[record, error]) (*File, error) {
	hidden := 0
	for rec, err := range records {
		if err != nil {
			return nil, err
		}
		if file.Rows.Len()+len(file.LeftOut) == enqueue.MaxBatchRows {
			return nil, fmt.Errorf("%s: the file has more rows than the limit of %d", file.place(rec.line), enqueue.MaxBatchRows)
		}
		switch row, err := m.make(rec); {
		case err == nil:
			file.Rows.Add(row)
			if file.Lines = append(file.Lines, rec.line); rec.hidden {
				hidden++
			}
		case errors.As(err, new(noPrompt)):
			file.LeftOut = append(file.LeftOut, folder.Omission{Name: file.place(rec.line), Why: err.Error()})
		default:
			return nil, fmt.Errorf("%s: %w", file.place(rec.line), err)
		}
	}
	if file.Rows.Len() == 0 && len(file.LeftOut) > 0 {
		return nil, fmt.Errorf("no row has a prompt: %s", folder.Describe(file.LeftOut))
	} else if file.Rows.Len() == 0 {
		return nil, errors.New("the file has no rows")
	}
	for _, name := range slices.Sorted(maps.Values(m.columns)) {
		if !m.seen[name] {
			return nil, fmt.Errorf("no row has the %q that --column names", name)
		}
	}
	if len(file.LeftOut) > 0 {
		file.Notes = append(file.Notes, "left out: "+folder.Describe(file.LeftOut))
	}
	if hidden > 0 {
		file.Notes = append(file.Notes, fmt.Sprintf("rows that are hidden or filtered out count too: %d", hidden))
	}
	m.noteUnused(file)
	return file, nil
}

func (m *rowMaker) noteUnused(file *File) {
	if names := slices.Sorted(maps.Keys(m.unused)); len(names) > 0 {
		file.Notes = append(file.Notes, fmt.Sprintf("kept for the results, and not sent: %q", names[:min(len(names), 20)]))
		for _, name := range names {
			switch field := fieldName(name); {
			case setters[field] == nil || m.columns[field] != "":
			case slices.Contains(everydayNames, field):
				file.Notes = append(file.Notes, fmt.Sprintf("%q is taken as data; to act on it, give --column %s=%[2]s", name, field))
			case m.Template != "":
				file.FieldLike = append(file.FieldLike, field+"="+plainName(name))
			}
		}
	}
	if names := slices.Sorted(maps.Keys(m.acting)); len(names) > 0 {
		file.Notes = append(file.Notes, fmt.Sprintf("these say how their rows are sent; rename any that is only data: %q", names))
	}
	if len(file.FieldLike) > 0 {
		file.Notes = append(file.Notes, "with --template, columns are data; to act on one, give for instance --column "+file.FieldLike[0])
	}
	if m.apiModel {
		file.Notes = append(file.Notes, "of each body only the messages are used; to select a model, give --model")
	}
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
	text, err := io.ReadAll(io.LimitReader(folder.Decoded(r), MaxFileBytes+1))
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
			return nil, lineErrorf(number, "%w", folder.ErrEncoding)
		} else if len(line) > MaxRowBytes {
			return nil, lineErrorf(number, "the line is longer than the limit of %d MiB", MaxRowBytes>>20)
		}
	}
	return text, nil
}

package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

// spool keeps results on disk. They come in the batch's order and leave in the sheet's, and the last may add a column.
type spool struct {
	*bufio.Writer
	file *os.File
	size int64
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "cbq-results-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // so that a crash leaves no text; Windows waits for close
	return &spool{Writer: bufio.NewWriter(file), file: file}, nil
}

func (s *spool) close() {
	_, _ = s.file.Close(), os.Remove(s.file.Name()) // nothing more is read
}

// spooled is where in the spool a row's cells are, each as a line of its column's number and its JSON.
type spooled struct {
	row, size int
	offset    int64
}

// filling is the columns that go into a sheet.
type filling struct {
	spool *spool
	at    spot   // of the first title
	style string // of the titles

	heads     heading
	numbers   map[string]int // of the columns, by name
	columns   []column
	rows      []spooled
	continued int // texts that take several cells

	titles []string // one for each of the sheet's columns, once all rows are there
	widths []int
}

type column struct{ first, span, longest int }

func (f *filling) column(name string) (number int) {
	if f.numbers == nil {
		f.numbers = map[string]int{}
	}
	number, known := f.numbers[name]
	if !known {
		number, f.numbers[name], f.columns = len(f.columns), len(f.columns), append(f.columns, column{span: 1})
	}
	return number
}

func (f *filling) add(row int, input, outcome cells) {
	f.heads.add(input, outcome)
	added := spooled{row: row, offset: f.spool.size}
	for _, c := range slices.Concat(input, outcome) {
		number, span := f.column(c.name), 1
		if len(c.value)*len("_x0000_") > excelize.TotalCellChars {
			if span = len(cellTexts(c.text())); span > 1 {
				f.continued++
			}
		}
		in := &f.columns[number]
		in.span, in.longest = max(in.span, span), max(in.longest, len(c.value))
		size, _ := fmt.Fprintf(f.spool, "%d %s\n", number, c.value) // the spool keeps its error
		added.size += size
	}
	f.rows, f.spool.size = append(f.rows, added), f.spool.size+int64(added.size)
}

// lay puts the columns side by side, under titles that are not taken.
func (f *filling) lay(taken []string) error {
	for _, name := range f.heads.names() {
		number, title := f.column(name), freeName(name, "cbq_", taken)
		in := &f.columns[number]
		in.first = len(f.titles)
		for n := range in.span {
			head := title
			if n > 0 {
				head = fmt.Sprintf("%s (continued %d)", title, n)
			}
			f.titles, f.widths = append(f.titles, strings.Join(cellTexts(head), "")), append(f.widths, min(max(in.longest, len(head)+2), 60))
		}
	}
	f.rows = append(f.rows, spooled{row: f.at.row})
	slices.SortFunc(f.rows, func(a, b spooled) int { return a.row - b.row })
	if f.last().String() == "" {
		return fmt.Errorf("the results pass a sheet's %d rows or %d columns; write .csv or .jsonl", excelize.TotalRows, excelize.MaxColumns)
	}
	return f.spool.Flush()
}

func (f *filling) last() spot {
	return spot{f.rows[len(f.rows)-1].row, f.at.column + len(f.titles) - 1}
}

// exactNumber is one that Excel, which keeps 15 digits, does not round.
var exactNumber = regexp.MustCompile(`^-?[\d.]{1,15}$`)

// cells writes a row's cells: a number as one, and all else as text, which is never a formula.
func (f *filling) cells(w io.Writer, prefix string, row spooled) error {
	texts, numeric, style := f.titles, make([]bool, len(f.titles)), ` s="`+escaper.Replace(cmp.Or(f.style, "0"))+`"`
	if row.row != f.at.row {
		lines := make([]byte, row.size)
		if _, err := f.spool.file.ReadAt(lines, row.offset); err != nil {
			return err
		}
		texts, style = make([]string, len(f.titles)), ""
		for line := range bytes.Lines(lines) {
			digits, value, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
			number, _ := strconv.Atoi(string(digits)) // add wrote it
			first := f.columns[number].first
			numeric[first] = exactNumber.Match(value)
			copy(texts[first:], cellTexts(cell{value: value}.text()))
		}
	}
	for i, text := range texts {
		form := `<%[1]sc r="%[2]s"%[3]s t="inlineStr"><%[1]sis><%[1]st xml:space="preserve">%[4]s</%[1]st></%[1]sis></%[1]sc>`
		if numeric[i] {
			form = `<%[1]sc r="%[2]s"%[3]s><%[1]sv>%[4]s</%[1]sv></%[1]sc>`
		}
		if text != "" {
			_, _ = fmt.Fprintf(w, form, prefix, spot{row.row, f.at.column + i}, style, escaper.Replace(text)) // the writer keeps its error
		}
	}
	return nil
}

// into writes a sheet of so many rows with the columns in it. They take the place of cells that have only a format. The
// sheet's extent takes them in, since some programs read no further, and so does its filter, since Excel sorts only that.
func (f *filling) into(w *bufio.Writer, sheet []byte, height int) error {
	rows, last, writing, dropping := f.rows, f.last(), false, false
	var formats []token // of the sheet's columns
	return edit(w, sheet, func(t *token) (err error) {
		for ; err == nil && len(rows) > 0 && (t.opens == "row" && rows[0].row < t.at.row || t.closes == "sheetData"); rows = rows[1:] {
			_, _ = fmt.Fprintf(w, `<%srow r="%d">`, t.prefix, rows[0].row+1)
			err = f.cells(w, t.prefix, rows[0])
			_, _ = fmt.Fprintf(w, `</%srow>`, t.prefix)
		}
		switch {
		case t.opens == "dimension":
			t.set("ref", fmt.Sprint("A1:", spot{max(last.row, height-1), last.column}))
		case t.opens == "autoFilter":
			t.set("ref", reaching(t.attr("ref"), last))
		case t.opens == "col":
			formats, t.raw = append(formats, *t), nil
		case t.opens == "cols", t.closes == "cols", t.closes == "col":
			t.raw = nil
		case t.opens == "sheetData":
			t.precede("<:cols>" + f.widthsAmong(formats) + "</:cols>")
		case t.opens == "row":
			if writing = len(rows) > 0 && rows[0].row == t.at.row; writing && t.attr("spans") != "" {
				t.set("spans", "")
			}
		case writing && (t.closes == "row" || t.opens == "c" && t.at.column >= f.at.column):
			if len(rows) > 0 && rows[0].row == t.at.row {
				err, rows = f.cells(w, t.prefix, rows[0]), rows[1:]
			}
			dropping = t.opens == "c" && t.at.column <= last.column
		}
		if dropping {
			t.raw, dropping = nil, t.closes != "c"
		}
		return err
	})
}

// widthsAmong gives the formats of a sheet's columns, with those of the added ones in their place.
func (f *filling) widthsAmong(formats []token) string {
	var before, own, after strings.Builder
	for _, t := range formats {
		from, to := t.number("min"), t.number("max")
		clip := func(w *strings.Builder, from, to int) {
			if from <= to {
				t.set("min", strconv.Itoa(from))
				t.set("max", strconv.Itoa(to))
				fmt.Fprintf(w, "%s</:col>", t.raw)
			}
		}
		clip(&before, from, min(to, f.at.column))
		clip(&after, max(from, f.last().column+2), to)
	}
	for i, width := range f.widths {
		fmt.Fprintf(&own, `<:col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, f.at.column+i+1, width)
	}
	return before.String() + own.String() + after.String()
}

var escapeLike = regexp.MustCompile(`^_x[[:xdigit:]]{4}`)

// cellTexts cuts a text into what cells can hold. What XML cannot carry is written as _xHHHH_, and so is the
// underscore of what would read as that.
func cellTexts(text string) (pieces []string) {
	piece, length := make([]byte, 0, min(len(text), excelize.TotalCellChars)), 0
	for i, r := range text {
		spelt, units := string(r), utf16.RuneLen(r)
		if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff || r == '_' && escapeLike.MatchString(text[i:]) {
			spelt, units = fmt.Sprintf("_x%04X_", r), len("_x0000_")
		}
		if length += units; length > excelize.TotalCellChars {
			pieces, piece, length = append(pieces, string(piece)), piece[:0], units
		}
		piece = append(piece, spelt...)
	}
	if length > 0 {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

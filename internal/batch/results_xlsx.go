package batch

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
)

// writeWorkbook puts each result beside its row of the original workbook. Those that have none get a sheet of their own.
func (o Output) writeWorkbook(w io.Writer, results iter.Seq2[enqueue.Result, error]) (notes []string, err error) {
	book, err := o.original()
	if err != nil {
		notes = append(notes, fmt.Sprintf("this is a new workbook, without the other sheets of the batch's own: %v", err))
	}
	spool, err := newSpool()
	if err != nil {
		return nil, err
	}
	defer spool.close()
	seats, beside, rest, onlyThen := seating{book: book, part: o.Part}, &filling{spool: spool}, &filling{spool: spool}, true
	for result, err := range results {
		if err != nil {
			return nil, err
		} else if book != nil && result.Pruned {
			continue
		} else if row, found := seats.take(result); found {
			beside.add(row, nil, outcome(result))
			continue
		}
		input, err := inputOf(result)
		if err != nil {
			return nil, err
		}
		rest.add(len(rest.rows)+1, input, outcome(result))
		onlyThen = onlyThen && result.ID == enqueue.ThenID
	}
	if n := beside.continued + rest.continued; n > 0 {
		notes = append(notes, fmt.Sprintf("texts that are longer than a cell's %d characters go on in the columns marked \"continued\": %d", excelize.TotalCellChars, n))
	}
	if book == nil {
		return notes, writeNew(w, rest)
	}
	out := book.copy()
	if s := seats.sheet; s != nil {
		beside.at, beside.style = spot{s.header, s.width}, s.styles[spot{s.header, len(s.names) - 1}]
		if err := beside.lay(s.names); err != nil {
			return nil, err
		} else if rest.style = beside.style; !out.fill(s, beside) {
			notes = append(notes, "before you sort the sheet, extend its table or filter over the new columns")
		}
	}
	if name := freeName("Results", "cbq ", book.GetSheetList()); len(rest.rows) > 0 {
		note := fmt.Sprintf("results that fit no row of the workbook as it is now are on the sheet %q: %d", name, len(rest.rows))
		if onlyThen {
			note = fmt.Sprintf("the result of the prompt that follows the rows is on the sheet %q", name)
		}
		if err := rest.lay(nil); err != nil {
			return nil, err
		}
		notes = append(notes, note)
		out.table(out.addSheet(name), rest)
	}
	return notes, out.write(w)
}

// writeNew writes a workbook of one sheet.
func writeNew(w io.Writer, rows *filling) error {
	const name = "Results"
	empty := excelize.NewFile()
	bold, err := empty.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err = cmp.Or(err, empty.SetSheetName(empty.GetSheetName(0), name), rows.lay(nil)); err != nil {
		return err
	}
	content, err := empty.WriteToBuffer()
	if err != nil {
		return err
	}
	book, err := openWorkbook(content)
	if err != nil {
		return err
	}
	out := book.copy()
	rows.style = strconv.Itoa(bold)
	out.table(book.pathOf(name), rows)
	return out.write(w)
}

// original is nil, with no error, if the batch was not read from a workbook.
func (o Output) original() (*workbook, error) {
	if o.Original == nil {
		return nil, nil
	}
	content, isWorkbook := sniff(o.Original)
	if !isWorkbook {
		return nil, nil
	}
	book, err := openWorkbook(content)
	if err != nil {
		return nil, err
	}
	if book.part("xl/vbaProject.bin") != nil {
		return nil, errors.New("it has macros, which an .xlsx cannot hold")
	}
	return book, nil
}

func freeName(name, prefix string, taken []string) string {
	for slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }) {
		name = prefix + name
	}
	return name
}

// seating finds each result's row in the batch's sheet. A row is found by all that it says, so it may have been sorted
// or moved since, and no answer stands beside a row that was edited.
type seating struct {
	book *workbook
	part string

	// The first result that is a row of the file sets these.
	names []string
	sheet *sheet
	free  map[[sha256.Size]byte][]int
}

var unnamed = regexp.MustCompile(`^column_\d+$`)

func (s *seating) take(result enqueue.Result) (row int, found bool) {
	if s.book == nil {
		return 0, false
	}
	input, _ := parseObject(result.Input) // one that is no row of the file has none
	if s.names == nil {
		s.open(input)
	}
	key := s.key(input)
	if rows := s.free[key]; len(rows) > 0 {
		s.free[key] = rows[1:]
		return rows[0], true
	}
	return 0, false
}

func (s *seating) open(input cells) {
	for _, c := range input {
		if !unnamed.MatchString(c.name) {
			s.names = append(s.names, plainName(c.name))
		}
	}
	if s.names == nil {
		return
	}
	name := ""
	for _, sheet := range s.book.GetSheetList() {
		if partOf(sheet) == s.part {
			name = sheet
		}
	}
	if sheet, err := s.book.choose(name, s.names); err == nil { // otherwise no result fits a row, and a note says so
		s.sheet, s.free = sheet, map[[sha256.Size]byte][]int{}
		for row, values := range s.sheet.body {
			key := s.key(nameCells(s.sheet.names, values))
			s.free[key] = append(s.free[key], row)
		}
	}
}

// key is what a row says in the named columns.
func (s *seating) key(row cells) [sha256.Size]byte {
	var key []string
	for _, c := range row {
		if name := plainName(c.name); slices.Contains(s.names, name) {
			key = append(key, name+"\x00"+c.text())
		}
	}
	slices.Sort(key)
	return sha256.Sum256([]byte(strings.Join(key, "\x00")))
}

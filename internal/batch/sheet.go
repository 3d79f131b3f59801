package batch

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// spot is a cell's row and column, counted from 0.
type spot struct{ row, column int }

func (s spot) String() string {
	name, _ := excelize.CoordinatesToCellName(s.column+1, s.row+1) // past the last column it is "", which every call refuses
	return name
}

func (s spot) letters() string { return strings.TrimRight(s.String(), "0123456789") }

// sheet is a table in a workbook, with each cell as it is shown.
type sheet struct {
	survey
	name, path string
	rows       [][]string

	header int
	names  []string
}

// read returns a sheet beside its error if it could be read, and has no such header.
func (w *workbook) read(name string, needed []string) (s *sheet, err error) {
	s = &sheet{name: name, path: w.pathOf(name)}
	if s.survey, err = surveyOf(w.part(s.path)); err == nil {
		err = s.readRows(w)
	}
	if err == nil {
		if err := s.findHeader(needed); err != nil {
			return s, fmt.Errorf("sheet %q: %w", name, err)
		}
		err = s.checkSize()
	}
	if err != nil {
		return nil, fmt.Errorf("sheet %q cannot be read: %w", name, err)
	}
	return s, nil
}

// A workbook stores a text once, however many cells show it.
var errTooMuchText = fmt.Errorf("its cells show more text than the limit of %d MiB", MaxFileBytes>>20)

func textSize(values []string) (size int) {
	for _, value := range values {
		size += len(value)
	}
	return size
}

func (s *sheet) readRows(w *workbook) error {
	rows, err := w.Rows(s.name)
	if err != nil {
		return err
	}
	for at, size := 0, 0; at < s.height && rows.Next(); at++ {
		values, err := rows.Columns()
		if err != nil {
			return err
		} else if size += textSize(values); size > MaxFileBytes {
			return errTooMuchText
		}
		if len(values) > 0 {
			s.rows = append(append(s.rows, make([][]string, at-len(s.rows))...), slices.Clone(values))
		}
	}
	return rows.Close()
}

// checkSize counts the rows as a batch has them: as wide as the header, and with each merged cell in all its rows.
func (s *sheet) checkSize() error {
	cells, size := 0, 0
	for _, values := range s.body {
		if cells, size = cells+len(values), size+textSize(values); cells > MaxCells {
			return errTooManyCells
		} else if size > MaxFileBytes {
			return errTooMuchText
		}
	}
	return nil
}

// own is what a cell itself shows, which is nothing if it is merged into another.
func (s *sheet) own(at spot) string {
	if _, covered := s.mergedInto(at); covered || at.column >= len(s.rows[at.row]) {
		return ""
	}
	return s.rows[at.row][at.column]
}

// shown is a cell's own value, or that of the cell into which it is merged.
func (s *sheet) shown(at spot) string {
	if first, covered := s.mergedInto(at); covered {
		at = first
	}
	return s.own(at)
}

// asNames reads a row as a header. A name that is merged over several columns is the first one's.
func (s *sheet) asNames(row int) (names []string, continued bool) {
	names = make([]string, s.width)
	for column := range names {
		if first, covered := s.mergedInto(spot{row, column}); !covered || first.column == column {
			names[column], continued = strings.Join(strings.Fields(s.shown(spot{row, column})), " "), continued || covered
		}
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names, continued
}

func (s *sheet) findHeader(needed []string) error {
	var widest []string
	for row := range min(len(s.rows), headerSearch) {
		names, continued := s.asNames(row)
		if filled(names) > filled(widest) {
			widest = names
		}
		switch {
		case !hasNames(names, needed):
		case s.names == nil, continued && row == s.header+1: // a header of two tiers ends with its lower one
			s.header, s.names = row, names
		case filled(s.names) == 1 && filled(names) > 1:
			return fmt.Errorf("both row %d and row %d could be the header; change the title", s.header+1, row+1)
		}
	}
	if s.names == nil {
		return fmt.Errorf("none of the first %d rows is a header with the columns %q (the fullest is %.40q); %s", headerSearch, needed, widest[:min(len(widest), 20)], headerHint(needed))
	}
	return nil
}

// body lists the rows below the header that have something of their own, each with its values.
func (s *sheet) body(yield func(int, []string) bool) {
	for row := s.header + 1; row < len(s.rows); row++ {
		if filled(s.rows[row]) == 0 {
			continue
		}
		values, own := make([]string, max(len(s.names), len(s.rows[row]))), false
		for column := range values {
			at := spot{row, column}
			if values[column] = s.own(at); column < len(s.names) && s.names[column] != "" {
				values[column] = s.shown(at)
			}
			own = own || strings.TrimSpace(s.own(at)) != ""
		}
		again := filled(values) > 1 && slices.Equal(values, s.names) // the header, at the top of each page
		if own && !again && !yield(row, values) {
			return
		}
	}
}

// records gives the rows. The columns that are needed make the prompt, and those that are used say how it is sent.
func (s *sheet) records(needed []string, used func(name string) bool) iter.Seq2[record, error] {
	var neededAt, usedAt []int
	for column, name := range s.names {
		if slices.Contains(needed, plainName(name)) {
			neededAt, usedAt = append(neededAt, column), append(usedAt, column)
		} else if used(plainName(name)) {
			usedAt = append(usedAt, column)
		}
	}
	return func(yield func(record, error) bool) {
		if err := s.checkFormulas(usedAt); err != nil {
			yield(record{}, err)
			return
		}
		for row, values := range s.body {
			if !yield(record{line: row + 1, cells: nameCells(s.names, values), hidden: s.hidden[row], unfit: s.unfit(row, neededAt, usedAt)}, nil) {
				return
			}
		}
	}
}

// checkFormulas refuses a formula whose value is not in the file, as it would pass for a blank cell.
func (s *sheet) checkFormulas(columns []int) error {
	for row := s.header + 1; row < len(s.rows); row++ {
		for _, column := range columns {
			at := spot{row, column}
			if mayBeEmpty, blank := s.blank[at]; blank && s.shown(at) == "" && (!mayBeEmpty || !s.calculated) {
				return fmt.Errorf("sheet %q: the formula in %s has no saved value; open the workbook in a spreadsheet, and save it", s.name, at)
			}
		}
	}
	return nil
}

// isTotal reports whether a row that is the last, or calls itself a total, adds up a column in which it stands.
func (s *sheet) isTotal(row int) bool {
	return s.sums[row] && (row == len(s.rows)-1 || strings.Contains(strings.ToLower(strings.Join(s.rows[row], " ")), "total"))
}

// unfit says why a row asks nothing, though it may have text where a prompt goes.
func (s *sheet) unfit(row int, needed, used []int) string {
	for column := range s.names {
		if first, covered := s.mergedInto(spot{row, column}); covered && first.row == row && s.names[column] != "" && s.own(first) != "" && filled(s.rows[row]) == 1 {
			return "a heading"
		}
	}
	if s.isTotal(row) {
		return "a total"
	}
	for _, column := range used {
		if at, _ := s.mergedInto(spot{row, column}); s.errors[at] {
			return fmt.Sprintf("%s shows %s", at, s.shown(at))
		}
	}
	fromAbove := false
	for _, column := range needed {
		at := spot{row, column}
		if first, covered := s.mergedInto(at); covered && first.row < row {
			fromAbove = true
		} else if strings.TrimSpace(s.shown(at)) != "" {
			return ""
		}
	}
	if fromAbove {
		return "merged with the row above"
	}
	return ""
}

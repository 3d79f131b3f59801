package batch

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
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

// sheet is a table in a workbook, with each cell as it is shown.
type sheet struct {
	book   *workbook
	name   string
	rows   [][]string
	hidden map[int]bool  // rows
	merged map[spot]spot // for a cell that is merged into another, that other
	width  int           // of all that is written or merged

	header int
	names  []string
}

func (w *workbook) read(name string, needed []string) (*sheet, error) {
	s := &sheet{book: w, name: name, hidden: map[int]bool{}, merged: map[spot]spot{}}
	if err := s.readRows(); err != nil {
		return nil, fmt.Errorf("sheet %q cannot be read: %w", name, err)
	}
	if err := cmp.Or(s.readMerges(), s.findHeader(needed)); err != nil {
		return nil, fmt.Errorf("sheet %q: %w", name, err)
	}
	return s, nil
}

func (s *sheet) readRows() error {
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return err
	}
	for at := 0; rows.Next(); at++ {
		hidden := rows.GetRowOpts().Hidden
		values, err := rows.Columns()
		if err != nil {
			return err
		}
		if len(values) > 0 {
			s.rows = append(append(s.rows, make([][]string, at-len(s.rows))...), values)
			s.hidden[at], s.width = hidden, max(s.width, len(values))
		}
	}
	return rows.Close()
}

func (s *sheet) readMerges() error {
	ranges, err := s.book.GetMergeCells(s.name, true)
	for _, area := range ranges {
		left, top, badStart := excelize.CellNameToCoordinates(area.GetStartAxis())
		right, bottom, badEnd := excelize.CellNameToCoordinates(area.GetEndAxis())
		if err := cmp.Or(badStart, badEnd); err != nil {
			return err
		}
		first, bottom := spot{top - 1, left - 1}, min(bottom, len(s.rows))
		if len(s.merged)+(bottom-first.row)*(right-first.column) > MaxCells {
			return fmt.Errorf("more cells are merged than the limit of %d", MaxCells)
		}
		for row := first.row; row < bottom; row++ {
			for column := first.column; column < right; column++ {
				s.merged[spot{row, column}] = first
			}
		}
		if delete(s.merged, first); right < excelize.MaxColumns { // a title may be merged over a whole row
			s.width = max(s.width, right)
		}
	}
	return err
}

// own is what a cell itself shows, which is nothing if it is merged into another.
func (s *sheet) own(at spot) string {
	if _, covered := s.merged[at]; covered || at.column >= len(s.rows[at.row]) {
		return ""
	}
	return s.rows[at.row][at.column]
}

// shown is a cell's own value, or that of the cell into which it is merged.
func (s *sheet) shown(at spot) string {
	if first, covered := s.merged[at]; covered {
		at = first
	}
	return s.own(at)
}

// asNames reads a row as a header. A name that is merged over several columns is the first one's.
func (s *sheet) asNames(row int) (names []string, continued bool) {
	names = make([]string, s.width)
	for column := range names {
		if first, covered := s.merged[spot{row, column}]; !covered || first.column == column {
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
			if column >= len(s.rows[row]) || s.shown(at) != "" {
				continue
			}
			formula, _ := s.book.GetCellFormula(s.name, at.String()) // the sheet has been read
			if kind, _ := s.book.GetCellType(s.name, at.String()); formula != "" && (kind != excelize.CellTypeFormula || s.book.uncalculated) {
				return fmt.Errorf("sheet %q: the formula in %s has no saved value; open the workbook in a spreadsheet, and save it", s.name, at)
			}
		}
	}
	return nil
}

// The formulas of a row of totals: over a range, and below one of Excel's tables.
var (
	rangeTotal = regexp.MustCompile(`^(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\((?:\d+,)?\$?([A-Z]+)\$?\d+:\$?([A-Z]+)\$?\d+\)$`)
	tableTotal = regexp.MustCompile(`^SUBTOTAL\(\d+,[^\[]*\[[^\[]+\]\)$`)
)

// isTotal reports whether a row that is the last, or calls itself a total, adds up a column in which it stands.
func (s *sheet) isTotal(row int) bool {
	if row < len(s.rows)-1 && !strings.Contains(strings.ToLower(strings.Join(s.rows[row], " ")), "total") {
		return false
	}
	for column := range s.rows[row] {
		letters, _ := excelize.ColumnNumberToName(column + 1) // it has a cell
		formula, _ := s.book.GetCellFormula(s.name, spot{row, column}.String())
		if match := rangeTotal.FindStringSubmatch(formula); match != nil && match[1] == letters && match[2] == letters || tableTotal.MatchString(formula) {
			return true
		}
	}
	return false
}

// unfit says why a row asks nothing, though it may have text where a prompt goes.
func (s *sheet) unfit(row int, needed, used []int) string {
	for column := range s.names {
		if first, covered := s.merged[spot{row, column}]; covered && first.row == row && s.names[column] != "" && s.own(first) != "" && filled(s.rows[row]) == 1 {
			return "a heading"
		}
	}
	if s.isTotal(row) {
		return "a total"
	}
	for _, column := range used {
		if at := (spot{row, column}); strings.HasPrefix(s.shown(at), "#") {
			if kind, _ := s.book.GetCellType(s.name, at.String()); kind == excelize.CellTypeError {
				return fmt.Sprintf("%s shows %s", at, s.shown(at))
			}
		}
	}
	fromAbove := false
	for _, column := range needed {
		at := spot{row, column}
		if first, covered := s.merged[at]; covered && first.row < row {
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

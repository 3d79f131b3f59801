package batch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
)

// area is a rectangle of cells, by its first and last.
type area struct{ from, to spot }

func areaOf(ref string) area {
	first, last, _ := strings.Cut(ref, ":")
	left, top, _ := excelize.CellNameToCoordinates(first) // what is no cell lies before all
	right, bottom, _ := excelize.CellNameToCoordinates(cmp.Or(last, first))
	return area{spot{top - 1, left - 1}, spot{bottom - 1, right - 1}}
}

// survey is what a sheet says besides its values.
type survey struct {
	width, height int          // of all that is written or merged
	hidden        map[int]bool // rows
	sums          map[int]bool // rows that add up a column in which they stand
	errors        map[spot]bool
	// blank has the formulas that have no value. True means that this may be their value, an empty text.
	blank      map[spot]bool
	calculated bool            // a spreadsheet has worked its formulas out
	styles     map[spot]string // of the rows that may be the header
	merges     [][]*area       // by row, from the left
}

// The formulas of a row of totals: over a range, and below one of Excel's tables.
var (
	rangeTotal = regexp.MustCompile(`^(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\((?:\d+,)?\$?([A-Z]+)\$?\d+:\$?([A-Z]+)\$?\d+\)$`)
	tableTotal = regexp.MustCompile(`^SUBTOTAL\(\d+,[^\[]*\[[^\[]+\]\)$`)
)

func sumsItsColumn(formula []byte, at spot) bool {
	match := rangeTotal.FindSubmatch(formula)
	return match != nil && string(match[1]) == at.letters() && string(match[2]) == at.letters() || tableTotal.Match(formula)
}

var errTooManyCells = fmt.Errorf("its rows reach over more cells than the limit of %d; delete the unused columns, or save it as \"CSV UTF-8\"", MaxCells)

func surveyOf(part []byte) (s survey, err error) {
	s = survey{hidden: map[int]bool{}, sums: map[int]bool{}, errors: map[spot]bool{}, blank: map[spot]bool{}, styles: map[spot]string{}}
	var merges []*area
	var kind string
	var formula, slot, value bool // of the cell
	cells, reach, rows := 0, 0, 0
	err = walk(part, func(t *token) error {
		switch {
		case t.opens == "row":
			if cells, reach, rows = cells+reach, 0, rows+min(reach, 1); t.attr("hidden") == "1" || t.attr("hidden") == "true" {
				s.hidden[t.at.row] = true
			}
		case t.opens == "c":
			if kind, formula, slot, value = t.attr("t"), false, false, false; t.at.row < headerSearch {
				s.styles[t.at] = t.attr("s")
			}
		case t.opens == "mergeCell":
			merges = append(merges, new(areaOf(t.attr("ref"))))
		case t.textOf == "f" && sumsItsColumn(t.text, t.at):
			s.sums[t.at.row] = true
		case t.closes != "c":
			formula, slot, value = formula || t.opens == "f", slot || t.opens == "v", value || t.textOf == "v" || t.opens == "is"
		case formula || value:
			if kind == "e" {
				s.errors[t.at] = true
			}
			if !value {
				s.blank[t.at] = kind == "str"
			}
			s.calculated = s.calculated || formula && (value || slot && kind == "str")
			reach, s.width, s.height = max(reach, t.at.column+1), max(s.width, t.at.column+1), max(s.height, t.at.row+1)
		}
		if cells+reach > MaxCells {
			return errTooManyCells
		} else if rows > enqueue.MaxBatchRows+headerSearch {
			return fmt.Errorf("it has more rows than the limit of %d", enqueue.MaxBatchRows)
		}
		return nil
	})
	if err != nil {
		return s, err
	}
	return s, s.place(merges)
}

func (s *survey) place(merges []*area) error {
	rows := 0
	for _, merge := range merges {
		if min(merge.from.row, merge.from.column, merge.to.row, merge.to.column) < 0 {
			return errDamaged
		} else if rows += max(min(merge.to.row+1, s.height)-merge.from.row, 0); rows > MaxCells {
			return errTooManyCells
		}
	}
	slices.SortFunc(merges, func(a, b *area) int { return a.from.column - b.from.column })
	s.merges = make([][]*area, s.height)
	for _, merge := range merges {
		for row := merge.from.row; row <= merge.to.row && row < s.height; row++ {
			s.merges[row] = append(s.merges[row], merge)
		}
		if merge.to.column+1 < excelize.MaxColumns { // a title may be merged over a whole row
			s.width = max(s.width, merge.to.column+1)
		}
	}
	return nil
}

// mergedInto is the other cell into which one is merged, if it is.
func (s *survey) mergedInto(at spot) (first spot, covered bool) {
	row := s.merges[at.row]
	i, _ := slices.BinarySearchFunc(row, at.column, func(merge *area, column int) int { return merge.to.column - column })
	if i == len(row) || row[i].from.column > at.column {
		return at, false
	}
	return row[i].from, row[i].from != at
}

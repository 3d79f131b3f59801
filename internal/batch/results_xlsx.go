package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
)

// answered is a result on its way into a sheet.
type answered struct {
	row            int
	input, outcome cells
	result         enqueue.Result
}

// writeWorkbook puts each result beside its row of the original workbook. Those that have none get a sheet of their own.
func (o Output) writeWorkbook(w io.Writer, results iter.Seq2[enqueue.Result, error]) (notes []string, err error) {
	var all []answered
	for result, err := range results {
		input, bad := inputOf(result)
		if err := cmp.Or(err, bad); err != nil {
			return nil, err
		}
		all = append(all, answered{input: input, outcome: outcome(result), result: result})
	}
	p, rest := &printer{}, all
	book, err := o.original()
	if err != nil {
		p.notes = append(p.notes, fmt.Sprintf("this is a new workbook, without the other sheets of the batch's own: %v", err))
	}
	if book == nil {
		p.File, p.sheet = excelize.NewFile(), "Results"
		p.check(p.SetSheetName(p.GetSheetName(0), p.sheet))
	} else {
		p.File, p.sheet = book.File, freeName("Results", "cbq ", book.GetSheetList())
		if rest = p.besideRows(book, o.Part, all); len(rest) > 0 {
			_, err := p.NewSheet(p.sheet)
			p.check(err)
			note := fmt.Sprintf("results that fit no row of the workbook as it is now are on the sheet %q: %d", p.sheet, len(rest))
			if len(rest) == 1 && rest[0].result.ID == enqueue.ThenID {
				note = fmt.Sprintf("the result of the prompt that follows the rows is on the sheet %q", p.sheet)
			}
			p.notes = append(p.notes, note)
		}
	}
	if book == nil || len(rest) > 0 {
		p.table(rest)
	}
	if p.continued > 0 {
		p.notes = append(p.notes, fmt.Sprintf("texts that are longer than a cell's %d characters go on in the columns marked \"continued\": %d", excelize.TotalCellChars, p.continued))
	}
	if p.Path = "results.xlsx"; p.err != nil { // the extension gives the content type, also to what was a template
		return nil, p.err
	}
	return p.notes, p.Write(w)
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
	if _, macros := book.Pkg.Load("xl/vbaProject.bin"); macros {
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

// printer writes into a workbook, and keeps its first error.
type printer struct {
	*excelize.File
	sheet     string // for a table of cbq's own
	continued int    // texts that took several cells
	notes     []string
	err       error
}

func (p *printer) check(err error) { p.err = cmp.Or(p.err, err) }

var unnamed = regexp.MustCompile(`^column_\d+$`)

// rowKey is what a row says in the named columns.
func rowKey(row cells, names []string) string {
	var key []string
	for _, c := range row {
		if slices.Contains(names, plainName(c.name)) {
			key = append(key, plainName(c.name)+"\x00"+c.text())
		}
	}
	slices.Sort(key)
	return strings.Join(key, "\x00")
}

// besideRows adds columns to the batch's sheet, and returns the results that fit no row. A row is found by all that it
// says, so it may have been sorted or moved since, and no answer stands beside a row that was edited.
func (p *printer) besideRows(book *workbook, part string, all []answered) (rest []answered) {
	all = slices.DeleteFunc(all, func(a answered) bool { return a.result.Pruned })
	inputs, names := make([]cells, len(all)), []string{}
	for i, a := range all {
		if inputs[i], _ = parseObject(a.result.Input); len(names) == 0 { // one that is no row of the file has none
			for _, c := range slices.DeleteFunc(slices.Clone(inputs[i]), func(c cell) bool { return unnamed.MatchString(c.name) }) {
				names = append(names, plainName(c.name))
			}
		}
	}
	sheets := book.GetSheetList()
	at := slices.IndexFunc(sheets, func(name string) bool { return partOf(name) == part })
	name := ""
	if at >= 0 {
		name = sheets[at]
	}
	s, err := book.choose(name, names)
	if err != nil || len(names) == 0 {
		return all
	}
	free := map[string][]int{}
	for row, values := range s.body {
		key := rowKey(nameCells(s.names, values), names)
		free[key] = append(free[key], row)
	}
	var placed []answered
	for i, a := range all {
		if key := rowKey(inputs[i], names); len(free[key]) == 0 {
			rest = append(rest, a)
		} else {
			a.row, a.input, free[key] = free[key][0], nil, free[key][1:]
			placed = append(placed, a)
		}
	}
	style, err := p.GetCellStyle(s.name, spot{s.header, len(s.names) - 1}.String())
	p.check(err)
	added := p.columns(s.name, spot{s.header, s.width}, style, s.names, placed)
	if !p.widen(s, added) {
		p.notes = append(p.notes, "before you sort the sheet, extend its table or filter over the new columns")
	}
	return rest
}

// table fills cbq's own sheet.
func (p *printer) table(rows []answered) {
	for i := range rows {
		rows[i].row = i + 1
	}
	bold, err := p.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	p.check(err)
	titles := p.columns(p.sheet, spot{}, bold, nil, rows)
	p.check(p.SetSheetDimension(p.sheet, fmt.Sprint("A1:", spot{len(rows), len(titles) - 1})))
	p.check(p.SetPanes(p.sheet, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}))
}

// columns writes names, from a spot rightwards, and below each what the rows have of that name.
func (p *printer) columns(sheet string, at spot, style int, taken []string, rows []answered) (titles []string) {
	var heads heading
	values := map[string]map[int]cell{}
	for _, a := range rows {
		heads.add(a.input, a.outcome)
		for _, c := range slices.Concat(a.input, a.outcome) {
			if values[c.name] == nil {
				values[c.name] = map[int]cell{}
			}
			values[c.name][a.row] = c
		}
	}
	for _, name := range heads.names() {
		title, span, longest := freeName(name, "cbq_", taken), 1, 0
		for _, a := range rows {
			c := values[name][a.row]
			span, longest = max(span, p.set(sheet, spot{a.row, at.column}, c)), max(longest, len(c.value))
		}
		for n := range span {
			head := title
			if n > 0 {
				head = fmt.Sprintf("%s (continued %d)", title, n)
			}
			column, _ := excelize.ColumnNumberToName(at.column + 1) // the next call refuses one past the last
			p.set(sheet, at, cell{value: quote(head)})
			p.check(p.SetCellStyle(sheet, at.String(), at.String(), style))
			p.check(p.SetColWidth(sheet, column, column, float64(min(max(longest, len(head)+2), 60))))
			p.check(p.SetColVisible(sheet, column, true))
			at.column, titles = at.column+1, append(titles, head)
		}
	}
	return titles
}

// exactNumber is one that Excel, which keeps 15 digits, does not round.
var exactNumber = regexp.MustCompile(`^-?[\d.]{1,15}$`)

// set writes a number as one, and all else as text, which is never a formula. It returns how many cells that took.
func (p *printer) set(sheet string, at spot, c cell) int {
	if exactNumber.Match(c.value) {
		number, _ := strconv.ParseFloat(string(c.value), 64) // it is JSON
		p.check(p.SetCellFloat(sheet, at.String(), number, -1, 64))
		return 1
	}
	pieces := cellTexts(c.text())
	for i, piece := range pieces {
		p.check(p.SetCellStr(sheet, spot{at.row, at.column + i}.String(), piece))
	}
	if len(pieces) > 1 {
		p.continued++
	}
	return len(pieces)
}

var escapeLike = regexp.MustCompile(`^_x[[:xdigit:]]{4}`)

// cellTexts cuts a text into what cells can hold. What XML cannot carry is written as _xHHHH_, and so is the
// underscore of what would read as that.
func cellTexts(text string) (pieces []string) {
	var piece strings.Builder
	length := 0
	for i, r := range text {
		spelt, units := string(r), utf16.RuneLen(r)
		if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff || r == '_' && escapeLike.MatchString(text[i:]) {
			spelt, units = fmt.Sprintf("_x%04X_", r), len("_x0000_")
		}
		if length += units; length > excelize.TotalCellChars {
			pieces, length = append(pieces, piece.String()), units
			piece.Reset()
		}
		piece.WriteString(spelt)
	}
	if length > 0 {
		pieces = append(pieces, piece.String())
	}
	return pieces
}

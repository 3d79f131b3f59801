package batch

import (
	"bytes"
	"fmt"
	"html"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

var (
	tableRange   = regexp.MustCompile(`(<(?:table|autoFilter)\b[^>]*\sref="[A-Z]+\d+:)[A-Z]+`)
	tableCount   = regexp.MustCompile(`(<tableColumns count=")\d+`)
	tableColumns = regexp.MustCompile(`<tableColumn\b[^>]*\sid="(\d+)"`)
	lastColumn   = regexp.MustCompile(`[A-Z]+(\$?\d+)$`)
)

// widen takes the added columns into the sheet's extent, past which some programs do not read, and into its table or
// filter, since Excel sorts only what lies in those. It reports whether sorting then keeps answers with their rows.
func (p *printer) widen(s *sheet, added []string) bool {
	last, _ := excelize.ColumnNumberToName(s.width + len(added)) // it has been written
	extent := fmt.Sprint("A1:", last, len(s.rows))
	p.check(p.SetSheetDimension(s.name, extent))
	p.widenFilter(s.name, extent, last)
	tables, err := p.GetTables(s.name)
	p.check(err)
	for _, table := range tables {
		if from, to := corners(table.Range); from.row == s.header && to.column == s.width-1 {
			return p.widenTable(table.Name, last, added)
		}
	}
	return len(tables) == 0
}

// widenFilter finds the sheet by its extent. excelize can only make a filter anew, which loses what it is set to, and
// the sheet's colour and page set-up.
func (p *printer) widenFilter(sheet, extent, last string) {
	for _, loaded := range p.Sheet.Range {
		fields := reflect.ValueOf(loaded).Elem()
		size, filter := fields.FieldByName("Dimension").Elem(), fields.FieldByName("AutoFilter").Elem()
		if !size.IsValid() || !filter.IsValid() || size.FieldByName("Ref").String() != extent {
			continue
		}
		area := filter.FieldByName("Ref")
		area.SetString(lastColumn.ReplaceAllString(area.String(), last+"$1"))
		for i, name := range p.GetDefinedName() {
			if name.Name == "_xlnm._FilterDatabase" && name.Scope == sheet {
				p.WorkBook.DefinedNames.DefinedName[i].Data = lastColumn.ReplaceAllString(name.RefersTo, last+"$1")
			}
		}
	}
}

func corners(area string) (from, to spot) {
	first, last, _ := strings.Cut(area, ":")
	left, top, _ := excelize.CellNameToCoordinates(first) // what is no cell lies before all
	right, bottom, _ := excelize.CellNameToCoordinates(last)
	return spot{top - 1, left - 1}, spot{bottom - 1, right - 1}
}

// part names a part of the workbook that holds all these texts, as it was read.
func (p *printer) part(texts ...string) string {
	for name, part := range p.Pkg.Range {
		xml, _ := part.([]byte)
		if !slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(xml, []byte(text)) }) {
			return name.(string)
		}
	}
	return ""
}

// widenTable edits the table's XML, since excelize can only make a table anew, without its formulas and totals.
func (p *printer) widenTable(name, last string, added []string) bool {
	const end = "</tableColumns>"
	path := p.part(` displayName="`+name+`"`, end)
	part, found := p.Pkg.Load(path)
	if !found {
		return false
	}
	xml, id, columns := string(part.([]byte)), 0, ""
	had := tableColumns.FindAllStringSubmatch(xml, -1)
	for _, match := range had {
		n, _ := strconv.Atoi(match[1]) // it is digits
		id = max(id, n)
	}
	for i, title := range added {
		columns += fmt.Sprintf(`<tableColumn id="%d" name="%s"/>`, id+1+i, html.EscapeString(title))
	}
	xml = tableCount.ReplaceAllString(tableRange.ReplaceAllString(xml, "${1}"+last), fmt.Sprint("${1}", len(had)+len(added)))
	p.Pkg.Store(path, []byte(strings.Replace(xml, end, columns+end, 1)))
	return true
}

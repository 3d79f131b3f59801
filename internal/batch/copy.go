package batch

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

const contentTypes = "[Content_Types].xml"

// bookCopy is a workbook on its way out. A part that is not changed keeps its bytes.
type bookCopy struct {
	*workbook
	changed map[string]func(*bufio.Writer) error
	err     error // of the first change that failed
}

func (w *workbook) copy() *bookCopy {
	c := &bookCopy{workbook: w, changed: map[string]func(*bufio.Writer) error{}}
	c.change(contentTypes, func(t *token) { // it may have been a template
		if t.opens == "Override" && strings.TrimPrefix(t.attr("PartName"), "/") == w.main {
			t.set("ContentType", excelize.ContentTypeSheetML)
		}
	})
	return c
}

// change edits a small part.
func (c *bookCopy) change(name string, change func(*token)) {
	var edited bytes.Buffer
	c.err = cmp.Or(c.err, edit(&edited, c.part(name), func(t *token) error { change(t); return nil }))
	c.Pkg.Store(name, edited.Bytes())
	c.changed[name] = func(w *bufio.Writer) error {
		_, err := edited.WriteTo(w)
		return err
	}
}

// extend adds XML at the end of an element.
func (c *bookCopy) extend(part, element, added string) {
	c.change(part, func(t *token) {
		if t.closes == element {
			t.precede(added)
		}
	})
}

var lastColumn = regexp.MustCompile(`(:\$?)[A-Z]+(\$?\d+)$`)

// reaching is a range that now ends in a cell's column.
func reaching(ref string, last spot) string {
	return lastColumn.ReplaceAllString(ref, "${1}"+last.letters()+"${2}")
}

// fill adds columns to a sheet, and to its table or filter. It reports whether sorting then keeps answers with their rows.
func (c *bookCopy) fill(s *sheet, f *filling) (sorts bool) {
	c.changed[s.path] = func(w *bufio.Writer) error { return f.into(w, c.part(s.path), s.height) }
	filter, place := false, strconv.Itoa(slices.Index(c.GetSheetList(), s.name))
	c.change(c.main, func(t *token) {
		if t.opens == "definedName" {
			filter = t.attr("name") == "_xlnm._FilterDatabase" && t.attr("localSheetId") == place
		} else if t.textOf == "definedName" && filter {
			t.raw = []byte(escaper.Replace(reaching(string(t.text), f.last())))
		}
	})
	tables := c.related(s.path, "table")
	for _, table := range tables {
		sorts = c.widenTable(table, f) || sorts
	}
	return sorts || len(tables) == 0
}

// widenTable takes the columns into a table, if they adjoin it. One that a query fills has only the query's columns.
func (c *bookCopy) widenTable(part string, f *filling) (adjoins bool) {
	id := 0
	c.change(part, func(t *token) {
		if t.opens == "table" {
			table := areaOf(t.attr("ref"))
			adjoins = table.from.row == f.at.row && table.to.column == f.at.column-1 && t.attr("tableType") != "queryTable"
		}
		switch {
		case !adjoins:
		case t.opens == "table", t.opens == "autoFilter":
			t.set("ref", reaching(t.attr("ref"), f.last()))
		case t.opens == "tableColumns":
			t.set("count", strconv.Itoa(t.number("count")+len(f.titles)))
		case t.opens == "tableColumn":
			id = max(id, t.number("id"))
		case t.closes == "tableColumns":
			for i, title := range slices.Backward(f.titles) {
				t.precede(fmt.Sprintf(`<:tableColumn id="%d" name="%s"/>`, id+1+i, escaper.Replace(title)))
			}
		}
	})
	return adjoins
}

// addSheet adds an empty sheet, and names its part.
func (c *bookCopy) addSheet(name string) (part string) {
	id := 0
	for _, sheet := range c.WorkBook.Sheets.Sheet {
		id = max(id, sheet.SheetID)
	}
	for part == "" || c.part(part) != nil || bytes.Contains(c.part(relationsOf(c.main)), fmt.Appendf(nil, `"rId%d"`, id)) {
		id++
		part = path.Join(path.Dir(c.main), fmt.Sprintf("worksheets/sheet%d.xml", id))
	}
	_, relations := c.namespaces()
	c.extend(c.main, "sheets", fmt.Sprintf(`<:sheet xmlns:r="%s" name="%s" sheetId="%d" r:id="rId%[3]d"/>`, relations, name, id))
	c.extend(relationsOf(c.main), "Relationships", fmt.Sprintf(`<:Relationship Id="rId%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, id, relations))
	c.extend(contentTypes, "Types", fmt.Sprintf(`<:Override PartName="/%s" ContentType="%s"/>`, escaper.Replace(part), excelize.ContentTypeSpreadSheetMLWorksheet))
	return part
}

// namespaces are those of sheets and of relations, which differ in a workbook that was saved as Strict Open XML.
func (c *bookCopy) namespaces() (sheets, relations string) {
	if bytes.Contains(c.part(c.main), []byte(excelize.StrictNameSpaceSpreadSheet)) {
		return excelize.StrictNameSpaceSpreadSheet, excelize.StrictSourceRelationship
	}
	return excelize.NameSpaceSpreadSheet.Value, excelize.SourceRelationship.Value
}

// table makes a part a sheet of nothing but the columns, with their titles frozen.
func (c *bookCopy) table(part string, f *filling) {
	sheets, _ := c.namespaces()
	empty := `<worksheet xmlns="` + sheets + `"><dimension ref="A1"/><sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><sheetData/></worksheet>`
	c.changed[part] = func(w *bufio.Writer) error { return f.into(w, []byte(empty), 0) }
}

func (c *bookCopy) write(w io.Writer) error {
	out, names := zip.NewWriter(w), slices.Sorted(maps.Keys(c.changed))
	for i := 0; i < len(names) && c.err == nil; i++ {
		part, err := out.Create(names[i])
		if err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(part, 64<<10)
		c.err = cmp.Or(c.changed[names[i]](buffered), buffered.Flush())
	}
	for _, part := range c.archive.File {
		isIt := func(name string) bool { return strings.EqualFold(name, strings.ReplaceAll(part.Name, `\`, "/")) }
		if c.err == nil && !part.Mode().IsDir() && !slices.ContainsFunc(names, isIt) {
			c.err = out.Copy(part)
		}
	}
	if c.err != nil {
		return c.err
	}
	return out.Close()
}

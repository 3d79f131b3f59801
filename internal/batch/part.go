package batch

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A workbook is a zip of XML parts. excelize takes about a kilobyte for each cell of a sheet that it is asked anything
// about but its values, and writes every part anew. So all else is read and edited here, a tag at a time.

// part is the content of one of a workbook's files, or nil.
func (w *workbook) part(name string) []byte {
	stored, _ := w.Pkg.Load(name)
	content, _ := stored.([]byte)
	return content
}

func relationsOf(part string) string {
	dir, name := path.Split(part)
	return dir + "_rels/" + name + ".rels"
}

// related names the parts of a kind to which a part refers, by their ids. The workbook's own file is the part "".
func (w *workbook) related(part, kind string) map[string]string {
	found := map[string]string{}
	_ = walk(w.part(relationsOf(part)), func(t *token) error { // what cannot be read refers to nothing
		if t.opens == "Relationship" && path.Base(t.attr("Type")) == kind {
			target, absolute := strings.CutPrefix(strings.ReplaceAll(t.attr("Target"), `\`, "/"), "/")
			if !absolute {
				target = path.Join(path.Dir(part), target)
			}
			found[t.attr("Id")] = target
		}
		return nil
	})
	return found
}

// parents has the elements that matter here, each with the one in which it stands. Elsewhere its name means another thing.
var parents = map[string]string{
	"dimension": "worksheet", "cols": "worksheet", "col": "cols", "sheetData": "worksheet", "row": "sheetData", "c": "row",
	"v": "c", "f": "c", "is": "c", "mergeCell": "mergeCells", "table": "", "tableColumns": "table", "tableColumn": "tableColumns",
	"sheets": "workbook", "definedName": "definedNames", "Relationships": "", "Relationship": "Relationships", "Types": "", "Override": "Types",
}

// token is a tag, or what stands between two.
type token struct {
	opens, closes, textOf string // at most one is set, to an element's name
	prefix                string // of that name, with its colon
	attrs                 []xml.Attr
	text                  []byte
	raw                   []byte // as it is written
	at                    spot   // the latest row and cell
}

func (t *token) attr(name string) string {
	for _, a := range t.attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// number is an attribute's, or 0.
func (t *token) number(name string) int {
	n, _ := strconv.Atoi(t.attr(name))
	return n
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

func prefixOf(name xml.Name) string { return strings.TrimPrefix(name.Space+":", ":") }

// set changes an attribute that an opening tag has. An empty value removes it.
func (t *token) set(name, value string) {
	tag := "<" + t.prefix + t.opens
	for i, a := range t.attrs {
		if a.Name.Local == name {
			if t.attrs[i].Value = value; value == "" {
				continue
			}
		}
		tag += " " + prefixOf(a.Name) + a.Name.Local + `="` + escaper.Replace(t.attrs[i].Value) + `"`
	}
	t.raw = []byte(tag + ">")
}

// precede puts XML before a token. In it, <: and </: stand for the token's prefix.
func (t *token) precede(added string) {
	t.raw = append([]byte(strings.NewReplacer("<:", "<"+t.prefix, "</:", "</"+t.prefix).Replace(added)), t.raw...)
}

// walk visits each token of a part. An element that matters has two tags, even if it was written with one.
func walk(part []byte, visit func(*token) error) error {
	decoder, open, t := xml.NewDecoder(bytes.NewReader(part)), []string{""}, &token{at: spot{-1, -1}}
	for name := ""; ; {
		from := decoder.InputOffset()
		next, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && len(open) == 1 {
			return nil
		} else if _, closes := next.(xml.EndElement); err != nil || closes && len(open) == 1 {
			return errDamaged
		}
		*t = token{at: t.at, raw: part[from:decoder.InputOffset()]}
		switch next := next.(type) {
		case xml.StartElement:
			name = matters(next.Name.Local, open[len(open)-1])
			t.opens, t.prefix, t.attrs, open = name, prefixOf(next.Name), next.Attr, append(open, next.Name.Local)
			if name != "" && bytes.HasSuffix(t.raw, []byte("/>")) {
				t.raw = append(bytes.Clone(t.raw[:len(t.raw)-2]), '>')
			}
			err = t.locate()
		case xml.EndElement:
			name, open = "", open[:len(open)-1]
			if t.closes, t.prefix = matters(next.Name.Local, open[len(open)-1]), prefixOf(next.Name); t.closes != "" && len(t.raw) == 0 {
				t.raw = []byte("</" + t.prefix + t.closes + ">")
			}
		case xml.CharData:
			t.textOf, t.text = name, next
		}
		if err = cmp.Or(err, visit(t)); err != nil {
			return err
		}
	}
}

func matters(name, parent string) string {
	if want, known := parents[name]; known && want == parent || name == "autoFilter" {
		return name
	}
	return ""
}

// locate follows rows and cells. One that does not say where it is comes after the last.
func (t *token) locate() (err error) {
	switch {
	case t.opens == "row":
		t.at = spot{cmp.Or(t.number("r"), t.at.row+2) - 1, -1}
	case t.opens != "c":
		return nil
	case t.attr("r") == "":
		t.at.column++
	default:
		t.at.column, _, err = excelize.CellNameToCoordinates(t.attr("r"))
		t.at.column--
	}
	if err != nil || t.at.row < 0 || t.at.row >= excelize.TotalRows || t.at.column >= excelize.MaxColumns {
		return errDamaged
	}
	return nil
}

// edit writes a part, with each token as change leaves it.
func edit(w io.Writer, part []byte, change func(*token) error) error {
	return walk(part, func(t *token) error {
		if err := change(t); err != nil {
			return err
		}
		_, err := w.Write(t.raw)
		return err
	})
}

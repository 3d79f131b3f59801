package batch

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Limits on a workbook.
const (
	MaxUnpackedBytes = 128 << 20
	MaxCells         = 10_000_000 // counting the empty ones to the left of others
)

// The first bytes of an .xlsx, and of an .xls or any workbook with a password.
const (
	zipMagic = "PK\x03\x04"
	oleMagic = "\xd0\xcf\x11\xe0"
)

var errNoWorkbook = errors.New("this is not an .xlsx workbook, or it is damaged or has a password; save it as \"Excel Workbook (.xlsx)\", with no password")

type workbook struct {
	*excelize.File
	// uncalculated means that it has formulas, and that no spreadsheet has ever worked one out.
	uncalculated bool
}

var calculated = regexp.MustCompile(`</f><v>[^<]`)

func openWorkbook(r io.Reader) (*workbook, error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxUnpackedBytes+1))
	if err != nil {
		return nil, err
	}
	size := uint64(len(content))
	archive, err := zip.NewReader(bytes.NewReader(content), int64(size))
	if err == nil {
		size = 0
		for _, part := range archive.File { // none can unpack to more than it declares
			size += min(part.UncompressedSize64, MaxUnpackedBytes+1)
		}
	}
	if size > MaxUnpackedBytes {
		return nil, fmt.Errorf("the workbook unpacks to more than the limit of %d MiB; save the sheet as \"CSV UTF-8\"", MaxUnpackedBytes>>20)
	} else if err != nil {
		return nil, errNoWorkbook
	}
	// The short date has no look of its own: each reader's system gives it one. With equal limits nothing is unpacked to disk.
	file, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: MaxUnpackedBytes, UnzipXMLSizeLimit: MaxUnpackedBytes, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil || len(file.GetSheetList()) == 0 {
		return nil, errNoWorkbook
	}
	cells, bare, worked := 0, false, false
	for name, part := range file.Pkg.Range {
		if xml, is := part.([]byte); is && strings.Contains(name.(string), "worksheets/") {
			cells, bare, worked = cells+countCells(xml), bare || bytes.Contains(xml, []byte("</f></c>")), worked || calculated.Match(xml)
		}
	}
	if cells > MaxCells {
		return nil, fmt.Errorf("the workbook's rows reach over more cells than the limit of %d; delete the unused columns, or save the sheet as \"CSV UTF-8\"", MaxCells)
	}
	return &workbook{file, bare && !worked}, nil
}

// countCells adds up how far each row of a sheet reaches, since excelize keeps every cell up to a row's last.
func countCells(xml []byte) (cells int) {
	const attribute = ` r="`
	for row := range bytes.SplitSeq(xml, []byte("row>")) {
		if at := bytes.LastIndex(row, []byte(attribute)); at >= 0 {
			name, _, _ := bytes.Cut(row[at+len(attribute):], []byte(`"`))
			column, _, _ := excelize.CellNameToCoordinates(string(name)) // a row with no cell has none
			cells += max(column, 0)
		}
	}
	return cells
}

// partOf is what a batch remembers of its sheet. It is not the name, since it outlasts cbq forget.
func partOf(sheet string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(sheet))) }

// choose reads the sheet that is named, or else the one visible sheet that has the columns.
func (w *workbook) choose(name string, needed []string) (*sheet, error) {
	all := w.GetSheetList()
	if name != "" {
		at := slices.IndexFunc(all, func(s string) bool { return strings.EqualFold(strings.TrimSpace(s), strings.TrimSpace(name)) })
		if at < 0 {
			return nil, fmt.Errorf("no sheet is called %q; the sheets are %q", name, all)
		}
		return w.read(all[at], needed)
	}
	var found *sheet
	var fitting []string
	var faults []error
	for _, name := range all {
		if visible, _ := w.GetSheetVisible(name); !visible { // the name is the workbook's own
			faults = append(faults, fmt.Errorf("sheet %q is hidden, and is read only with --sheet", name))
		} else if s, err := w.read(name, needed); err != nil {
			faults = append(faults, err)
		} else if len(s.rows) > s.header+1 {
			found, fitting = s, append(fitting, name)
		} else {
			faults = append(faults, fmt.Errorf("sheet %q has no rows", name))
		}
	}
	switch len(fitting) {
	case 0:
		return nil, errors.Join(faults...)
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("the sheets %q all have the columns %q; name one with --sheet", fitting, needed)
}

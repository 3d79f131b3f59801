package batch

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Limits on a workbook.
const (
	MaxUnpackedBytes = 128 << 20
	MaxCells         = 10_000_000 // of a sheet, counting the empty ones to the left of others
)

// The first bytes of an .xlsx, and of an .xls or any workbook with a password.
const (
	zipMagic = "PK\x03\x04"
	oleMagic = "\xd0\xcf\x11\xe0"
)

var (
	errNoWorkbook = errors.New("this is not an .xlsx workbook, or it is damaged or has a password; save it as \"Excel Workbook (.xlsx)\", with no password")
	errDamaged    = errors.New("it is damaged; open the workbook in a spreadsheet, and save it")
)

type workbook struct {
	*excelize.File
	content []byte
	archive *zip.Reader
	main    string // the part that lists the sheets
}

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
	file, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: MaxUnpackedBytes, UnzipXMLSizeLimit: MaxUnpackedBytes, CultureInfo: excelize.CultureNameEnUS, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil || len(file.GetSheetList()) == 0 {
		return nil, errNoWorkbook
	}
	book := &workbook{File: file, content: content, archive: archive}
	for _, book.main = range book.related("", "officeDocument") {
		return book, nil
	}
	return nil, errNoWorkbook
}

// pathOf names a sheet's part. One that is only a chart has none.
func (w *workbook) pathOf(sheet string) string {
	return w.related(w.main, "worksheet")[w.WorkBook.Sheets.Sheet[slices.Index(w.GetSheetList(), sheet)].ID]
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
			continue
		}
		switch s, err := w.read(name, needed); {
		case s == nil && len(all) > 1: // it may be the one that is meant
			return nil, fmt.Errorf("%w. If the rows are on another sheet, name that with --sheet", err)
		case err != nil:
			faults = append(faults, err)
		case len(s.rows) > s.header+1:
			found, fitting = s, append(fitting, name)
		default:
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

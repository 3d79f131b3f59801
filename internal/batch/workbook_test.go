package batch

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// made is a workbook whose sheet Data has these rows, with | between cells, after an edit.
func made(t *testing.T, rows string, edit func(*excelize.File) error) string {
	t.Helper()
	f := excelize.NewFile()
	must(t, f.SetSheetName("Sheet1", "Data"))
	fill(t, f, "Data", rows)
	if edit != nil {
		must(t, edit(f))
	}
	content, err := f.WriteToBuffer()
	must(t, err)
	return content.String()
}

func fill(t *testing.T, f *excelize.File, sheet, rows string) {
	t.Helper()
	_, err := f.NewSheet(sheet)
	must(t, err)
	for i, row := range strings.Split(rows, "\n") {
		must(t, f.SetSheetRow(sheet, fmt.Sprint("A", i+1), new(strings.Split(row, "|"))))
	}
}

func merging(ranges ...string) func(*excelize.File) error {
	return func(f *excelize.File) (err error) {
		for _, area := range ranges {
			from, to, _ := strings.Cut(area, ":")
			err = errors.Join(err, f.MergeCell("Data", from, to))
		}
		return err
	}
}

// withCells is a workbook whose first sheet has these rows, as XML.
func withCells(t *testing.T, rows string) string {
	t.Helper()
	return made(t, "", func(f *excelize.File) error {
		f.Sheet.Clear()
		f.Pkg.Store("xl/worksheets/sheet1.xml", []byte(`<worksheet xmlns="`+excelize.NameSpaceSpreadSheet.Value+`"><sheetData>`+
			`<row r="1"><c r="A1" t="str"><v>prompt</v></c></row>`+rows+`</sheetData></worksheet>`))
		return nil
	})
}

// repacked is a workbook with each part as edit returns it.
func repacked(t *testing.T, book string, edit func(name, part string) string) string {
	t.Helper()
	in, err := zip.NewReader(strings.NewReader(book), int64(len(book)))
	must(t, err)
	var packed strings.Builder
	out := zip.NewWriter(&packed)
	for _, file := range in.File {
		part, err := fs.ReadFile(in, file.Name)
		must(t, err)
		w, err := out.Create(file.Name)
		must(t, err)
		_, err = io.WriteString(w, edit(file.Name, string(part)))
		must(t, err)
	}
	must(t, out.Close())
	return packed.String()
}

func TestWorkbooksAsPeopleKeepThemGiveTheSameRows(t *testing.T) {
	const clean = "id|team|text\n1|red|a\n2|red|b"
	for name, book := range map[string]string{
		"clean":              made(t, clean, nil),
		"title, gaps, notes": made(t, "Survey\n\n|ID| Team |TEXT\n\n|1|red|a||see me\n|||\n|ID|Team|TEXT\n|2|red| b ", merging("A1:D1")),
		"merged downwards":   made(t, "id|team|text\n1|red|a\n2||b", merging("B2:B3")),
		"tall rows":          made(t, "id|team|text|note\n1|red|a|x\n|||y\n2|red|b\n", merging("A2:A3", "B2:B3", "C2:C3", "A4:A5", "B4:B5", "C4:C5")),
		"section heading":    made(t, "team|text|id\nFirst quarter\nred|a|1\nred|b|2", merging("A2:C2")),
		"two tiers":          made(t, "id|team|text|Who\n|||first|last\n1|red|a\n2|red|b", merging("A1:A2", "B1:B2", "C1:C2", "D1:E1")),
		"totals": made(t, "id|team|text|n\n1|red|a|1\n|red total\n2|red|b\n|all", func(f *excelize.File) error {
			return errors.Join(f.SetCellFormula("Data", "D3", "SUBTOTAL(9,D2:D2)"), f.SetCellFormula("Data", "D4", "SUM(A$2:A4)"), f.SetCellFormula("Data", "D5", "SUBTOTAL(109,Table1[n])"))
		}),
		"other sheets": made(t, "Read me", func(f *excelize.File) error {
			fill(t, f, "Old", clean+"\n3|red|c")
			fill(t, f, "Blank form", "id|team|text")
			fill(t, f, "New", clean)
			return f.SetSheetVisible("Old", false)
		}),
	} {
		if got := summary(Source{Template: "{{team}} {{text}}"}, book); got != "1=red a|2=red b" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestCellsAreReadAsTheyAreShown(t *testing.T) {
	day := time.Date(2027, 1, 31, 6, 5, 0, 0, time.UTC)
	for _, c := range []struct {
		value any
		style excelize.Style
		want  string
	}{
		{day, excelize.Style{NumFmt: 14}, "2027-01-31"}, {day, excelize.Style{NumFmt: 31}, "2027-01-31"}, {day, excelize.Style{CustomNumFmt: new("d mmm yyyy hh:mm")}, "31 Jan 2027 06:05"},
		{0.125, excelize.Style{NumFmt: 10}, "12.50%"}, {1234.5, excelize.Style{CustomNumFmt: new(`"$"#,##0.00`)}, "$1,234.50"},
		{7, excelize.Style{CustomNumFmt: new("00000")}, "00007"}, {0.30000000000000004, excelize.Style{}, "0.3"}, {true, excelize.Style{}, "TRUE"},
	} {
		book := made(t, "prompt", func(f *excelize.File) error {
			style, err := f.NewStyle(&c.style)
			return errors.Join(err, f.SetCellValue("Data", "A2", c.value), f.SetCellStyle("Data", "A2", "A2", style))
		})
		if got := summary(Source{}, book); got != "="+c.want {
			t.Errorf("%v is %q, want %q", c.value, got, c.want)
		}
	}
	file, err := Source{}.Read(strings.NewReader(withCells(t, `<row r="2" hidden="1"><c r="A2" t="str"><f>B2&amp;"!"</f><v>Hi!</v></c></row>`+
		`<row r="3"><c r="A3" t="str"><f>IF(1,"","x")</f><v></v></c></row><row r="9"><c r="A9" t="e"><f>NA()</f><v>#N/A</v></c></row>`)))
	must(t, err)
	if got := fmt.Sprint(file.Rows.Len(), file.Rows.At(0).Prompt, file.Notes); got != "1Hi![left out: row 9 (A9 shows #N/A) rows that are hidden or filtered out count too: 1]" {
		t.Error(got)
	}
}

func TestBadWorkbooksNameTheirCause(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/sharedStrings.xml", Method: zip.Deflate, UncompressedSize64: MaxUnpackedBytes + 1})
	must(t, err, archive.Close())
	var wide strings.Builder
	for row := range 700 {
		fmt.Fprintf(&wide, `<row r="%d"><c r="XFD%[1]d"><v>1</v></c></row>`, row+2)
	}
	long := strings.Repeat("a", excelize.TotalCellChars)
	down := func(cells string) string { return strings.Repeat("<row>"+cells+"</row>", MaxFileBytes/len(long)+1) }
	repeating := repacked(t, made(t, "prompt\n"+long, nil), func(_, part string) string {
		return strings.Replace(part, "</sheetData>", down(`<c t="s"><v>1</v></c>`)+"</sheetData>", 1)
	})
	tall := repacked(t, withCells(t, `<row><c t="str"><v>`+long+`</v></c></row>`+down(`<c/><c><v>1</v></c>`)), func(_, part string) string {
		return strings.Replace(part, "</sheetData>", `</sheetData><mergeCells><mergeCell ref="A2:A9999"/></mergeCells>`, 1)
	})
	good := made(t, "prompt\na", nil)
	two := made(t, "prompt\na", func(f *excelize.File) error { fill(t, f, "More", "prompt\nb"); return nil })
	for _, c := range []struct{ book, sheet, want string }{
		{bomb.String(), "", "limit of 128 MiB"},
		{withCells(t, wide.String()), "", "more cells than the limit"},
		{withCells(t, strings.ReplaceAll(wide.String(), "<v>1</v>", "")+`<row><c><v>7</v></c></row>`), "", "=7"},
		{repeating, "", "more text than the limit of 256 MiB"},
		{tall, "", "more text than the limit of 256 MiB"},
		{withCells(t, `<row r="1048577"><c><v>1</v></c></row>`), "", "damaged"},
		{good[:len(good)/2], "", "damaged"},
		{oleMagic + "old", "", "save it as"},
		{withCells(t, `<row r="2"><c r="A2"`), "", `sheet "Data"`},
		{good, "Date", `no sheet is called "Date"; the sheets are ["Data"]`},
		{"prompt\na", "Data", "only an .xlsx"},
		{two, "", `["Data" "More"] all have the columns ["prompt"]; name one with --sheet`},
		{two, "more", "=b"},
		{made(t, "Title\nid|question\n1|a", nil), "", `the fullest is ["id" "question"]`},
		{made(t, "Prompt\nid|prompt\n1|a", nil), "", "both row 1 and row 2"},
		{made(t, "prompt|new_tab\n\na|perhaps", nil), "", "row 3: "},
		{made(t, "prompt\na", func(f *excelize.File) error { return f.SetCellFormula("Data", "A3", `A2&"!"`) }), "", "formula in A3 has no saved value"},
		{withCells(t, `<row r="2"><c r="A2"><f>1+1</f><v/></c></row>`), "", "formula in A2 has no saved value"},
	} {
		if got := summary(Source{Sheet: c.sheet}, c.book); !strings.Contains(got, c.want) {
			t.Errorf("got %.300q, want %q", got, c.want)
		}
	}
}

// answering gives a file's rows these answers.
func answering(t *testing.T, content string, answers ...string) (*File, iter.Seq2[enqueue.Result, error]) {
	t.Helper()
	file, err := Source{}.Read(strings.NewReader(content))
	must(t, err)
	return file, func(yield func(enqueue.Result, error) bool) {
		for i, row := range file.Rows.All() {
			if !yield(enqueue.Result{ID: row.ID, Input: row.Input, Job: tasks.Job{Status: tasks.StatusDone, Answer: answers[i]}}, nil) {
				return
			}
		}
	}
}

func written(t *testing.T, o Output, results iter.Seq2[enqueue.Result, error]) (book *excelize.File, notes string) {
	t.Helper()
	var out bytes.Buffer
	o.Format = "xlsx"
	said, err := o.Write(&out, results)
	must(t, err)
	book, err = excelize.OpenReader(&out)
	must(t, err)
	return book, strings.Join(said, "\n")
}

func wantRows(t *testing.T, book *excelize.File, sheet, want string) {
	t.Helper()
	rows, err := book.GetRows(sheet)
	must(t, err)
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	if got := strings.ReplaceAll(strings.Join(lines, "\n"), "|code|message|model_observed|conversation_id|job_id", ""); got != want {
		t.Errorf("sheet %s has\n%.500s\nwant\n%.500s", sheet, got, want)
	}
}

func kept(t *testing.T, rows string) string {
	return made(t, rows, func(f *excelize.File) error {
		fill(t, f, "Results", "mine")
		if strings.Contains(rows, "\nprompt|") {
			must(t, f.AddTable("Data", &excelize.Table{Range: "A2:B8"}))
		}
		return errors.Join(f.MergeCell("Data", "A1", "B1"), f.SetCellFormula("Results", "B1", "COUNTA(Data!A:A)"))
	})
}

func TestWorkbookComesBackWithColumnsAdded(t *testing.T) {
	original := kept(t, "Title\nprompt|Status\nsame|open\n\n|no prompt\nother|shut\nsame|open")
	file, results := answering(t, original, "=1+1", "b", "c")
	book, notes := written(t, Output{Original: strings.NewReader(original), Part: file.Part}, results)
	wantRows(t, book, "Data", "Title\nprompt|Status|cbq_status|answer\nsame|open|done|=1+1\n\n|no prompt\nother|shut|done|b\nsame|open|done|c")
	ours, _ := book.GetCellFormula("Data", "D3")
	theirs, _ := book.GetCellFormula("Results", "B1")
	if ours != "" || theirs != "COUNTA(Data!A:A)" || notes != "" || book.SheetCount != 2 {
		t.Errorf("formulas %q and %q, notes %q, sheets %q", ours, theirs, notes, book.GetSheetList())
	}

	since := kept(t, "Title\nStatus|prompt|new\nshut|other|x\nopen|edited\nopen|same")
	book, notes = written(t, Output{Original: strings.NewReader(since), Part: file.Part}, results)
	wantRows(t, book, "Data", "Title\nStatus|prompt|new|cbq_status|answer\nshut|other|x|done|b\nopen|edited\nopen|same||done|=1+1")
	wantRows(t, book, "cbq Results", "prompt|input_Status|status|answer\nsame|open|done|c")
	if !strings.Contains(notes, `"cbq Results": 1`) {
		t.Error(notes)
	}
}

func TestAddedColumnsAreSortedWithTheirRows(t *testing.T) {
	for _, c := range []struct {
		edit func(*excelize.File) error
		want string
	}{
		{func(f *excelize.File) error { return f.AddTable("Data", &excelize.Table{Range: "A2:B4"}) }, `<autoFilter ref="A2:I4"></autoFilter><tableColumns count="9">`},
		{func(f *excelize.File) error { return f.AddTable("Data", &excelize.Table{Range: "A2:A4"}) }, "before you sort"},
		{func(f *excelize.File) error { return f.AutoFilter("Data", "A2:B4", nil) }, `!$A$2:$I$4</definedName>`},
		{func(f *excelize.File) error {
			return f.AutoFilter("Data", "A2:B4", []excelize.AutoFilterOptions{{Column: "B", Expression: "x == 1"}})
		}, `<autoFilter ref="$A$2:$I$4"><filterColumn`},
	} {
		original := made(t, "Title\nprompt|n\na|1\nb|2", c.edit)
		_, results := answering(t, original, "x", "y")
		book, notes := written(t, Output{Original: strings.NewReader(original)}, results)
		if all := allParts(book) + notes; !strings.Contains(all, c.want) || !strings.Contains(all, `<dimension ref="A1:I4"`) {
			t.Errorf("the workbook lacks %s, or its extent; the notes are %q", c.want, notes)
		}
	}
}

func allParts(book *excelize.File) (all string) {
	for _, part := range book.Pkg.Range {
		all += string(part.([]byte))
	}
	return all
}

func TestAllButTheAddedColumnsKeepsItsBytes(t *testing.T) {
	const (
		formats = `<x:cols><x:col min="1" max="16384" width="9" hidden="0"/></x:cols>`
		rows    = `<x:sheetData><x:row spans="1:1"><x:c t="str"><x:v>prompt</x:v></x:c><x:c s="0"/></x:row>` + "\n" +
			`<x:row r="3"><x:c r='A3' t="str"><x:v>a</x:v></x:c><x:c r="C3" s="0"/><x:c r="Z3" s="0"/></x:row></x:sheetData>`
		unknown = `<x:extLst><x:ext uri="u"><row><c>1</c></row><cols/></x:ext></x:extLst>`
	)
	before := map[string]string{}
	original := repacked(t, kept(t, "Title"), func(name, part string) string {
		if name == "xl/worksheets/sheet1.xml" { // as .NET programs write one
			return `<x:worksheet xmlns:x="` + excelize.NameSpaceSpreadSheet.Value + `">` + formats + rows + unknown + `</x:worksheet>`
		}
		before[name] = part + "<!-- mine -->"
		return before[name]
	})
	file, results := answering(t, original, "x")
	book, _ := written(t, Output{Original: strings.NewReader(original), Part: file.Part}, results)
	all := allParts(book)
	for _, want := range []string{
		before["xl/styles.xml"], before["xl/sharedStrings.xml"], before["xl/worksheets/sheet2.xml"], unknown,
		`<x:cols><x:col min="1" max="1" width="9" hidden="0"></x:col><x:col min="2" max="2"`, `<x:col min="9" max="16384" width="9" hidden="0"></x:col></x:cols>`,
		`<x:row><x:c t="str">`, `<x:v>a</x:v></x:c><x:c r="B3"`, `>x</x:t></x:is></x:c><x:c r="Z3" s="0"></x:c></x:row>`,
	} {
		if want == "" || !strings.Contains(all, want) {
			t.Errorf("the workbook lacks %.200q", want)
		}
	}
	wantRows(t, book, "Data", "prompt|status|answer\n\na|done|x")
}

var awkward = []string{"=1+1", "@SUM(A1)", "007", " two\n\tlines ", "_x0041_x0042_ \x1b[0m <b>&amp;", strings.Repeat("ab😀_x000A_", 5000)}

func TestAnswersStayWholeText(t *testing.T) {
	_, results := answering(t, "prompt"+strings.Repeat("\na", len(awkward)), awkward...)
	book, notes := written(t, Output{}, results)
	rows, err := book.GetRows("Results")
	must(t, err)
	wantAwkward(t, rows[0], rows[1:])
	if !strings.Contains(notes, `"continued": 1`) {
		t.Error(notes)
	}
}

func TestTitlesStayWholeText(t *testing.T) {
	_, results := answering(t, "prompt,First_x0020_Name,two\vlines\na,b,c", "x")
	book, _ := written(t, Output{}, results)
	wantRows(t, book, "Results", "prompt|First_x0020_Name|two\vlines|status|answer\na|b|c|done|x")
}

func wantAwkward(t *testing.T, names []string, rows [][]string) {
	t.Helper()
	from, to := slices.Index(names, "answer"), slices.Index(names, "code")
	for i, want := range awkward {
		if got := strings.Join(rows[i][from:min(to, len(rows[i]))], ""); got != want {
			t.Errorf("%.60q, of %d bytes, became %.60q, of %d", want, len(want), got, len(got))
		}
	}
}

func TestLibreOfficeOpensTheWorkbook(t *testing.T) {
	if testing.Short() {
		t.Skip("LibreOffice is large, and slow to start")
	}
	if _, err := exec.LookPath("soffice"); err != nil {
		testkit.Lacks(t, "LibreOffice")
	}
	dir, original := t.TempDir(), kept(t, "Title\nprompt|n"+strings.Repeat("\na|1", len(awkward)))
	file, results := answering(t, original, awkward...)
	_, err := Output{Format: "xlsx", Original: strings.NewReader(original), Part: file.Part}.Save(filepath.Join(dir, "out.xlsx"), results)
	must(t, err)
	convert := exec.CommandContext(t.Context(), "soffice", "-env:UserInstallation=file://"+dir+"/profile", "--headless",
		"--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true,false,false,-1", "--outdir", dir, filepath.Join(dir, "out.xlsx"))
	if output, err := convert.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	shown := func(sheet string) [][]string {
		content, err := os.ReadFile(filepath.Join(dir, "out-"+sheet+".csv"))
		must(t, err)
		rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
		must(t, err)
		return rows
	}
	rows := shown("Data")
	wantAwkward(t, rows[1], rows[2:])
	if got := fmt.Sprint(rows[0][0], shown("Results")); got != "Title[[mine 8]]" {
		t.Errorf("its own cells are %s", got)
	}
}

func TestResultsAreSavedWholeOrNotAtAll(t *testing.T) {
	_, results := answering(t, "prompt\né\nb", "=1", strings.Repeat("x", 40_000))
	cut := func(yield func(enqueue.Result, error) bool) {
		_ = yield(enqueue.Result{}, nil) && yield(enqueue.Result{}, io.ErrUnexpectedEOF)
	}
	for format, start := range map[string]string{"csv": "\ufeffprompt,status", "tsv": "\ufeffprompt\tstatus", "jsonl": `{"prompt":"é"`, "xlsx": zipMagic} {
		path := filepath.Join(t.TempDir(), "out")
		notes, err := Output{Format: format}.Save(path, results)
		must(t, err)
		whole, _ := os.ReadFile(path)
		if !bytes.HasPrefix(whole, []byte(start)) || (len(notes) == 0) != (format == "jsonl") {
			t.Errorf("%s starts %.20q, with the notes %q", format, whole, notes)
		}
		_, err = Output{Format: format}.Save(path, cut)
		after, _ := os.ReadFile(path)
		if others, _ := filepath.Glob(path + "?*"); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.Equal(after, whole) || others != nil {
			t.Errorf("%s: a failed write gives %v, and leaves %d bytes of %d, and %q", format, err, len(after), len(whole), others)
		}
	}
}

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/xuri/excelize/v2"
)

// A workbook is queued, and written back with its results.
func BenchmarkWorkbook(b *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			r, book := withPrivateRedis(b), excelize.NewFile()
			r.Must(book.SetSheetRow("Sheet1", "A1", &[]string{"id", "prompt"}))
			for i := range rows {
				r.Must(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]any{i, fmt.Sprint("Summarise item ", i)}))
			}
			r.Must(book.SaveAs(filepath.Join(r.Home, "rows.xlsx")))
			whole(b, r, "enqueue", "--file", "rows.xlsx")
			whole(b, r, "results", "--batch", "rows", "--output", "out.xlsx")
			out, err := excelize.OpenFile(filepath.Join(r.Home, "out.xlsx"))
			r.Must(err)
			defer out.Close()
			if status, err := out.GetCellValue("Sheet1", fmt.Sprint("C", rows+1)); status != "pending" {
				b.Fatalf("the last row has the status %q, %v", status, err)
			}
		})
	}
}

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
	"cbq/internal/keys"
	"cbq/internal/ledger/inspect"
	"cbq/internal/server/bulk"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func inlineFile(name, content string) string {
	return fmt.Sprintf(`{"name": %q, "content": %q}`, name, base64.StdEncoding.EncodeToString([]byte(content)))
}

func TestAPIRunsABatchAndReadsItsConversations(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	script(r, map[string]standin.Reply{"About ebb": {Text: "It **falls**."}, "About neap": {Error: "Something went wrong."}})
	l := listeningWorker(r)
	upload := `{"file": ` + inlineFile("tides.csv", "id;word\na;ebb\nb;neap\nc;flood\n") + `, "template": "About {{word}}"`

	var started bulk.Started
	l.api(&started, "POST /batches", upload+`, "dry_run": true}`)
	wantEqual(t, "the preview", fmt.Sprint(started.Name, started.Queued, started.Preview[1]), "tides3 {3 b  true About neap}")
	one, _ := l.want(200, "POST /api/v1/preview", `{"prompt": "Only a look", "fields": "depth int", "attachments": [`+inlineFile("chart.txt", "depths")+`]}`)
	wantContains(t, one, "Only a look", "integer", `"name":"chart.txt","size":6`)
	secret := r.WriteFile("secret.txt", "not for callers")
	for _, bad := range []struct {
		status            int
		route, body, says string
	}{
		{400, "POST /batches", `{}`, "give a file"}, {400, "POST /preview", `{"prompt": "a", "lane": "none"}`, "none"},
		{400, "POST /batches", `{"file": ` + inlineFile("a.csv", "word\nebb\n") + `}`, "prompt"},
		{400, "POST /batches", `{"file": ` + inlineFile("a.csv", "prompt,attach\nread,"+secret+"\n") + `}`, "line 2: a row names a file"},
		{400, "POST /batches", upload + `, "options": {"alias": "a"}}`, "alias"},
		{400, "POST /batches", upload + `, "options": {"engine": "a"}}`, "engine"},
		{404, "GET /batches/tides", "", "no batch"}, {404, "GET /batches/tides/rows", "", "no batch"},
		{404, "GET /batches/tides/results", "", "no batch"}, {404, "POST /batches/tides/cancel", "", "no batch"},
		{404, "GET /conversations/none", "", "no conversation"}, {400, "GET /search", "", "one word"},
	} {
		reply, _ := l.want(bad.status, strings.Replace(bad.route, " ", " /api/v1", 1), bad.body)
		wantContains(t, reply, bad.says)
	}

	l.api(&started, "POST /batches", upload+"}")
	l.api(&started, "POST /batches", upload+"}")
	wantEqual(t, "the same file again", fmt.Sprint(started.Queued, started.Existing), "0 3")
	l.want(409, "POST /api/v1/batches", `{"file": `+inlineFile("tides.csv", "prompt\nother\n")+"}")
	var progress inspect.BatchProgress
	l.api(&progress, "GET /batches/tides/wait", "")
	wantEqual(t, "progress", progress.String(), "2 of 3 done, 1 failed")
	rows := func(query string) (listed []string) {
		var page struct {
			Total int
			Rows  []struct {
				Number int
				Input  json.RawMessage
				Job    tasks.Job
			}
		}
		l.api(&page, "GET /batches/tides/rows?"+query, "")
		for _, row := range page.Rows {
			listed = append(listed, fmt.Sprintf("%d/%d %s %s", row.Number, page.Total, row.Input, row.Job.Status))
		}
		return listed
	}
	wantEqual(t, "a page", fmt.Sprint(rows("offset=1&limit=1")), `[2/3 {"id":"b","word":"neap"} failed]`)
	wantEqual(t, "by status", fmt.Sprint(rows("status=failed,done&offset=1")), `[3/3 {"id":"c","word":"flood"} done 2/3 {"id":"b","word":"neap"} failed]`)

	script(r, map[string]standin.Reply{"About neap": {Text: "A weak tide."}})
	var steered enqueue.Steered
	l.api(&steered, "POST /batches/tides/retry", `{"statuses": ["failed"]}`)
	var waited tasks.Job
	l.api(&waited, "GET /jobs/"+steered.Jobs[0]+"/wait", "")
	wantEqual(t, "the row that was retried", waited.Answer, "A weak tide.")
	table, header := l.want(200, "GET /api/v1/batches/tides/results?format=csv", "")
	wantContains(t, table+header.Get("Content-Disposition"), "a,ebb,done,It **falls**.", "tides-results.csv")
	workbook, _ := l.want(200, "GET /api/v1/batches/tides/results?format=xlsx", "")
	l.api(&started, "POST /batches", `{"file": `+inlineFile("again.xlsx", workbook)+`, "template": "Is it so? {{answer}}", "dry_run": true}`)
	wantEqual(t, "a workbook, there and back", started.Preview[1].Prompt, "Is it so? A weak tide.")

	var found struct{ Matches []enqueue.Match }
	l.api(&found, "GET /search?q=FALLS+ebb", "")
	path := "/conversations/" + found.Matches[0].ConversationID
	later := r.Enqueue("-c", found.Matches[0].ConversationID, "--needs-approval", "And then?")
	timedOut, _ := l.want(200, "GET /api/v1/jobs/"+later+"/wait?timeout_ms=1", "")
	wantContains(t, timedOut, `"timed_out":true`)
	conversation, _ := l.want(200, "GET /api/v1/conversations/"+later, "")
	wantContains(t, conversation, `"prompt":"About ebb"`, `strong\u003efalls`, `"excerpt":"And then?"`)
	listed, _ := l.want(200, "GET /api/v1/conversations?offset=2", "")
	wantContains(t, listed, found.Matches[0].ConversationID, `"total":3`)
	exported, _ := l.want(200, "GET /api/v1"+path+"/export", "")
	wantEqual(t, "the export", exported, r.OK("export", found.Matches[0].ConversationID))
	r.WantSends("About ebb", "About neap", "About flood", "About neap")

	l.api(&started, "POST /batches", upload+`, "name": "a/b", "options": {"needs_approval": true, "attachments": [`+inlineFile("chart.txt", "depths")+`]}}`)
	wantEqual(t, "an attachment", r.Job(started.Preview[2].JobID).Attachments[0].Name, "chart.txt")
	l.api(&steered, "POST /batches/a%2Fb/cancel", "")
	wantEqual(t, "rows cancelled", len(steered.Jobs), 3)
}

func TestAnUploadedWorkbookComesBackWholeUntilARowIsForgotten(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	l := listeningWorker(r, "--cdp", rig.Nowhere(t))
	book := excelize.NewFile()
	_, err := book.NewSheet("Notes")
	r.Must(errors.Join(err, book.SetSheetCol("Sheet1", "A1", &[]string{"prompt", "ebb", "neap"}), book.SetCellStr("Notes", "A1", "mine")))
	content, err := book.WriteToBuffer()
	r.Must(err)
	shown := func(content string) string {
		book, err := excelize.OpenReader(strings.NewReader(content))
		r.Must(err)
		status, _ := book.GetCellValue(book.GetSheetName(0), "B3")
		return fmt.Sprint(book.GetSheetList(), status)
	}
	download := func() string {
		content, _ := l.want(200, "GET /api/v1/batches/tides/results?format=xlsx", "")
		return shown(content)
	}
	var started bulk.Started
	upload := func(name, content string) {
		l.api(&started, "POST /batches", `{"file": `+inlineFile(name, content)+`, "replace": true, "options": {"needs_approval": true}}`)
	}
	stored := func() int64 { return r.Redis.Client().Exists(r.Ctx, keys.Upload("workbook:tides")).Val() }

	upload("tides.xlsx", content.String())
	wantEqual(t, "over HTTP", download(), "[Sheet1 Notes]awaiting_approval")
	wantEqual(t, "by the command", shown(r.OK("results", "--batch", "tides", "--format", "xlsx")), "[Sheet1 Notes]awaiting_approval")
	upload("tides.csv", "prompt\nebb\nneap\n")
	wantEqual(t, "with other rows", fmt.Sprint(download(), stored()), "[Results]awaiting_approval0")
	for _, erase := range [][]string{{"prune", "--older-than", "0s"}, {"forget", started.Preview[0].JobID}} {
		upload("tides.xlsx", content.String())
		wantEqual(t, "kept", stored(), 1)
		r.OK(erase...)
		wantEqual(t, "after "+erase[0], stored(), 0)
	}
}

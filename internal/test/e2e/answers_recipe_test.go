package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// manualRecipe returns the arguments of the command under a heading of docs/answers.md.
func manualRecipe(t *testing.T, heading string) (args []string) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "answers.md"))
	_, rest, _ := strings.Cut(string(page), "### "+heading+"\n\n```sh\ncbq ")
	command, _, found := strings.Cut(rest, "\n```")
	if !found {
		t.Fatalf("the manual has no recipe %q: %v", heading, err)
	}
	for i, part := range strings.Split(strings.ReplaceAll(command, "\\\n", ""), "'") {
		if i%2 == 1 {
			args = append(args, part)
		} else {
			args = append(args, strings.Fields(part)...)
		}
	}
	return args
}

func TestRecipeTenFilesSummarisedAndCombinedInElevenSends(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	r.Must(os.Mkdir(filepath.Join(r.Home, "notes"), 0o700))
	var prompts, summaries []string
	for i := range 10 {
		name, text := fmt.Sprintf("notes/%d.md", i), fmt.Sprintf("Note %d, about {{answers}}", i)
		r.WriteFile(name, text)
		prompts, summaries = append(prompts, "Summarise: "+text), append(summaries, fmt.Sprintf("=== %s ===\nThe whole of answer %d", name, i))
	}
	midway, gate := halted("The whole of answer 5")
	r.App.Script(func(send standin.Send) standin.Reply {
		if send.Index == 5 {
			return midway
		}
		return standin.Reply{Text: fmt.Sprint("The whole of answer ", send.Index)}
	})
	recipe := manualRecipe(t, "Summarise files, then combine them")
	wantContains(t, r.OK(append(recipe, "--dry-run")...), prompts[9], "Combine these: {{answers}}")
	ids := strings.Fields(r.OK(recipe...))

	victim := r.Worker()
	r.Reach(gate)
	victim.Kill()
	r.ExpireLeases()
	gate.Open()
	r.Renew()
	r.Worker()
	wantEqual(t, "the combined answer", r.OK("wait", ids[10]), "The whole of answer 10\n")
	wantEqual(t, "the jobs of a second run", strings.Join(strings.Fields(r.OK(recipe...)), " "), strings.Join(ids, " "))
	wantContains(t, r.OK("results", "--batch", "notes", "--wait"), `{"id":"then","status":"done","answer":"The whole of answer 10"`)
	r.WantSends(append(prompts, "Combine these: "+strings.Join(summaries, "\n\n"))...)
}

func TestRecipeWorkbookClassifiedIntoThreeColumns(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	book := excelize.NewFile()
	r.Must(book.SetSheetRow("Sheet1", "A1", &[]any{"Ticket", "Text"}))
	for n := 1; n <= 40; n++ {
		r.Must(book.SetSheetRow("Sheet1", fmt.Sprint("A", n+1), &[]any{1000 + n, fmt.Sprint("ticket ", n)}))
	}
	r.Must(book.SaveAs(filepath.Join(r.Home, "tickets.xlsx")))
	converse(r, func(first string) []string {
		var n int
		_, _ = fmt.Sscanf(first, "Classify: ticket %d", &n) // any other prompt gets a wrong answer
		good := fmt.Sprintf(`{"label": "bug", "urgency": %d, "reason": "=why %[1]d"}`, n)
		switch {
		case n%20 == 0:
			return []string{"That is hard to say."}
		case n%20 == 7:
			return []string{strings.TrimSuffix(good, "}") + ",}", good}
		case n == 13:
			return []string{`{"label": "urgent", "urgency": "high"}`, fenced(`{"label": "bug"`), fenced(good)}
		case n%2 == 0:
			return []string{"Here it is:\n\n" + fenced(good) + "\n\nAnything else?"}
		}
		return []string{good}
	})
	r.Worker()
	command := r.Start(manualRecipe(t, "Classify a workbook")...)
	const sends = 40 + 2*2 + 2 + 2
	for n := 8; n <= sends; n += 8 {
		_, err := r.App.WaitSends(r.Ctx, n)
		r.Must(err)
		r.Renew()
	}
	wantContains(t, command.Wait().Stderr, "38 of 40 done, 2 failed", "ANSWER_INVALID")
	wantEqual(t, "sends", len(r.App.Sends()), sends)

	book, err := excelize.OpenFile(filepath.Join(r.Home, "classified.xlsx"))
	r.Must(err)
	rows, err := book.GetRows("Sheet1")
	r.Must(err)
	wantEqual(t, "rows", len(rows), 41)
	wantEqual(t, "header", strings.Join(rows[0][:8], "|"), "Ticket|Text|label|urgency|reason|status|answer|code")
	for n := 1; n <= 40; n++ {
		want := fmt.Sprintf("%d|ticket %d|bug|%[2]d|=why %[2]d|done|", 1000+n, n)
		if n%20 == 0 {
			want = fmt.Sprintf("%d|ticket %d||||failed|ANSWER_INVALID", 1000+n, n)
		}
		wantEqual(t, "row", strings.Join(rows[n][:6], "|")+"|"+rows[n][7], want)
	}
}

func TestDataAndNeedsByHTTPAndMCPAcrossTwoLanes(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	converse(r, func(first string) []string { return []string{fenced(fmt.Sprintf(`{"status": %q}`, first))} })
	lanes := []string{"--lane", "default=" + r.Browser.Endpoint, "--lane", "other=" + testkit.LightChromium(t, r.URL).Endpoint}
	// Each lane waits for the other, and neither is drained meanwhile.
	r.OK("enqueue", "--fields", "status", "--template", "{{text}} {{answers}}", "--column", "needs=after", "--column", "lane=lane", "--file", r.WriteFile("relay.csv",
		"id,text,after,lane\nc,c,\"b, first\",default\nb,b {{first.answer}},first,other\n"), "--needs", put(r, enqueue.Request{Key: "first", Prompt: "first"}))
	r.OK(append([]string{"worker", "--drain"}, lanes...)...)
	wantContains(t, r.OK("results", "--batch", "relay", "--format", "csv"), "id,text,after,lane,data_status,status,", "other,b {{first.answer}} === ", "default,c === ")

	r.Renew()
	l := listeningWorker(r, lanes...)
	var started struct {
		Then string `json:"then_job_id"`
	}
	body, err := json.Marshal(map[string]any{
		"file": enqueue.InlineFile{Name: "asked.txt", Content: []byte("one\ntwo\n")}, "then": "{{answers}}", "options": map[string]any{"fields": "status"},
	})
	r.Must(err)
	l.api(&started, "POST /batches", string(body))
	wantEqual(t, "then", r.Done(started.Then).SentPrompt, "=== row 1 ===\n{\"status\":\"one\"}\n\n=== row 2 ===\n{\"status\":\"two\"}")

	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Ctx, &mcp.CommandTransport{Command: r.Command("mcp")}, nil)
	r.Must(err)
	defer session.Close()
	call := func(tool string, arguments map[string]any) map[string]any {
		result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if r.Must(err); result.IsError {
			t.Fatalf("%s: %v", tool, result.Content[0])
		}
		return result.StructuredContent.(map[string]any)
	}
	request := map[string]any{"prompt": "agent", "schema": map[string]any{"type": "object"}, "repairs": 0, "needs": []string{started.Then}}
	id := call("enqueue", request)["id"].(string)
	wantEqual(t, "a repeated call's job", call("enqueue", request)["id"].(string), id)
	wantEqual(t, "data by MCP", fmt.Sprint(call("wait", map[string]any{"id": id})["data"]), "map[status:agent]")
	var job tasks.Job
	l.api(&job, "GET /jobs/"+id, "")
	wantEqual(t, "data by HTTP", string(job.Data), `{"status":"agent"}`)
}

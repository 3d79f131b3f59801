package e2e

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

var soakRows = flag.Int("rows", 12, "rows that the pool of two browsers answers")

func jsonLines(r *rig.Rig, text string) (rows []map[string]any) {
	r.T.Helper()
	for line := range strings.Lines(text) {
		var row map[string]any
		r.Must(json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

// column lists one field of a batch's results.
func column(r *rig.Rig, batch, name string) string {
	r.T.Helper()
	var values []string
	for _, row := range jsonLines(r, r.OK("results", "--batch", batch)) {
		values = append(values, fmt.Sprint(row[name]))
	}
	return strings.Join(values, "|")
}

func countJobs(r *rig.Rig) int { return strings.Count(r.OK("jobs", "--json"), "\n") }

func TestBatchOverAPoolSurvivesItsProducerAndAWorker(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	second := testkit.Chromium(t, r.URL)
	file := "id,prompt\n"
	for i := range *soakRows {
		file += fmt.Sprintf("r%d,question %[1]d\n", i)
	}
	command := []string{"enqueue", "--file", r.WriteFile("soak.csv", file), "--pool", "p", "--wait", "--hold-grace", "1m"}
	serve := func(lane, cdp string) *rig.Process {
		return r.Worker("--pool", "p", "--lane", lane+"="+cdp, "--lease-ttl", "2s")
	}
	doomed := serve("a", r.Browser.Endpoint)
	serve("b", second.Endpoint)
	reach := func(sends int) {
		for n := len(r.App.Sends()); n <= sends; n++ {
			r.Renew()
			_, err := r.App.WaitSends(r.Ctx, n)
			r.Must(err)
		}
	}

	wantContains(t, r.Run(append([]string{"CBQ_CRASH_AT=after:add"}, command...)...).Stderr, "crashpoint: killed")
	producer := r.Start(command...)
	reach(*soakRows / 2)
	producer.Kill()
	doomed.Kill()
	serve("a", r.Browser.Endpoint)
	producer = r.Start(command...)
	reach(*soakRows)
	result := producer.Wait()
	wantEqual(t, "exit", result.Code, 0)
	wantContains(t, result.Stderr, fmt.Sprintf("0 queued, %d already there", *soakRows), fmt.Sprintf("%d of %[1]d done", *soakRows))

	sent := map[string]standin.Send{}
	for _, send := range r.App.Sends() {
		sent[send.Prompt] = send
	}
	rows, lanes := jsonLines(r, result.Stdout), map[string]int{}
	wantEqual(t, "sends, prompts and rows", fmt.Sprint(len(r.App.Sends()), len(sent), len(rows)), fmt.Sprint(*soakRows, *soakRows, *soakRows))
	for i, row := range rows {
		send := sent[fmt.Sprint("question ", i)]
		wantEqual(t, "row", fmt.Sprintln(row["id"], row["answer"], row["conversation_id"]), fmt.Sprintln(fmt.Sprint("r", i), send.Answer, send.ConversationID))
		lanes[r.Job(fmt.Sprint(row["job_id"])).Lane]++
	}
	wantEqual(t, "lanes that worked", len(lanes), 2)
	t.Logf("%d rows, each sent once and answered rightly; by lane: %v", len(rows), lanes)
}

func TestBatchIsCheckedWholeBeforeAnyRowIsQueued(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	many := ""
	for i := range 450 { // more than one step of the ledger
		many += fmt.Sprintf("p%d,,a%[1]d,\n", i)
	}
	const header = "prompt,id,alias,conversation\n"
	for last, cause := range map[string]string{
		"p,,current,": "cannot be used", "p,,a3,": `alias "a3" is taken`, "p,,,nowhere": `"nowhere"`, "p,x,,\np,x,,": `id "x"`, "a,b,c,d,e": "5 cells",
	} {
		line := fmt.Sprint("line ", 452+strings.Count(last, "\n"))
		wantContains(t, r.Exits(2, "enqueue", "--file", r.WriteFile("f.csv", header+many+last)).Stderr, line, cause, "Nothing was queued")
	}
	good := r.WriteFile("f.csv", header+many+"last,,,a3\n")
	wantContains(t, r.OK("enqueue", "--file", good, "--dry-run"), "==> row 451, a3\nlast\n")
	wantEqual(t, "jobs", countJobs(r), 0)

	r.Run("CBQ_CRASH_AT=after:add", "enqueue", "--file", good)
	wantEqual(t, "jobs after a crash", countJobs(r), 256)
	wantContains(t, r.Exits(6, "results", "--batch", "f").Stderr, "not all the file's rows")
	wantContains(t, r.OK("batches"), "not all rows are queued")
	wantContains(t, r.Exits(0, "enqueue", "--file", good).Stderr, "195 queued, 256 already there")
	wantEqual(t, "jobs", countJobs(r), 451)
	wantEqual(t, "what a dry run would send now", r.OK("enqueue", "--file", good, "--dry-run"), "")

	r.OK("enqueue", "--file", r.WriteFile("ids.csv", "id,prompt\n1,one\n"), "--append")
	wantContains(t, r.Exits(2, "enqueue", "--file", r.WriteFile("ids.csv", "id,prompt\n0,new\n1,changed\n"), "--append").Stderr, "line 3", "different prompt")
	wantEqual(t, "jobs", countJobs(r), 452)
	wantContains(t, r.Exits(2, "results", "--batch", "odd").Stderr, `"f" "ids"`)
}

func TestBatchGrowsFailsIsRetriedAndPruned(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	add := script(r, map[string]standin.Reply{"bad": {Error: "Something went wrong."}, "start": {Text: "=1+1"}})
	r.WriteFile("n.txt", "notes")
	rows := "prompt;alias;conversation;status;attach\nstart;a;;@new;n.txt\ncontinue;;a;;\nbad;b;;;\ncontinue;;a;;\n"
	file := r.WriteFile("work.csv", rows)
	r.Worker()
	stuck := r.Exits(3, "enqueue", "--file", file, "--wait", "--order", "strict")
	wantContains(t, stuck.Stderr, "2 of 4 done", "APP_ERROR", "next: cbq")
	wantEqual(t, "partial results", len(jsonLines(r, stuck.Stdout)), 4)
	wantEqual(t, "the attachment", r.App.Sends()[0].Attachments[0].Name, "n.txt")
	wantContains(t, r.OK("results", "--batch", "work", "--format", "openai"), `"content":"=1+1"`, `"response":null,"error":{"code":"APP_ERROR"`)

	r.OK("cancel", "--batch", "work.csv")
	wantEqual(t, "after cancel", column(r, "work", "status"), "done|done|cancelled|cancelled")
	r.Exits(6, "enqueue", "--file", file, "--wait")
	add("bad", standin.Reply{Text: "good"})
	r.OK("retry", "--batch", "work")
	r.OK("results", "--batch", "work", "--wait")

	r.WriteFile("work.csv", strings.Replace(rows, "bad;", "inserted;;;;\nbad;", 1)+"continue;;a;;\n")
	r.OK("enqueue", "--file", file, "--wait")
	sends := []string{"start", "continue", "bad", "bad", "continue", "inserted", "continue"}
	r.WantSends(sends...)
	wantEqual(t, "order", column(r, "work", "prompt"), "start|continue|inserted|bad|continue|continue")
	table, err := csv.NewReader(strings.NewReader(r.OK("results", "--batch", "work", "--format", "csv"))).ReadAll()
	r.Must(err)
	wantEqual(t, "the table", fmt.Sprint(table[0][:7], table[1][:7]), "[prompt alias conversation input_status attach status answer] [start a  '@new n.txt done '=1+1]")

	keyed := r.Done(put(r, enqueue.Request{Prompt: "keyed", Key: "k"})).ID
	kept := r.Enqueue("--needs-approval", "unfinished")
	wantContains(t, r.OK("prune", "--older-than", "1d"), ": 0")
	wantContains(t, r.OK("prune", "--older-than", "0s", "--dry-run"), ": 7")
	wantContains(t, r.OK("prune", "--older-than", "0s"), ": 7")
	wantEqual(t, "what is left", fmt.Sprint(countJobs(r), r.Job(kept).Status), fmt.Sprint(1, tasks.StatusAwaitingApproval))
	wantContains(t, r.Exits(6, "enqueue", "--file", file, "--wait").Stderr, "0 queued", "6 pruned")
	wantEqual(t, "a pruned key", r.Enqueue("--key", "k", "keyed"), keyed)
	wantContains(t, r.Run("enqueue", "--key", "k", "--wait", "keyed").Stderr, "pruned")
	wantContains(t, r.Exits(2, "enqueue", "--conversation", "a", "gone").Stderr, "no conversation")
	r.WantSends(append(sends, "keyed")...)
}

// The blocks of shell in the page are run as one script, and the manual's Go program is built in a module of its own.
func TestRecipesOfThePipelinesPage(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	blocks := func(name, language string) (text string) {
		page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", name))
		r.Must(err)
		for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
			text += string(block[1])
		}
		return text
	}
	run := func(cmd *exec.Cmd) string {
		t.Helper()
		cmd.Dir = r.Home
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd.Args[0], err, output)
		}
		return string(output)
	}
	plantProject(r)
	r.Worker()
	cbq := r.Command()
	shell := exec.CommandContext(r.Ctx, "sh", "-ec", `cbq() { "$0" "$@"; }`+"\n"+blocks("pipelines.md", "sh"), cbq.Path)
	shell.Env = cbq.Env
	run(shell)
	r.WantSends("What causes tides?", "Why is the sea salty, in one line?", "Translate into French: Good morning", "Translate into German: Thank you",
		"Outline an essay on tides", "Write the first section", "Review this code", "Summarise docs/a.md: Neap {{path}}", "Summarise docs/more/b.md: Spring", "Be brief.\n\nName a sea.")
	review := r.App.Sends()[6]
	for job, err := range r.Client.Jobs(r.Ctx, enqueue.Filter{Conversation: review.ConversationID}) {
		r.Must(err)
		wantEqual(t, "the source folder, as the app got it", attached(review), wantProject(t, r, job))
	}
	wantContains(t, attached(review), "packed-files.txt")
	for name, prompt := range map[string]string{
		"answers.jsonl": "What causes tides?", "translated.csv": "Thank you", "output.jsonl": `"status_code":200`, "review.md": review.Answer, "summaries.xlsx": "xl/workbook.xml",
	} {
		content, err := os.ReadFile(filepath.Join(r.Home, name))
		r.Must(err)
		wantContains(t, string(content), prompt)
	}

	r.WriteFile("main.go", blocks("api.md", "go"))
	r.WriteFile("go.work", fmt.Sprintf("go %s\nuse .\nuse %q\n", strings.TrimSpace(run(exec.Command("go", "list", "-C", testkit.Root(t), "-m", "-f", "{{.GoVersion}}"))), testkit.Root(t)))
	r.WriteFile("go.mod", "module example.org/tides\ngo 1.26\n")
	run(exec.Command("go", "build", "-buildvcs=false", "-o", "tides"))
	r.Renew()
	for range 2 {
		program := exec.CommandContext(r.Ctx, "./tides")
		program.Env = cbq.Env
		wantContains(t, run(program), standin.DefaultAnswer("What is a neap tide?"))
	}
	wantEqual(t, "sends", len(r.App.Sends()), 11)
}

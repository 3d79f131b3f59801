package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/xuri/excelize/v2"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// plantProject writes a source folder of 25 files and a picture, among things that must stay behind, and two documents.
func plantProject(r *rig.Rig) {
	for _, dir := range []string{"src/lib", "src/build", "docs/more"} {
		r.Must(os.MkdirAll(filepath.Join(r.Home, dir), 0o700))
	}
	for i := range 25 {
		r.WriteFile(fmt.Sprintf("src/lib/f%02d.go", i), fmt.Sprintf("package lib // %d\n", i))
	}
	for name, content := range map[string]string{
		".gitignore": "build/\ndraft.md\n", "src/logo.png": "\x89PNG\x00", "docs/a.md": "Neap {{path}}", "docs/more/b.md": "Spring",
		"src/.env": "PRIVATE", "src/id_rsa": "PRIVATE", "src/build/out.go": "PRIVATE", "diary.txt": "PRIVATE", "docs/draft.md": "PRIVATE",
	} {
		r.WriteFile(name, content)
	}
	r.Must(os.Symlink("../diary.txt", filepath.Join(r.Home, "src", "link.go")))
}

// wantProject checks that a job has all of plantProject's source folder that may leave, and returns its files as attached does.
func wantProject(t *testing.T, r *rig.Rig, job tasks.Job) string {
	t.Helper()
	var packed strings.Builder
	wantEqual(t, "attachments", len(job.Attachments), 2)
	r.Must(r.Client.ReadFile(r.Ctx, job.Attachments[0], &packed))
	wantContains(t, packed.String(), "## File: src/lib/f00.go\n```\npackage lib // 0\n```\n", "## File: src/lib/f24.go\n")
	wantEqual(t, "files, and private ones", fmt.Sprint(strings.Count(packed.String(), "## File: "), strings.Count(packed.String(), "PRIVATE")), "25 0")
	return "packed-files.txt " + sha256Hex(packed.String()) + ", src__logo.png " + sha256Hex("\x89PNG\x00")
}

func TestFoldersFromTheCommandGoAndMCP(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	plantProject(r)
	for _, command := range []string{"enqueue", "ask"} {
		dry := r.Exits(0, command, "--attach", "src", "--dry-run", "Review")
		wantContains(t, dry.Stdout, "Review\n--> the prompt, 6 bytes\n", "of 25 files", "src/lib/f24.go, 18 bytes", "src/logo.png, 5 bytes")
		wantContains(t, dry.Stderr, "src/.env (may hold a secret)", "src/id_rsa", "src/build/ (in .gitignore)", "src/link.go (a link that leads outside)")
	}
	var preview enqueue.Preview
	r.JSON(&preview, "enqueue", "--attach", "src", "--dry-run", "Review")
	wantEqual(t, "jobs", countJobs(r), 0)

	job := r.Job(put(r, enqueue.Request{Prompt: "Review", Attachments: []string{filepath.Join(r.Home, "src")}}))
	wantProject(t, r, job)
	wantEqual(t, "the size that was foretold", preview.Uploads[0].Size, job.Attachments[0].Size)

	rows := r.WriteFile("rows.csv", "prompt,attach\none,src\ntwo,docs/**/*.md\n")
	added := r.Exits(0, "enqueue", "--file", "rows.csv")
	wantContains(t, added.Stderr, "left out unless named", "docs/draft.md")
	wantProject(t, r, r.Job(strings.Fields(added.Stdout)[0]))
	wantContains(t, r.Exits(0, "enqueue", "--file", rows).Stderr, "0 queued, 2 already there")

	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Ctx, &mcp.CommandTransport{Command: r.Command("mcp", "--allow-dir", "src")}, nil)
	r.Must(err)
	t.Cleanup(func() { _ = session.Close() })
	attach := func(path string) (id string) {
		result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: "enqueue", Arguments: map[string]any{"prompt": "Review", "attachments": []string{path}}})
		if r.Must(err); result.IsError {
			return ""
		}
		return result.StructuredContent.(map[string]any)["id"].(string)
	}
	dry := func(path string) string {
		result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: "preview", Arguments: map[string]any{"prompt": "Only a look", "attachments": []string{path}}})
		r.Must(err)
		return result.Content[0].(*mcp.TextContent).Text
	}
	wantContains(t, dry("src"), `"packed-files.txt"`, fmt.Sprint(`"size":`, job.Attachments[0].Size), `"src/lib/f03.go"`, `"src/.env"`)
	wantContains(t, dry("docs"), "--allow-dir")
	wantEqual(t, "a dry run's job", strings.Contains(queued(r), "Only a look"), false)
	first := attach("src")
	wantProject(t, r, r.Job(first))
	wantEqual(t, "the same call again", attach("src"), first)
	r.WriteFile("src/lib/f03.go", "package edited")
	wantEqual(t, "a new job after an edit", attach("src") != first, true)
	wantEqual(t, "a glob's file", r.Job(attach("src/**/f0[12].go")).Attachments[1].Name, "src__lib__f02.go")
	each := func(pattern string) *mcp.CallToolResult {
		result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: "enqueue_batch", Arguments: map[string]any{"name": "of " + pattern, "each": pattern, "template": "{{content}}"}})
		r.Must(err)
		return result
	}
	wantContains(t, fmt.Sprint(each("src").StructuredContent), "queued:25", "package edited", "src/.env (may hold a secret)")
	for _, outside := range []string{"", ".", "docs", "*.txt", "src/*/../../*.txt", "src/link.*", "{src,docs}/*"} {
		wantEqual(t, "the job for "+outside, attach(outside), "")
		wantEqual(t, "a batch for "+outside+" is refused", each(outside).IsError, true)
	}
}

func TestEachFileIsARowOfABatchThatFollowsItsFolder(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	plantProject(r)
	r.WriteFile("ask.txt", "\ufeff{{path}}: {{content}}\r\n")
	command := []string{"enqueue", "--each", "docs/**/*.md", "--template", "@ask.txt"}
	wantContains(t, r.Exits(0, append(command, "--batch", "mine")...).Stderr, "2 queued", "docs/draft.md (in .gitignore)")
	wantEqual(t, "prompts", queued(r), "docs/a.md: Neap {{path}}|docs/more/b.md: Spring")
	wantEqual(t, "the results", column(r, "mine", "path")+" "+column(r, "mine", "content"), "docs/a.md|docs/more/b.md <nil>|<nil>")
	r.WriteFile("docs/a.md", "Edited")
	wantContains(t, r.Exits(0, command...).Stderr, `"mine": 1 queued, 1 already there`, "1 unsent withdrawn")
	respelt := filepath.Join(filepath.Dir(r.WriteFile("ask.txt", "{{path}}: {{content}}")), "docs/**/*.md")
	wantContains(t, r.Exits(2, "enqueue", "--each", respelt, "--template", "@ask.txt").Stderr, `has this folder as "docs"`)
	wantContains(t, r.Exits(2, "enqueue", "--each", "docs", "--template", "@ask.txt", "--output", "docs/out.csv").Stderr, "the next run would send it")

	r.WriteFile("docs/old.md", "caf\xe9")
	wantContains(t, r.Exits(2, command...).Stderr, "docs/old.md", "encoding UTF-8", "Nothing was queued")
	wantContains(t, r.Exits(2, "enqueue", "--each", "docs", "--template", "{{text}}").Stderr, `no "text"`)
	wantContains(t, r.Exits(2, "enqueue", "--each", "docs", "--template", "@absent").Stderr, "no such file")
	wantContains(t, r.Exits(2, "enqueue", "--each", "docs/a.md", "docs/old.md").Stderr, "in quotes")
	picture := r.Job(r.Enqueue("--each", "src/*.png", "--template", "Describe this", "--column", "attach=path"))
	wantEqual(t, "the picture's row", picture.Prompt+" "+picture.Attachments[0].Name, "Describe this logo.png")
}

func TestEachSheetIsABatchAndComesBackInItsWorkbook(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	script(r, map[string]standin.Reply{"one": {Text: "=1+1"}})
	book := excelize.NewFile()
	_, err := book.NewSheet("Later")
	r.Must(err)
	for sheet, cells := range map[string][]string{"Sheet1": {"A title", "", "Prompt", "one"}, "Later": {"prompt", "two"}} {
		r.Must(book.SetSheetCol(sheet, "B1", &cells))
	}
	r.Must(book.SaveAs(filepath.Join(r.Home, "book.xlsx")))
	run := func(code int, flags ...string) string {
		return r.Exits(code, append([]string{"enqueue", "--file", "book.xlsx"}, flags...)...).Stderr
	}
	wantContains(t, run(2), "name one with --sheet")
	for output, cause := range map[string]string{"book.xlsx": "own file", "none/out.csv": "cannot be written", "out.pdf": "ends in .xlsx"} {
		wantContains(t, run(2, "--sheet", "Later", "--output", output), cause)
	}
	wantEqual(t, "jobs", countJobs(r), 0)

	r.Worker()
	run(0, "--sheet", "Sheet1", "--output", "out.xlsx")
	wantContains(t, run(0, "--sheet", "later", "--wait"), `"book-later": 1 queued`)
	wantContains(t, run(0, "--sheet", "Later"), `"book-later": 0 queued`)
	wantContains(t, run(0, "--sheet", "Sheet1"), `"book": 0 queued`)
	wantContains(t, run(2, "--sheet", "Later", "--batch", "book"), "may be another file")
	r.WantSends("one", "two")
	out, err := excelize.OpenFile(filepath.Join(r.Home, "out.xlsx"))
	r.Must(err)
	rows, err := out.GetRows("Sheet1")
	r.Must(err)
	wantEqual(t, "the workbook", fmt.Sprint(out.GetSheetList(), rows[0], rows[2][:4], rows[3][:4]), "[Sheet1 Later] [ A title] [ Prompt status answer] [ one done =1+1]")

	r.Must(os.Remove(filepath.Join(r.Home, "book.xlsx")))
	wantContains(t, r.Exits(0, "results", "--batch", "book", "--output", "out.xlsx").Stderr, "this is a new workbook")
}

func TestAToolGivenLaterAppliesToUnsentRows(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	file := r.WriteFile("rows.csv", "prompt\none\n")
	r.OK("enqueue", "--file", file)
	added := r.Exits(0, "enqueue", "--file", file, "--tool", "search")
	wantContains(t, added.Stderr, "1 queued", "1 unsent withdrawn")
	wantEqual(t, "the tool", r.Job(strings.TrimSpace(added.Stdout)).Tool, "search")
}

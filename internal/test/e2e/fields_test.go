package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/enqueue"
	"cbq/internal/fields"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// Each field, given in each way, makes the job that the Go client makes of it.
func TestEveryWayInTakesEveryField(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	const lane, pool = "default", "sample"
	l := listeningWorker(r, "--cdp", rig.Nowhere(t), "--web-url", rig.Nowhere(t), "--pool", pool, "--lane", lane+"="+rig.Nowhere(t), "--lane", "sample="+rig.Nowhere(t))
	for _, name := range []string{lane, "sample"} {
		r.OK("pause", "--lane", name)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Ctx, &mcp.CommandTransport{Command: r.Command("mcp", "--allow-dir", r.Home)}, nil)
	r.Must(err)
	defer session.Close()
	file, needed := r.WriteFile("notes.txt", "tides"), r.Enqueue("needed")

	// sample gives a request with one field set, that field's name and value in JSON, and its value as typed.
	serial := 0
	sample := func(f fields.Field) (request enqueue.Request, body map[string]any, typed string) {
		serial++
		request.Prompt = fmt.Sprint("unique-", serial)
		body = map[string]any{"prompt": request.Prompt}
		switch field := f.In(&request).(type) {
		case *string:
			*field = cmp.Or(map[string]string{
				"prompt": "other " + request.Prompt, "key": request.Prompt, "alias": request.Prompt, "project": "https://chat.example/g/g-p-1/project",
				"tool":         tasks.ToolSearch,
				"schema":       `{"type":"string"}`,
				"conversation": "https://chat.example/c/6a3338bc-81a0-83ec-a28f-28a763a2bc1b",
			}[f.Name], "sample")
			if body[f.Name], typed = *field, *field; f.Name == "schema" {
				body[f.Name] = json.RawMessage(typed)
			}
		case *bool:
			*field, body[f.Name], typed = true, true, "true"
		case **int:
			*field, body[f.Name], typed = new(1), 1, "1"
		case *[]string:
			typed = cmp.Or(map[string]string{"needs": needed}[f.Name], file)
			*field, body[f.Name] = []string{typed}, []string{typed}
		case *time.Duration:
			*field, body[f.Name+"_ms"], typed = time.Minute, 60000, "1m"
		case *time.Time:
			typed = "2099-01-31T06:00:00Z"
			*field, body[f.Name] = time.Date(2099, 1, 31, 6, 0, 0, 0, time.UTC), typed
		default:
			t.Fatalf("no way in takes a %T, as %s is", field, f.Name)
		}
		return request, body, typed
	}
	encode := func(v any) string {
		text, err := json.Marshal(v)
		r.Must(err)
		return string(text)
	}
	// made is what a job was asked, without what tells two equal jobs apart.
	made := func(id string) string {
		job, address := r.Job(id), ""
		for c, err := range r.Client.Conversations(r.Ctx) {
			if r.Must(err); c.FirstJob == id {
				address = c.URL
			}
		}
		if job.Batch != "" || strings.HasPrefix(job.Key, "mcp/") {
			job.Batch, job.Key = "", ""
		}
		job.PromptSHA256, job.CreatedAt, job.UpdatedAt = "", time.Time{}, time.Time{}
		return regexp.MustCompile(`unique-\d+|`+id).ReplaceAllString(encode(job), "X") + address
	}
	ways := map[string]func(fields.Field) string{
		"the command line": func(f fields.Field) string {
			request, _, typed := sample(f)
			if flag := cmp.Or(map[string]string{"collect_artifacts": "download-artifacts"}[f.Name], f.Flag); f.Name != "prompt" {
				return r.Enqueue("--"+flag+"="+typed, request.Prompt)
			}
			return r.Enqueue(request.Prompt)
		},
		"a batch": func(f fields.Field) string {
			_, body, _ := sample(f)
			return r.Enqueue("--file", r.WriteFile(fmt.Sprint("rows", serial, ".jsonl"), encode(body)))
		},
		"HTTP": func(f fields.Field) string {
			_, body, _ := sample(f)
			if f.Name == "attachments" {
				body[f.Name] = []enqueue.InlineFile{{Name: "notes.txt", Content: []byte("tides")}}
			}
			var job tasks.Job
			l.api(&job, "POST /jobs", encode(body))
			return job.ID
		},
		"MCP": func(f fields.Field) string {
			_, body, _ := sample(f)
			result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: "enqueue", Arguments: body})
			if r.Must(err); result.IsError {
				t.Fatalf("%s: %s", f.Name, encode(result))
			}
			return result.StructuredContent.(map[string]any)["id"].(string)
		},
	}

	plain := made(r.Enqueue("unique-0"))
	for _, f := range fields.All {
		request, _, _ := sample(f)
		job, err := r.Client.Enqueue(r.Ctx, request)
		r.Must(err)
		want := made(job.ID)
		if want == plain || f.Help == "" {
			t.Errorf("%q has no effect, or no help", f.Name)
		}
		for way, add := range ways {
			if way == "a batch" && f.Name == "key" { // it is the row's id
				wantContains(t, r.Job(add(f)).Key, "/id/unique-")
			} else {
				wantEqual(t, f.Name+" by "+way, made(add(f)), want)
			}
		}
	}

	for _, attachment := range []string{
		encode(file), `{"name": "a.txt", "path": ` + encode(file) + `}`, `{"name": "../a.txt", "content": "YQ=="}`, `{"content": "YQ=="}`,
		`{"name": "a.txt", "content": ""}`, `{"name": "a.txt", "content": "not base64"}`,
		strings.Repeat(`{"name": "a.txt", "content": "YQ=="},`, enqueue.MaxAttachments) + `{"name": "a.txt", "content": "YQ=="}`,
	} {
		l.want(http.StatusBadRequest, "POST /api/v1/jobs", `{"prompt": "read", "attachments": [`+attachment+`]}`)
	}
}

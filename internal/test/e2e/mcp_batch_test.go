package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

// lacksProperties finds an object, however deep in a schema, that has none.
func lacksProperties(schema any) bool {
	node, _ := schema.(map[string]any)
	for _, child := range node {
		if lacksProperties(child) {
			return true
		}
	}
	return node["type"] == "object" && node["properties"] == nil
}

func TestMCPFromItsPrintedSettingRunsABatch(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	script(r, map[string]standin.Reply{"About ebb": {Text: "It falls."}})
	r.Worker()
	r.Must(os.Mkdir(filepath.Join(r.Home, "open"), 0o700))
	var setting struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	r.Must(json.Unmarshal([]byte(r.OK("mcp", "--print-config", "--allow-dir", "open")), &setting))
	server := setting.MCPServers["cbq"]
	wantEqual(t, "the ledger", server.Env["CBQ_REDIS_URL"], r.Redis.URL)
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"HOME=" + t.TempDir()}
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Ctx, &mcp.CommandTransport{Command: cmd}, nil)
	r.Must(err)
	defer session.Close()
	for tool, err := range session.Tools(r.Ctx, nil) {
		if r.Must(err); lacksProperties(tool.InputSchema) || lacksProperties(tool.OutputSchema) {
			t.Errorf("%s has an object without properties", tool.Name)
		}
	}
	type args = map[string]any
	call := func(name string, in args) string {
		t.Helper()
		result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: name, Arguments: in})
		r.Must(err)
		return result.Content[0].(*mcp.TextContent).Text
	}

	closed := r.WriteFile("closed.csv", "prompt\nnot for agents\n")
	wantContains(t, call("enqueue_batch", args{"file": closed}), "--allow-dir")
	wantContains(t, call("enqueue_batch", args{"file": r.WriteFile("open/sly.csv", "prompt,attach\nread,../closed.csv\n")}), "line 2", "--allow-dir")
	tides := args{"file": r.WriteFile("open/tides.csv", "ID,word\na,ebb\nb,flood\n"), "template": "About {{word}}", "then": "Compare {{a.answer}}"}
	wantContains(t, call("enqueue_batch", tides), `"queued":2`, `"then_job_id":"`)
	wantContains(t, call("enqueue_batch", tides), `"existing":2`)
	wantContains(t, call("results", args{"batch": "tides", "timeout_seconds": 60, "limit": 1}), `"finished":true`, `"answer":"It falls."`, `"word":"ebb"`, `"more":true`)
	wantContains(t, call("results", args{"batch": "tides", "offset": 2}), `"input":{"ID":"then"}`, `"status":"done"`)
	wantContains(t, call("enqueue_batch", args{"name": "later", "rows": `{"prompt": "Never"}`, "options": args{"needs_approval": true}}), `"queued":1`)
	wantContains(t, call("cancel_batch", args{"batch": "later"}), `"jobs":["`)
	wantContains(t, call("batches", nil), `"name":"tides"`, `"name":"later"`)
	wantContains(t, call("status", nil), `"done":3`, `"cancelled":1`)
	wantContains(t, call("list", nil), `"prompt":"About flood"`)
	found := regexp.MustCompile(`"conversation_id":"([^"]+)"`).FindStringSubmatch(call("search", args{"query": "ebb falls"}))
	wantContains(t, call("export", args{"conversation": found[1]}), "About ebb", "It falls.")
	r.WantSends("About ebb", "About flood", "Compare It falls.")
}

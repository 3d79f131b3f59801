package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cbq/internal/keys"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

func TestMCPAnswerOutlivesItsClient(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	reply, gate := halted("An answer that takes a long time")
	script(r, map[string]standin.Reply{"slow": reply, "bad": {Error: "Something went wrong."}})

	type args = map[string]any
	type output struct {
		ID, Status, Answer, Note, Next string
		Finished, Repeated, More       bool
		NeedsPerson                    bool `json:"needs_person"`
		Jobs, Lanes                    []args
	}
	connect := func() *mcp.ClientSession {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Ctx, &mcp.CommandTransport{Command: r.Command("mcp")}, nil)
		r.Must(err)
		t.Cleanup(func() { _ = session.Close() })
		return session
	}
	session := connect()
	call := func(name string, in args) (out output) {
		t.Helper()
		result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: name, Arguments: in})
		r.Must(err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			return output{Status: "error", Note: text}
		}
		r.Must(json.Unmarshal([]byte(text), &out))
		return out
	}

	job := call("enqueue", args{"prompt": "slow", "alias": "a"})
	wantContains(t, job.Note, "cbq start")
	r.Worker()
	r.Reach(gate)
	early := call("wait", args{"id": job.ID, "timeout_seconds": 0.05})
	wantEqual(t, "an early wait", fmt.Sprintf("%s %t %q", early.Status, early.Finished, early.Answer), `running false ""`)
	impatient, stop := context.WithTimeout(r.Ctx, 50*time.Millisecond)
	defer stop()
	_, err := session.CallTool(impatient, &mcp.CallToolParams{Name: "wait", Arguments: args{"id": job.ID}})
	wantEqual(t, "the client timed out", errors.Is(err, context.DeadlineExceeded), true)
	r.Must(session.Close())

	session = connect()
	again := call("enqueue", args{"prompt": "slow", "alias": "a"})
	wantEqual(t, "asking again", fmt.Sprint(again.ID == job.ID, again.Repeated, job.Repeated), "true true false")
	unwanted := call("enqueue", args{"prompt": "unwanted"})
	wantEqual(t, "cancel", call("cancel", args{"id": unwanted.ID}).Status, "cancelled")
	gate.Open()
	wantEqual(t, "wait", call("wait", args{"id": job.ID}).Answer, reply.Text)
	wantEqual(t, "result", call("result", args{"id": job.ID}).Answer, reply.Text)

	bad, behind := call("enqueue", args{"prompt": "bad", "conversation": "a"}), call("enqueue", args{"prompt": "behind"})
	stuck := call("wait", args{"id": behind.ID})
	wantEqual(t, "stuck behind a failure", stuck.NeedsPerson, true)
	wantContains(t, stuck.Next, bad.ID)
	list := call("list", args{"limit": 3})
	wantEqual(t, "list", fmt.Sprint(len(list.Jobs), list.More, list.Jobs[0]["id"] == behind.ID), "3 true true")
	wantContains(t, fmt.Sprint(call("status", nil).Lanes), "default", bad.ID)
	for tool, in := range map[string]args{"result": {"id": "unknown"}, "enqueue": {"prompt": " "}, "list": {"status": "odd"}, "cancel": {"id": job.ID}} {
		wantEqual(t, "a bad "+tool, call(tool, in).Status, "error")
	}
	r.WantSends("slow", "bad")
}

func TestMCPMergesOnlyRetriesAndAttachesOnlyAllowedFiles(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	for _, dir := range []string{"my root", "allowed", "allowed-not"} {
		r.Must(os.Mkdir(filepath.Join(r.Home, dir), 0o700))
		r.WriteFile(dir+"/file.txt", dir)
	}
	r.Must(os.Symlink("../allowed-not/file.txt", filepath.Join(r.Home, "allowed", "link.txt")))
	r.Exits(2, "mcp", "--allow-dir", "none")
	for _, version := range []string{"", "2025-06-18"} {
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
		client.AddRoots(&mcp.Root{URI: "file://" + r.Home + "/my%20root"}) //nolint:staticcheck // clients still offer roots
		session, err := client.Connect(r.Ctx, &mcp.CommandTransport{Command: r.Command("mcp", "--allow-dir", "allowed")}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		r.Must(err)
		t.Cleanup(func() { _ = session.Close() })
		call := func(name string, in map[string]any) (id string) {
			result, err := session.CallTool(r.Ctx, &mcp.CallToolParams{Name: name, Arguments: in})
			r.Must(err)
			if result.IsError {
				wantContains(t, result.Content[0].(*mcp.TextContent).Text, "--allow-dir")
				return ""
			}
			return result.StructuredContent.(map[string]any)["id"].(string)
		}
		for path, allowed := range map[string]bool{
			"my root/file.txt": true, r.Home + "/allowed/file.txt": true,
			"allowed-not/file.txt": false, "allowed/../allowed-not/file.txt": false, "allowed/link.txt": false,
		} {
			wantEqual(t, path+" is attached", call("enqueue", map[string]any{"prompt": "read", "attachments": []string{path}}) != "", allowed)
		}

		again := func() string { return call("enqueue", map[string]any{"prompt": "continue" + version}) }
		first := again()
		call("result", map[string]any{"id": first})
		wantEqual(t, "while it waits", again(), first)
		r.OK("skip", first)
		wantEqual(t, "just after it has ended, unread", again(), first)
		call("result", map[string]any{"id": first})
		second := again()
		wantEqual(t, "a new job once its end was read", second != first, true)
		call("result", map[string]any{"id": first})
		wantEqual(t, "a retry of the second", again(), second)

		r.OK("skip", second)
		r.EditRecord(keys.Job(second), func(job string) string {
			return regexp.MustCompile(`"finished_at":"\d+`).ReplaceAllString(job, `"finished_at":"2004`)
		})
		wantEqual(t, "a new job long after", again() != second, true)
	}
}

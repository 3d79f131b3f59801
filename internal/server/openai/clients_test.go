package openai_test

import (
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
)

//go:embed clients_test.js
var clients string

var replies = map[string]standin.Reply{
	"Tide?": {Text: "Here it is:\n\n```json\n{\"port\": \"Dover\", \"metres\": 6.5}\n```"},
	"slow":  {Text: "At long last", Delay: 300 * time.Millisecond, ChunkSize: 3},
	"bad":   {Error: "Something went wrong."},
}

var tide = map[string]any{"port": "Dover", "metres": 6.5}

// node calls one of the script's functions, in a shell that has been given what cbq env prints.
func (s *served) node(function string) (saw map[string]any) {
	s.T.Helper()
	s.WriteFile("clients.mjs", clients)
	s.Must(os.Symlink(testkit.NodeModules(s.T), filepath.Join(s.Home, "node_modules")))
	s.WriteFile("main.mjs", `import { `+function+` as run } from "./clients.mjs"; console.log(JSON.stringify(await run()));`)
	cmd := exec.CommandContext(s.T.Context(), "sh", "-c", s.OK("env")+"exec node main.mjs")
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = s.Home, []string{"PATH=" + os.Getenv("PATH")}, &stderr
	defer time.AfterFunc(3*testkit.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	output, err := cmd.Output()
	if err != nil || json.Unmarshal(output, &saw) != nil {
		s.T.Fatalf("node: %v\n%s\n%s", err, output, stderr.String())
	}
	return saw
}

// withoutSchemas leaves out the instruction that a schema adds.
func withoutSchemas(sends []string) []string {
	for i, send := range sends {
		if strings.HasPrefix(send, "Tide?") && strings.Contains(send, "metres") {
			sends[i] = "Tide? with its schema"
		}
	}
	return sends
}

func TestOfficialNodePackage(t *testing.T) {
	s := withApp(t, replies)
	saw := s.node("official")
	want(t, "a chat", saw["chat"], "Re one", "Re two", "Re three")
	want(t, "responses", saw["responses"], "Re four", "Re five")
	want(t, "parsed", saw["parsed"], tide, tide)
	want(t, "a client that times out", saw["impatient"], map[string]any{"retried": true, "answer": "At long last"})
	want(t, "a batch", saw["batch"], "completed", map[string]int{"total": 2, "completed": 1, "failed": 1}, list{"nightly"}, "ebb", "Re ebb", "bad", "APP_ERROR")
	want(t, "sends", withoutSchemas(s.sends()), "Be brief.\n\none", "0+ two", "0+ three", "Be exact.\n\nfour", "3+ five",
		"Tide? with its schema", "Tide? with its schema", "slow", "ebb", "bad")
}

func TestVercelAISDK(t *testing.T) {
	s := withApp(t, replies)
	saw := s.node("vercel")
	want(t, "by responses", saw["responses"], "Re one stop undefined", "Re two stop undefined", "Re three stop undefined")
	want(t, "by chat completions", saw["chat"], "Re four stop undefined", "Re five stop undefined")
	want(t, "parsed", saw["parsed"], tide)
	want(t, "a job that needs a person", saw["failed"], 424, false)
	want(t, "sends", withoutSchemas(s.sends()), "one", "0+ two", "0+ three", "four", "3+ five", "Tide? with its schema", "bad")
}

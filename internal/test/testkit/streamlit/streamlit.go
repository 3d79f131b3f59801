// Package streamlit runs a chat app on real Streamlit, whose makers wrote the markup and the transport, with
// a scripted model behind it.
package streamlit

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"cbq/internal/test/testkit"
)

// Reply is what the model answers.
type Reply struct {
	Text string `json:"text"`
	// Pause holds the answer halfway through Text until Resume is called.
	Pause bool `json:"pause"`
	// Failure, if set, is raised as an exception halfway, after any Pause.
	Failure string `json:"failure"`
}

// Send is one prompt as the app's script received it.
type Send struct {
	Conversation, Prompt string
	Files                map[string]string // contents by name
}

// Server is the app.
type Server struct {
	URL string // http://127.0.0.1:PORT

	t      testing.TB
	folder string
}

// Start serves the app, with a reply for each prompt, until the test ends. Without Streamlit it skips the
// test, except in CI, where it fails.
func Start(t testing.TB, replies map[string]Reply) *Server {
	t.Helper()
	return start(t, replies, "addresses")
}

// StartPlain is Start for an app as most are written: its turns are in the session, which a reload ends, and a
// conversation has no address.
func StartPlain(t testing.TB, replies map[string]Reply) *Server {
	t.Helper()
	return start(t, replies, "plain")
}

func start(t testing.TB, replies map[string]Reply, kind string) *Server {
	t.Helper()
	root := testkit.Root(t)
	program, err := exec.LookPath(filepath.Join(root, ".tools", "bin", "streamlit"))
	if err != nil {
		testkit.Lacks(t, "Streamlit; run `.ci/install streamlit`")
	}
	port := strconv.Itoa(testkit.FreePort(t))
	s := &Server{URL: "http://127.0.0.1:" + port, t: t, folder: t.TempDir()}
	script, err := json.Marshal(replies)
	s.must(err)
	s.write("replies.json", script)
	s.write("sends.jsonl", nil)

	// Without an address of its own, Streamlit looks up the machine's public one.
	cmd := exec.Command(program, "run", filepath.Join(root, "internal", "test", "testkit", "streamlit", "app.py"),
		"--server.address", "127.0.0.1", "--server.port", port, "--server.headless", "true",
		"--browser.gatherUsageStats", "false", "--server.fileWatcherType", "none", "--", s.folder, kind)
	cmd.Env = append(os.Environ(), "HOME="+s.folder, "PYTHONUNBUFFERED=1")
	process, _ := testkit.Serve(t, cmd, `URL: http`)
	t.Cleanup(process.Kill)
	return s
}

// Resume lets paused answers go on, from now on.
func (s *Server) Resume() { s.write("resume", nil) }

// Sends returns the app's own log of prompts, oldest first.
func (s *Server) Sends() (sends []Send) {
	s.t.Helper()
	log, err := os.ReadFile(filepath.Join(s.folder, "sends.jsonl"))
	s.must(err)
	for line := range bytes.Lines(log) {
		var send Send
		s.must(json.Unmarshal(line, &send))
		sends = append(sends, send)
	}
	return sends
}

func (s *Server) write(name string, content []byte) {
	s.t.Helper()
	s.must(os.WriteFile(filepath.Join(s.folder, name), content, 0o600))
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Script replaces the replies.
func (s *Server) Script(replies map[string]Reply) {
	s.t.Helper()
	script, err := json.Marshal(replies)
	s.must(err)
	s.write("replies.json", script)
}

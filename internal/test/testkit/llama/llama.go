// Package llama serves llama.cpp's own web UI with a scripted model behind it:
// a real chat app, written by others, for tests to drive.
package llama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"cbq/internal/test/testkit"
)

// Model is the name of the one model on offer.
const Model = "scripted"

// Reply is what the model answers.
type Reply struct {
	Text string
	// FinishReason ends the stream; empty means "stop".
	FinishReason string
	// Pause, if set, holds the stream halfway through Text until it yields or is closed.
	Pause <-chan struct{}
	// Drop breaks the connection halfway, after any Pause.
	Drop bool
	// Status, if set, is an HTTP error to answer with; Text is then its message.
	Status int
}

// Message is one turn of a thread.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Request is one call to the model.
type Request struct {
	Messages []Message `json:"messages"` // The whole thread, oldest first.
}

// Prompt returns the newest user turn.
func (r Request) Prompt() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Content
		}
	}
	return ""
}

// Server is the app.
type Server struct {
	URL string // http://127.0.0.1:PORT

	answer   func(prompt string) Reply
	mu       sync.Mutex
	requests []Request
}

// Start serves the app until the test ends. Without llama-server it skips the
// test, except in CI, where it fails.
func Start(t testing.TB, answer func(prompt string) Reply) *Server {
	t.Helper()
	port := strconv.Itoa(testkit.FreePort(t))
	cmd := exec.Command(find(t), "--offline", "--host", "127.0.0.1", "--port", port, "--models-dir", t.TempDir())
	cmd.Env = append(os.Environ(), "LLAMA_CACHE="+t.TempDir())
	process, _ := testkit.Serve(t, cmd, `listening on`)
	t.Cleanup(process.Kill)

	s := &Server{answer: answer}
	ui := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port})
	ui.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	mux := http.NewServeMux()
	mux.Handle("/", ui)
	mux.HandleFunc("/props", serveProps)
	mux.HandleFunc("/v1/models", serveModels)
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	front := httptest.NewServer(mux)
	t.Cleanup(func() {
		front.CloseClientConnections() // Frees an answer that is still paused.
		front.Close()
	})
	s.URL = front.URL
	return s
}

// Requests returns every call that the model has had, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func find(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("CBQ_LLAMA_SERVER"); path != "" {
		return path
	}
	for _, name := range []string{"llama-server", filepath.Join(testkit.Root(t), ".tools", "bin", "llama-server")} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	testkit.Lacks(t, "llama-server; run `.ci/install llama` or set CBQ_LLAMA_SERVER")
	return ""
}

type object = map[string]any

func serveProps(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{
		"role": "model", "model_alias": Model, "model_path": Model, "total_slots": 1,
		"modalities":                  object{"vision": false, "audio": false},
		"default_generation_settings": object{"params": object{}, "n_ctx": 1 << 20},
	})
}

func serveModels(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": Model, "object": "model"}}})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The page may have gone.
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	var request Request
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	id := fmt.Sprintf("chatcmpl-%d", len(s.requests))
	s.mu.Unlock()

	reply := s.answer(request.Prompt())
	if reply.Status != 0 {
		writeJSON(w, reply.Status, object{"error": object{"code": reply.Status, "message": reply.Text, "type": "server_error"}})
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(data []byte) {
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	chunk := func(delta object, finishReason any) {
		data, _ := json.Marshal(object{ // Strings and numbers always encode.
			"id": id, "object": "chat.completion.chunk", "model": Model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finishReason}},
		})
		event(data)
	}
	say := func(text []rune) {
		for piece := range slices.Chunk(text, 32) {
			chunk(object{"content": string(piece)}, nil)
		}
	}

	text := []rune(reply.Text)
	chunk(object{"role": "assistant", "content": nil}, nil)
	say(text[:len(text)/2])
	if reply.Pause != nil {
		select {
		case <-reply.Pause:
		case <-r.Context().Done():
			return
		}
	}
	if reply.Drop {
		panic(http.ErrAbortHandler)
	}
	say(text[len(text)/2:])
	chunk(object{}, cmp.Or(reply.FinishReason, "stop"))
	event([]byte("[DONE]"))
}

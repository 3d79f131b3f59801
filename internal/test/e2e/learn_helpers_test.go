package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// lastWords end each of modelAnswer's answers.
const lastWords = "That is all."

// modelAnswer stands for a model that does roughly as it is asked.
func modelAnswer(prompt string) string {
	if strings.Contains(prompt, "code") {
		return "Here is the code:\n\n```python\nif a < b:\n    print(a)\n```\n\n| Size | Cups |\n|---|---|\n| small | 2 |\n\n" + lastWords
	}
	return fmt.Sprintf("Your prompt has **%d** bytes, and begins much as others do.\n\nTea is made of leaves and hot water. %s", len(prompt), lastWords)
}

// teacher plays the person at a lesson, with mouse and keyboard. Its fields are selectors.
type teacher struct {
	composer string
	send     string // if it is empty, the teacher presses Enter
	busy     string // what keeps a person from sending, besides a missing or disabled Send
}

var shownPrompt = regexp.MustCompile(`(?m)^  [12]\. (.+)$`)

// beginLesson starts cbq site learn, and returns the prompts that it shows.
func beginLesson(r *rig.Rig, args ...string) (*rig.Process, []string) {
	r.T.Helper()
	p := r.Start(append([]string{"site", "learn"}, args...)...)
	p.Await(p.Stderr, "  2. ")
	var prompts []string
	for _, match := range shownPrompt.FindAllStringSubmatch(p.Stderr.String(), -1) {
		prompts = append(prompts, match[1])
	}
	return p, prompts
}

// teach gives a whole lesson.
func (p teacher) teach(r *rig.Rig, args ...string) rig.Result {
	r.T.Helper()
	awaitPage(r, fmt.Sprintf("document.querySelector(%q)", p.composer))
	lesson, prompts := beginLesson(r, args...)
	for i, prompt := range prompts {
		p.say(r, prompt)
		awaitPage(r, fmt.Sprintf("document.body.innerText.split(%q).length > %d", lastWords, i+1))
	}
	result := lesson.Wait()
	r.Renew()
	return result
}

func (p teacher) say(r *rig.Rig, prompt string) {
	r.T.Helper()
	if p.busy != "" {
		awaitPage(r, fmt.Sprintf("!document.querySelector(%q)", p.busy))
	}
	p.click(r, p.composer)
	r.Must(r.Browser.Call(r.Tab(), "Input.insertText", map[string]any{"text": prompt}, nil))
	if p.send != "" {
		p.click(r, p.send)
		return
	}
	for _, event := range []map[string]any{{"type": "keyDown", "text": "\r"}, {"type": "keyUp"}} {
		event["key"], event["code"], event["windowsVirtualKeyCode"] = "Enter", "Enter", 13
		r.Must(r.Browser.Call(r.Tab(), "Input.dispatchKeyEvent", event, nil))
	}
}

// click waits until an element is enabled and at rest, and clicks its middle.
func (teacher) click(r *rig.Rig, css string) {
	r.T.Helper()
	var at, was [2]float64
	testkit.Eventually(r.T, css+" to take a click", func() bool {
		was = at
		return r.Browser.Eval(r.Tab(), fmt.Sprintf(`new Promise(requestAnimationFrame).then(() => {
			const element = document.querySelector(%q + ':not(:disabled)');
			element.scrollIntoView({block: 'nearest'});
			const box = element.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})`, css), &at) == nil && at == was
	})
	for _, kind := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		r.Must(r.Browser.Call(r.Tab(), "Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1}, nil))
	}
}

// visit loads an address in the browser's one tab, which is then the app's.
func visit(r *rig.Rig, address string) {
	r.T.Helper()
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	for _, extra := range tabs[1:] {
		r.Must(r.Browser.CloseTab(extra.ID))
	}
	r.Must(r.Browser.Eval(tabs[0].ID, "window.left = true", nil))
	r.Must(r.Browser.Call(tabs[0].ID, "Page.navigate", map[string]any{"url": address}, nil))
	r.URL, r.Env["CHATBOT_WEB_URL"] = address, address
	awaitPage(r, "!window.left && document.readyState === 'complete'")
}

// wantLearned checks that a lesson went well and that its profile passes the self-test, and returns the profile.
func wantLearned(r *rig.Rig, lesson rig.Result, file string) string {
	r.T.Helper()
	profile, err := os.ReadFile(file)
	if lesson.Code != 0 || err != nil {
		r.T.Fatalf("the lesson ended with %d: %s%s\n%s", lesson.Code, lesson.Stdout, lesson.Stderr, profile)
	}
	r.T.Logf("%s", profile)
	parts, timing, _ := strings.Cut(string(profile), "[timing]\n")
	hasty := parts + quick + timing
	r.T.Log(r.OK("site", "test", "--yes", "--site", r.WriteFile("hasty.toml", hasty)))
	r.Renew()
	return string(profile)
}

// How the prompts begin for which a smallChat fails: at once, by hanging up in mid-answer, and by saying so there.
const refusedPrompt, brokenPrompt, reportedPrompt = "Refuse this.", "Break off.", "Give up."

// smallChat serves a page of testdata/chats, with modelAnswer behind each of their transports.
type smallChat struct {
	URL string

	mu      sync.Mutex
	prompts []string
}

func serveSmallChat(t *testing.T, name string) *smallChat {
	chat, mux := &smallChat{}, http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/chats/"+name+".html") })
	respond := func(format string, piece func(said, added string, done bool) any) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Messages []struct{ Content string } }
			_ = json.NewDecoder(r.Body).Decode(&request)
			prompt := request.Messages[len(request.Messages)-1].Content
			if prompt == refusedPrompt {
				http.Error(w, "no model", http.StatusBadGateway)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
			chat.answer(prompt, piece, func(message any) {
				if message == nil {
					panic(http.ErrAbortHandler)
				}
				data, _ := json.Marshal(message)
				fmt.Fprintf(w, format, data)
				_ = http.NewResponseController(w).Flush()
			})
		}
	}
	drawn := func(said, _ string, done bool) any {
		var html strings.Builder
		_ = goldmark.New(goldmark.WithExtensions(extension.Table)).Convert([]byte(said), &html)
		return map[string]any{"html": html.String(), "done": done}
	}
	mux.Handle("POST /ndjson", respond("%s\n", drawn))
	mux.Handle("POST /v1/chat/completions", respond("data: %s\n\n", func(_, added string, done bool) any {
		return map[string]any{"choices": []any{map[string]any{"delta": map[string]any{"content": added}, "finish_reason": map[bool]any{true: "stop"}[done]}}}
	}))
	mux.HandleFunc("GET /socket", func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		for err == nil {
			var prompt []byte
			if _, prompt, err = conn.Read(context.Background()); err == nil {
				chat.answer(string(prompt), drawn, func(message any) {
					if message == nil {
						_ = conn.CloseNow()
					}
					_ = wsjson.Write(context.Background(), conn, message)
				})
			}
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	chat.URL = server.URL
	return chat
}

// answer sends nil in order to hang up.
func (c *smallChat) answer(prompt string, piece func(said, added string, done bool) any, send func(message any)) {
	c.mu.Lock()
	c.prompts = append(c.prompts, prompt)
	c.mu.Unlock()
	text := modelAnswer(prompt)
	for from, to := 0, 0; from < len(text); from = to {
		time.Sleep(60 * time.Millisecond) // a model's pace
		switch to = min(from+30, len(text)); {
		case to == len(text) && strings.HasPrefix(prompt, brokenPrompt):
			send(nil)
		case to == len(text) && strings.HasPrefix(prompt, reportedPrompt):
			send(map[string]any{"error": map[string]any{"message": "Out of memory."}})
		default:
			send(piece(text[:to], text[from:to], to == len(text)))
		}
	}
}

func (c *smallChat) received() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]string{}, c.prompts...)
}

package testkit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Tab is an open page.
type Tab struct {
	ID    string `json:"id"`
	URL   string `json:"url"`
	Title string `json:"title"`
	Type  string `json:"type"`
}

// Tabs lists the open pages, the most recently active first.
func (b *Browser) Tabs() ([]Tab, error) {
	var tabs []Tab
	err := b.get("/json/list", &tabs)
	return slices.DeleteFunc(tabs, func(tab Tab) bool { return tab.Type != "page" }), err
}

// NewTab opens url in a new tab in front, and returns its id once it has loaded.
func (b *Browser) NewTab(url string) (id string, err error) {
	var created struct{ TargetID string }
	if err := b.Call("", "Target.createTarget", map[string]any{"url": cmp.Or(url, "about:blank")}, &created); err != nil {
		return "", err
	}
	for deadline := time.Now().Add(Patience); !b.loaded(created.TargetID, url); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return "", fmt.Errorf("%s did not load", url)
		}
	}
	return created.TargetID, nil
}

// loaded tells a page that has loaded from the blank one that a tab starts with.
func (b *Browser) loaded(id, url string) bool {
	var state [2]string
	if b.Eval(id, "[document.readyState, document.URL]", &state) != nil {
		return false
	}
	return state[0] == "complete" && (state[1] != "about:blank" || cmp.Or(url, "about:blank") == "about:blank")
}

// Activate brings a tab to the front.
func (b *Browser) Activate(id string) error {
	return b.Call("", "Target.activateTarget", map[string]any{"targetId": id}, nil)
}

// CloseTab closes a tab.
func (b *Browser) CloseTab(id string) error {
	return b.Call("", "Target.closeTarget", map[string]any{"targetId": id}, nil)
}

// CrashTab makes a tab's renderer die, and returns once the browser says that it has.
func (b *Browser) CrashTab(id string) error {
	err := b.Call(id, "Page.crash", nil, nil)
	if err != nil && strings.Contains(err.Error(), "crashed") {
		return nil
	}
	return errors.Join(errors.New("the tab did not crash"), err)
}

// Eval runs an expression in a tab, awaits it if it is a promise, and decodes
// its value into result, which may be nil. An exception becomes an error.
func (b *Browser) Eval(id, expression string, result any) error {
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct {
			Text      string
			Exception struct{ Description string }
		}
	}
	params := map[string]any{"expression": expression, "awaitPromise": true, "returnByValue": result != nil, "userGesture": true}
	if err := b.Call(id, "Runtime.evaluate", params, &reply); err != nil {
		return err
	}
	if thrown := reply.ExceptionDetails; thrown != nil {
		return fmt.Errorf("page: %s %s", thrown.Text, thrown.Exception.Description)
	}
	if result == nil {
		return nil
	}
	if reply.Result.Value == nil {
		return errors.New("page: the expression has no value")
	}
	return json.Unmarshal(reply.Result.Value, result)
}

// Screenshot saves a picture of a tab as a PNG file.
func (b *Browser) Screenshot(id, path string) error {
	var shot struct{ Data []byte }
	if err := b.Call(id, "Page.captureScreenshot", nil, &shot); err != nil {
		return err
	}
	return os.WriteFile(path, shot.Data, 0o600)
}

// Call sends a DevTools command to a tab, or to the browser if id is empty,
// and decodes the reply into result. params and result may be nil.
func (b *Browser) Call(id, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	s, err := b.session(ctx, id)
	if err == nil {
		err = s.call(ctx, method, params, result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

func (b *Browser) get(path string, result any) error {
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(b.Endpoint + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(result)
}

// session returns the connection to a target. It is kept open, because
// settings such as emulation last only as long as their connection.
func (b *Browser) session(ctx context.Context, id string) (*session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[id]; s != nil {
		return s, nil
	}
	target := struct{ WebSocketDebuggerURL string }{strings.Replace(b.Endpoint, "http", "ws", 1) + "/devtools/page/" + id}
	if id == "" {
		if err := b.get("/json/version", &target); err != nil {
			return nil, err
		}
	}
	conn, _, err := websocket.Dial(ctx, target.WebSocketDebuggerURL, nil) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	s := &session{conn: conn, closed: make(chan struct{}), waiting: map[int]chan message{}}
	go s.read()
	b.sessions[id] = s
	return s, nil
}

func (b *Browser) hangUp() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.sessions {
		_ = s.conn.CloseNow()
	}
	clear(b.sessions)
}

type message struct {
	ID     int
	Method string
	Result json.RawMessage
	Error  *struct{ Message string }
}

type session struct {
	conn   *websocket.Conn
	closed chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

func (s *session) read() {
	defer close(s.closed)
	for {
		var m message
		if wsjson.Read(context.Background(), s.conn, &m) != nil {
			return
		}
		s.mu.Lock()
		crashed := m.Method == "Inspector.targetCrashed" // No reply will come to any call.
		if crashed {
			m.Error = &struct{ Message string }{"the tab crashed"}
		}
		for id, caller := range s.waiting {
			if id == m.ID || crashed {
				caller <- m
				delete(s.waiting, id)
			}
		}
		s.mu.Unlock()
	}
}

func (s *session) call(ctx context.Context, method string, params, result any) error {
	replies := make(chan message, 1)
	s.mu.Lock()
	s.lastID++
	request := map[string]any{"id": s.lastID, "method": method}
	s.waiting[s.lastID] = replies
	s.mu.Unlock()
	if params != nil {
		request["params"] = params
	}
	if err := wsjson.Write(ctx, s.conn, request); err != nil {
		return err
	}
	var reply message
	select {
	case reply = <-replies:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closed:
		if len(replies) == 0 {
			return errors.New("the tab or the browser has gone")
		}
		reply = <-replies
	}
	if reply.Error != nil {
		return errors.New(reply.Error.Message)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(reply.Result, result)
}

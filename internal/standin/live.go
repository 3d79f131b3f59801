package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/uuid"
)

// page is an open tab, known by its WebSocket. The socket carries handed-off replies and the orders of tests.
type page struct {
	outbox chan any
	ctx    context.Context
	path   string // under App.mu; empty while the page is loading a route
	waits  sync.Map
}

// fromPage is a frame that a page sends.
type fromPage struct {
	Type   string
	Path   string
	ID     string
	Error  string
	Topic  string `json:"topic_id"`
	Offset int
	Opaque bool
}

func (a *App) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	p := &page{outbox: make(chan any, 4096), ctx: ctx}
	a.update(func() {
		a.pages = append(a.pages, p)
		// The dialog may have changed since the page's shell was served.
		p.outbox <- order("", "dialog", a.dialog)
	})
	defer a.update(func() { a.pages = slices.DeleteFunc(a.pages, func(other *page) bool { return other == p }) })
	go func() {
		defer cancel()
		for {
			select {
			case frame := <-p.outbox:
				if wsjson.Write(ctx, conn, frame) != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		var frame fromPage
		if wsjson.Read(ctx, conn, &frame) != nil {
			return
		}
		a.take(p, frame)
	}
}

func (a *App) take(p *page, frame fromPage) {
	switch frame.Type {
	case "route":
		a.update(func() { p.path = frame.Path })
	case "done":
		if wait, ok := p.waits.LoadAndDelete(frame.ID); ok {
			wait.(chan string) <- frame.Error
		}
	case "subscribe":
		a.mu.Lock()
		found := a.runs[frame.Topic]
		a.mu.Unlock()
		if found != nil {
			go p.relay(found, frame)
		}
	}
}

// relay sends a handed-off reply over the socket.
func (p *page) relay(r *run, request fromPage) {
	r.follow(p.ctx, max(request.Offset, 0), func(_ int, e event) bool {
		frame := object{"type": "message", "topic_id": r.topic, "payload": object{
			"type": "conversation-turn-stream", "payload": object{"type": "stream-item", "encoded_item": e.text},
		}}
		if request.Opaque {
			frame = object{"type": "talk", "topic_id": r.topic, "line": veil(e.text)}
		}
		if e.drop {
			frame = object{"type": "unsubscribed", "topic_id": r.topic}
		}
		select {
		case p.outbox <- []object{frame}:
			return !e.drop
		case <-p.ctx.Done():
			return false
		}
	})
}

func order(id, name string, value any) json.RawMessage {
	return json.RawMessage(encode([]object{{"type": "standin", "id": id, "name": name, "value": value}}))
}

// ask gives the page an order and waits until it has been carried out.
func (p *page) ask(ctx context.Context, name string, value any) error {
	id, done := uuid.NewString(), make(chan string, 1)
	p.waits.Store(id, done)
	defer p.waits.Delete(id)
	outbox := p.outbox
	for {
		select {
		case outbox <- order(id, name, value):
			outbox = nil
		case problem := <-done:
			if problem != "" {
				return fmt.Errorf("%s: %s", name, problem)
			}
			return nil
		case <-p.ctx.Done():
			return fmt.Errorf("%s: the page closed: %w", name, p.ctx.Err())
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", name, ctx.Err())
		}
	}
}

// broadcast orders every open page, and waits for them, but not for ever: a tab may be frozen.
func (a *App) broadcast(name string, value any) {
	ctx, cancel := context.WithTimeout(a.ctx, 5*time.Second)
	defer cancel()
	var all sync.WaitGroup
	for _, p := range listOf(a, &a.pages) {
		all.Go(func() { _ = p.ask(ctx, name, value) })
	}
	all.Wait()
}

// notify tells every open page that is keeping up, and does not wait.
func (a *App) notify(name string, value any) { a.offer(order("", name, value)) }

func (a *App) offer(frame any) {
	for _, p := range listOf(a, &a.pages) {
		select {
		case p.outbox <- frame:
		default:
		}
	}
}

// Paths returns the route of each open page, oldest first. A page that is still loading has an empty one.
func (a *App) Paths() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var paths []string
	for _, p := range a.pages {
		paths = append(paths, p.path)
	}
	return paths
}

// Person acts in a tab as its user would.
type Person struct {
	app  *App
	path string
}

// Person acts in the newest loaded page whose route ends in suffix, such as a conversation id; "" means any page.
// Each act waits for there to be such a page.
func (a *App) Person(suffix string) Person { return Person{a, suffix} }

// Type replaces the draft.
func (p Person) Type(ctx context.Context, text string) error { return p.do(ctx, "type", text) }

// Enter sends the draft as it stands.
func (p Person) Enter(ctx context.Context) error { return p.do(ctx, "enter", "") }

// Send types a prompt and sends it.
func (p Person) Send(ctx context.Context, text string) error { return p.do(ctx, "send", text) }

// Stop stops the reply under way.
func (p Person) Stop(ctx context.Context) error { return p.do(ctx, "stop", "") }

// Open moves to a conversation without a page load, or to a new chat if id is empty.
func (p Person) Open(ctx context.Context, id string) error { return p.do(ctx, "open", id) }

// Reload starts a reload of the tab.
func (p Person) Reload(ctx context.Context) error { return p.do(ctx, "reload", "") }

func (p Person) do(ctx context.Context, name, value string) error {
	var found *page
	err := p.app.await(ctx, "a page", func() bool {
		for _, open := range p.app.pages {
			if open.path != "" && open.ctx.Err() == nil && strings.HasSuffix(open.path, p.path) {
				found = open
			}
		}
		return found != nil
	})
	if err != nil {
		return err
	}
	if err = found.ask(ctx, name, value); name == "type" && err != nil && found.ctx.Err() != nil {
		return p.do(ctx, name, value) // that page was just closing
	}
	return err
}

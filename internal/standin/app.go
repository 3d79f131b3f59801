package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/google/uuid"
)

// App is the chat app: its pages, its back end and its logs.
type App struct {
	// account prefixes what pages store, so that an app on a reused port inherits no draft or model.
	account string
	mux     *http.ServeMux
	ctx     context.Context
	cancel  context.CancelFunc

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever a log or the set of pages changes
	options Options
	script  func(Send) Reply
	sends   []*Send
	clicks  []Click
	reads   []Read
	chats   []*chat // least recently used first
	runs    map[string]*run
	pages   []*page // oldest first
	dialog  Dialog
	loads   int

	pickerOpens int
	uploads     []Attachment
	content     map[string][]byte // generated images and offered files
	branches    []Branch
	allowances  map[Tool]*allowance
}

// New returns an app with no conversations.
func New(options Options) *App {
	a := &App{mux: http.NewServeMux(), changed: make(chan struct{}), options: options, runs: map[string]*run{}, content: map[string][]byte{}}
	a.account, a.allowances = uuid.NewString(), map[Tool]*allowance{}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /{$}":                         a.serveShell,
		"GET /c/{id}":                      a.serveShell,
		"GET /g/":                          a.serveShell,
		"GET /cdn/assets/{version}/{name}": serveAsset,
		"GET /cdn/modules/{name...}":       a.serveModule,
		"GET /cdn-cgi/challenge-platform/main.js":                 serveEmptyScript,
		"GET /api/auth/session":                                   a.serveSession,
		"POST /backend-api/f/conversation":                        a.serveSend,
		"POST /backend-api/f/conversation/prepare":                always(object{"status": "ok"}),
		"POST /backend-api/f/conversation/resume":                 a.serveResume,
		"POST /backend-api/stop_conversation":                     a.serveStop,
		"POST " + opaqueRoute:                                     a.serveSend,
		"POST " + opaqueRoute + "/again":                          a.serveResume,
		"GET /branch/{parent}/{message}":                          a.serveShell,
		"POST /backend-api/conversation/new_branch":               a.serveBranch,
		"PATCH /backend-api/conversation/{id}":                    a.serveArchive,
		"GET /backend-api/conversations":                          a.servePages(sidebarRows),
		"GET /backend-api/conversations/search":                   a.servePages(searchRows),
		"POST /backend-api/files":                                 a.serveUpload,
		"POST /backend-api/files/process_upload_stream":           always(object{"event": "file.processing.completed"}),
		"POST " + opaqueRoute + "/put":                            a.serveUpload,
		"GET /backend-api/estuary/content":                        a.serveContent,
		"GET /backend-api/conversation/{id}/interpreter/download": a.serveDownloadLink,
		"GET /backend-api/files/download/{file}":                  serveFileLink,
		"GET /ws/user":                                            a.serveSocket,
		"POST /standin/render":                                    serveRender,
		"POST /standin/click":                                     a.serveClick,
		"POST /standin/gate/{name}":                               a.serveGate,
	} {
		a.mux.Handle(pattern, handler)
	}
	a.handleRecords("/backend-api")
	a.handleRecords(opaqueRecord)
	return a
}

// ServeHTTP serves the pages and the back end.
func (a *App) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	a.mux.ServeHTTP(w, r.WithContext(ctx))
}

// Close ends every reply, stream and socket. Call it before closing the HTTP server, which waits for them.
func (a *App) Close() { a.cancel() }

// Configure changes the options for later page loads.
func (a *App) Configure(change func(*Options)) {
	a.update(func() { change(&a.options) })
}

// ConfigureLive is Configure for open pages too, and returns when they have the new options.
// It suits faults such as IgnoreSend; what a page has already built, such as its layout, stays.
func (a *App) ConfigureLive(change func(*Options)) {
	a.Configure(change)
	a.broadcast("options", a.currentOptions())
}

// Script sets the function that decides each reply; nil restores DefaultReply.
// It may call the app's methods, and runs concurrently for concurrent sends.
func (a *App) Script(script func(Send) Reply) {
	a.update(func() { a.script = script })
}

// Loads counts the full page loads so far.
func (a *App) Loads() int { return locked(a, &a.loads) }

// locked reads a field of the app.
func locked[T any](a *App, field *T) T {
	a.mu.Lock()
	defer a.mu.Unlock()
	return *field
}

// listOf copies one of the app's lists.
func listOf[T any](a *App, list *[]T) []T {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(*list)
}

func (a *App) currentOptions() Options {
	a.mu.Lock()
	defer a.mu.Unlock()
	o := a.options
	o.Remove, o.Duplicate = slices.Clone(o.Remove), slices.Clone(o.Duplicate)
	o.UploadGates = maps.Clone(o.UploadGates)
	if o.Layout == "" {
		o.Layout = Classic
	}
	return o
}

// update runs change under the lock and wakes whoever is in await.
func (a *App) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	close(a.changed)
	a.changed = make(chan struct{})
}

// await returns once ready, which runs under the lock, is true.
func (a *App) await(ctx context.Context, what string, ready func() bool) error {
	for {
		a.mu.Lock()
		ok, changed := ready(), a.changed
		a.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		case <-a.ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, http.ErrServerClosed)
		}
	}
}

func (a *App) serveGate(_ http.ResponseWriter, r *http.Request) {
	options := a.currentOptions()
	options.gate(r.PathValue("name")).pass(r.Context())
}

// object is a JSON object on the wire.
type object = map[string]any

// encode marshals values that are built here and always have a JSON form.
func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only when the page has gone
}

// always answers a request that the site's page makes, and that changes nothing here.
func always(reply object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, reply) }
}

// maxBody bounds a JSON request.
const maxBody = 64 << 20

// readJSON decodes the request into v, or answers 400 and returns false.
func readJSON(w http.ResponseWriter, r *http.Request, v any) bool {
	body := http.MaxBytesReader(w, r.Body, maxBody)
	if err := json.NewDecoder(unveil(r, body)).Decode(v); err != nil {
		writeJSON(w, http.StatusBadRequest, object{"detail": err.Error()})
		return false
	}
	return true
}

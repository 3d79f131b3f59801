// Package replay serves a file of cbq site record as an app, so that the driver can be tested on a page that only a
// user could reach. The app takes the recording's prompt once, and plays its stages and its traffic.
package replay

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"cbq/browser/recording"
	"cbq/enqueue"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

//go:embed player.js
var player string

// Run has a worker send a recording's prompt to its replay, with the profile that r has, and returns the job once it is
// done. It fails the test unless the page was given just that prompt, once, by the control that the person used.
func Run(r *rig.Rig, path string) tasks.Job {
	r.T.Helper()
	app := serve(r.T, path)
	r.URL, r.Env["CHATBOT_WEB_URL"] = app.url, app.url
	r.Use(testkit.LightChromium(r.T, app.url+app.file.Stages[0].Address))
	r.Worker()
	job, err := r.Client.Enqueue(r.Ctx, enqueue.Request{Prompt: app.file.Prompt})
	r.Must(err)
	job = r.Done(job.ID)
	app.mu.Lock()
	defer app.mu.Unlock()
	if !slices.Equal(app.clicks, []string{"send: " + app.file.Prompt}) {
		r.T.Fatalf("the page was clicked so: %q", app.clicks)
	}
	return job
}

type app struct {
	file recording.File
	url  string

	mu     sync.Mutex
	clicks []string
}

func serve(t testing.TB, path string) *app {
	t.Helper()
	a := &app{}
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &a.file)
	}
	if err != nil || a.file.Version != recording.Version || len(a.file.Stages) < 3 {
		t.Fatalf("%s is no recording of version %d: %v", path, recording.Version, err)
	}
	server := httptest.NewServer(a)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	a.url = server.URL
	return a
}

// ServeHTTP answers the recorded calls by their number, since several may have one path.
func (a *app) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	calls := slices.Concat(a.file.Sends, a.file.Streams, a.file.Records)
	var call int
	switch _, notCall := fmt.Sscan(r.Header.Get("Recorded-Call"), &call); {
	case notCall == nil && call >= 0 && call < len(calls):
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		fmt.Fprint(w, calls[call].Response)
	case r.URL.Path == "/replay/player.js":
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, player)
	case r.URL.Path == "/replay/click":
		click, _ := io.ReadAll(r.Body)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.clicks = append(a.clicks, string(click))
	case r.URL.Path == "/replay/socket":
		a.playFrames(w, r)
	default:
		file, _ := json.Marshal(a.file) // which escapes every angle bracket
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'self'; style-src 'unsafe-inline'") // a recording comes from a stranger
		fmt.Fprintf(w, `<!doctype html><style>svg{width:1em;height:1em}</style><script type="application/json">%s</script><script type="module" src="/replay/player.js"></script>`, file)
	}
}

func (a *app) playFrames(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	for _, frame := range a.file.Frames {
		_ = socket.Write(r.Context(), websocket.MessageText, []byte(frame)) // the page may have gone
	}
	_ = socket.Close(websocket.StatusNormalClosure, "")
}

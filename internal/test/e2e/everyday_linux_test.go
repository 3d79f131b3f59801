package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// telltale is a page of another site. It keeps saying whether it is in view, and whether cbq has been in it.
const telltale = `<script>setInterval(() => fetch(location.pathname, {method: 'POST', body: document.visibilityState + ' ' + typeof cbqChanged}), 200)</script>`

func TestEverydayChrome(t *testing.T) {
	t.Parallel()
	var said sync.Map
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if state, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			said.Store(r.URL.Path, string(state))
		}
		_, _ = io.WriteString(w, telltale)
	}))
	t.Cleanup(other.Close)
	says := func(path, state string) {
		t.Helper()
		said.Delete(path)
		testkit.Eventually(t, path+" to be "+state, func() bool {
			now, _ := said.Load(path)
			return now != nil && strings.HasPrefix(now.(string), state)
		})
	}
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	r.Env["CHATBOT_CDP_URL"] = "auto" // the rig's home is the only one that commands know

	// A browser that has gone leaves its port in its profile.
	config := filepath.Join(r.Home, ".config")
	r.Must(os.MkdirAll(filepath.Join(config, "google-chrome"), 0o700))
	r.WriteFile(".config/google-chrome/DevToolsActivePort", strings.TrimPrefix(rig.Nowhere(t), "http://127.0.0.1:")+"\n/devtools/browser/gone")
	wantContains(t, r.Exits(2, "browser").Stderr, "chrome://inspect/#remote-debugging")
	worker := r.Worker()
	id := start(r, "a", "first")
	wantContains(t, r.Held(id, tasks.CodeBrowserUnreachable).Message, "chrome://inspect/#remote-debugging")

	chrome := testkit.EverydayChromium(t, filepath.Join(config, "chromium"), other.URL+"/theirs", r.URL)
	r.Renew()
	chrome.Answer(false, func() bool { return strings.Contains(r.Job(id).Message, "answered with no") })
	r.Renew()
	wantContains(t, r.Run("recover", "queue", "--catch-up").Stderr, "answered with no") // another try
	wantEqual(t, "asking again after a refusal", chrome.Asking(), false)
	r.WantSends()

	worker.Signal(sigterm)
	worker.Wait()
	r.Env["CHATBOT_CDP_URL"] = "auto:~/.config/chromium/Default/"
	r.Worker()
	chrome.Answer(true, func() bool { return r.Job(id).Code != tasks.CodeBrowserUnreachable })
	r.Renew()
	r.Done(id)
	r.ExpireLeases() // a new session has the old connection
	r.Renew()
	r.Done(follow(r, "a", "second"))
	wantContains(t, r.OK("page", "status"), "second")
	wantEqual(t, "page latest", strings.TrimSpace(r.OK("page", "latest", "-c", "a")), standin.DefaultAnswer("second"))
	wantContains(t, r.OK("page", "status", "-c", "current"), "second")
	wantEqual(t, "asking again after an allowance", chrome.Asking(), false)
	says("/theirs", "visible undefined")

	// A tab that cbq is attached to counts as visible wherever it is.
	chrome.Input("key", "ctrl+2", "ctrl+l")
	says("/theirs", "hidden undefined")
	chrome.Input("type", other.URL+"/taken\n")
	says("/taken", "visible")
	chrome.Input("key", "ctrl+1")
	says("/taken", "hidden")
	r.Renew()
	r.Done(follow(r, "a", "third"))
	says("/taken", "hidden")
	wantEqual(t, "the server's conversations", threads(r), "first+second+third")
	if !testing.Short() {
		r.Renew()
		r.OK("site", "test", "--yes")
		wantEqual(t, "asking again for the self-test", chrome.Asking(), false)
	}
}

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

const plainProfile = `name = "plain"
[routes]
new = '^/$'
[page.composers.only]
css = "textarea"
insert = "value"
[page.controls]
send = [{ css = "#send" }]
stop = [{ css = "#stop" }]
[page.thread]
whole = true
turn = ".turn"
user = ".user"
assistant = ".bot"
answer = ".bot"
finished = "MARK"
[timing]
steady = "100ms"
`

// The app has one address, and it shows no Stop while it writes. Only a mark outside the turn tells.
func TestFinishedMarkOutsideTheTurn(t *testing.T) {
	t.Parallel()
	received := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.ServeFile(w, r, "testdata/plainapp.html")
			return
		}
		thread, _ := io.ReadAll(r.Body)
		received <- string(thread)
	}))
	t.Cleanup(server.Close)
	r := rig.Bare(t)
	r.URL, r.Env["CHATBOT_WEB_URL"] = server.URL, server.URL
	r.Use(testkit.LightChromium(t, server.URL))

	for _, mark := range []string{".buttons", "#thread[data-state=idle]"} {
		r.Profile(strings.Replace(plainProfile, "MARK", mark, 1))
		alias := mark[1:7]
		wantEqual(t, "the answer", r.OK("ask", "--alias", alias, "one"), "Half of one, and the rest.\n")
		wantEqual(t, "the follow-up's answer", r.OK("ask", "-c", alias, "two"), "Half of two, and the rest.\n")
		wantEqual(t, "what the app received", <-received+" "+<-received, "one one+two")
		r.Renew()
	}
	wantEqual(t, "further sends", len(received), 0)
}

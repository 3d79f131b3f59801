package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

// relayBrowser puts a relay between the rig's commands and its browser. edit gets each message that the browser sends.
func relayBrowser(r *rig.Rig, edit func([]byte) []byte) {
	pump := func(ctx context.Context, from, to *websocket.Conn, edit func([]byte) []byte) {
		defer to.CloseNow()
		from.SetReadLimit(-1)
		for {
			kind, message, err := from.Read(ctx)
			if err != nil || to.Write(ctx, kind, edit(message)) != nil {
				return
			}
		}
	}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx, address := request.Context(), r.Browser.Endpoint+request.URL.Path
		if strings.HasPrefix(request.URL.Path, "/json") {
			asked, _ := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
			if reply, err := http.DefaultClient.Do(asked); err == nil {
				defer reply.Body.Close()
				_, _ = io.Copy(w, reply.Body)
			}
			return
		}
		theirs, _, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // the library closes it
		if err != nil {
			return
		}
		defer theirs.CloseNow()
		if ours, err := websocket.Accept(w, request, nil); err == nil {
			go pump(ctx, theirs, ours, edit)
			pump(ctx, ours, theirs, bytes.Clone)
		}
	}))
	r.T.Cleanup(relay.Close)
	r.Env["CHATBOT_CDP_URL"] = relay.URL
}

func TestWorkerOutlivesRepliesThatLackAPart(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick)
	var lacking atomic.Pointer[string] // the next message that has these words loses the last of its keys
	relayBrowser(r, func(message []byte) []byte {
		if words := lacking.Load(); words != nil && bytes.Contains(message, []byte(*words)) && lacking.CompareAndSwap(words, nil) {
			return bytes.Replace(message, []byte(*words), []byte(strings.TrimSuffix(*words, `":`)+`_":`), 1)
		}
		return message
	})
	r.Worker()
	parts := []string{`"result":{"targetInfo":`, `"result":{"result":`, `"request":`, `"response":`}
	for _, words := range parts {
		r.Renew()
		lacking.Store(&words)
		job := r.Done(put(r, enqueue.Request{Prompt: words, NewTab: true}))
		wantAnswer(t, job, standin.DefaultAnswer(words))
		wantEqual(t, "what is left to spoil", lacking.Load(), nil)
	}
	r.WantSends(parts...)
}

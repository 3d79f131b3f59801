package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/uuid"

	"cbq/browser"
)

// scriptedPage stands where a browser would. It speaks enough DevTools for the real worker, and answers the
// page script's calls as an app would that replies at once and has no stream.
type scriptedPage struct {
	site  string
	sends *atomic.Int64

	view   browser.Snapshot
	prompt string
}

type object = map[string]any

func (p *scriptedPage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/json/version" {
		_ = json.NewEncoder(w).Encode(object{"webSocketDebuggerUrl": "ws://" + r.Host + "/devtools/browser/" + strings.ReplaceAll(r.Host, ":", "-")})
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(-1)
	p.view = browser.Snapshot{URL: p.site + "/", Document: "one", Composers: 1, Sends: 1, SendEnabled: true}
	for {
		var call struct {
			ID                int
			SessionID, Method string
			Params            struct {
				Arguments []struct{ Value json.RawMessage }
			}
		}
		if wsjson.Read(r.Context(), conn, &call) != nil {
			return
		}
		result := object{}
		switch call.Method {
		case "Target.getTargets":
			result["targetInfos"] = []object{{"targetId": "tab", "type": "page", "url": p.view.URL}}
		case "Target.attachToTarget":
			result["sessionId"] = "session"
		case "Page.getFrameTree":
			result["frameTree"] = object{"frame": object{"id": "tab"}}
		case "DOM.getDocument":
			result["root"] = object{"nodeId": 1}
		case "Runtime.evaluate":
			result["result"] = object{"type": "object", "className": "Window", "objectId": "script"}
		case "Runtime.callFunctionOn":
			result["result"] = object{"type": "object", "value": object{"value": p.run(call.Params.Arguments[1].Value)}}
		}
		reply := object{"id": call.ID, "result": result}
		if call.SessionID != "" {
			reply["sessionId"] = call.SessionID
		}
		if wsjson.Write(r.Context(), conn, reply) != nil {
			return
		}
	}
}

func (p *scriptedPage) run(argument json.RawMessage) any {
	var call struct {
		Name string
		Args struct {
			Text any
			Note browser.Commit
		}
	}
	_ = json.Unmarshal(argument, &call) // a call of another shape needs no answer
	v := &p.view
	switch call.Name {
	case "snapshot":
		return v
	case "type":
		p.prompt, v.DraftIsOurs = fmt.Sprint(call.Args.Text), true
	case "commit":
		p.sends.Add(1)
		if len(v.Exchanges) == 0 {
			v.URL = p.site + "/c/" + uuid.NewString()
		}
		id := uuid.NewString()
		v.ClickedRound, v.DraftIsOurs, v.Whole = call.Args.Note.Round, false, len(v.Exchanges) == 0
		v.Exchanges = append(v.Exchanges[max(0, len(v.Exchanges)-1):], browser.Exchange{
			Turn: browser.Turn{MessageID: id, Digest: id}, Prompt: p.prompt,
			Finished: true, Signature: id, HTML: []string{"<div><p>An answer.</p></div>"},
		})
	}
	return nil
}

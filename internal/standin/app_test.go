package standin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const sendRoute = "/backend-api/f/conversation"

type site struct {
	*App
	t   *testing.T
	url string
}

func newSite(t *testing.T, options Options, reply Reply) site {
	app := New(options)
	app.Script(func(Send) Reply { return reply })
	server := httptest.NewServer(app)
	t.Cleanup(server.Close)
	t.Cleanup(app.Close)
	return site{app, t, server.URL}
}

// call returns the status and as much of the body as arrived.
func (s site) call(ctx context.Context, route, body string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+route, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func (s site) post(route, body string) string {
	s.t.Helper()
	status, text, err := s.call(s.t.Context(), route, body)
	if err != nil || status != http.StatusOK {
		s.t.Fatalf("POST %s: %d %s, %v", route, status, text, err)
	}
	return text
}

func prompt(conversation, text string) object {
	return object{"conversation_id": conversation, "messages": []object{{"id": "m1", "content": textContent(text)}}}
}

func (s site) firstReply() string {
	return encode(object{"conversation_id": s.Sends()[0].ConversationID, "message_id": "m1"})
}

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %s in:\n%s", part, got)
		}
	}
}

func TestSendsAreLoggedAsTheyCameAndNeverMerged(t *testing.T) {
	s := newSite(t, Options{}, Reply{Text: "héllo", ChunkSize: 2})
	id := s.Seed("Chat")
	const text = "  two\n\n\tlines "
	s.post(sendRoute, encode(prompt(id, text)))
	stream := s.post(sendRoute, encode(prompt(id, text)))
	wantParts(t, stream, "event: delta_encoding", `"o":"append","p":"/message/content/parts/0","v":"hé"`, `{"v":"ll"}`,
		`"p":"/message/end_turn","v":true`, ResumeToken, "data: [DONE]")
	if len(s.Sends()) != 2 || len(s.Conversations()[0].Turns) != 2 {
		t.Fatalf("sends: %+v", s.Sends())
	}
	if got := s.Sends()[1]; got.Prompt != text || got.Answer != "héllo" || got.Ending != Finished || got.New {
		t.Errorf("send: %+v", got)
	}
}

func TestReplyOutlivesItsConnectionUnlessStopped(t *testing.T) {
	for ending, answer := range map[Ending]string{Finished: "first second", Stopped: "first"} {
		gate := NewGate()
		s := newSite(t, Options{}, Reply{Text: "first second", Hold: gate, HoldAfter: 5})
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			<-gate.Reached()
			leave()
		}()
		if _, _, err := s.call(ctx, sendRoute, encode(prompt("", "hi"))); err == nil {
			t.Fatal("the response ended at a shut gate")
		}
		if ending == Stopped {
			s.post("/backend-api/stop_conversation", s.firstReply())
		}
		gate.Open()
		wantParts(t, s.post(sendRoute+"/resume", s.firstReply()), `"first"`, "[DONE]")
		if got := s.Sends()[0]; got.Ending != ending || got.Answer != answer {
			t.Errorf("want %s, got %+v", ending, got)
		}
	}
}

func TestDropBreaksOnlyTheLiveConnection(t *testing.T) {
	s := newSite(t, Options{}, Reply{Steps: []Step{Say("before"), Drop()}, Text: "after"})
	_, stream, err := s.call(t.Context(), sendRoute, encode(prompt("", "hi")))
	if err == nil || strings.Contains(stream, "after") {
		t.Errorf("not dropped: %s", stream)
	}
	wantParts(t, s.post(sendRoute+"/resume", s.firstReply()), "before", "after", "[DONE]")
}

func TestHandoffCarriesTheAnswerOnTheSocket(t *testing.T) {
	s := newSite(t, Options{}, Reply{Text: "payoff", Transport: WebSocketHandoff})
	first := s.post(sendRoute, encode(prompt("", "hi")))
	wantParts(t, first, "stream_handoff", "message_stream_complete", "[DONE]")
	if strings.Contains(first, "payoff") {
		t.Fatal("the first response holds the answer")
	}
	_, topic, _ := strings.Cut(first, `"topic_id":"`)
	topic, _, _ = strings.Cut(topic, `"`)
	conn, _, err := websocket.Dial(t.Context(), s.url+"/ws/user", nil) //nolint:bodyclose // the socket owns it
	if err != nil {
		t.Fatal(err)
	}
	defer conn.CloseNow()
	if err := wsjson.Write(t.Context(), conn, object{"type": "subscribe", "topic_id": topic}); err != nil {
		t.Fatal(err)
	}
	var frames string
	for !strings.Contains(frames, "server_ste_metadata") {
		_, frame, err := conn.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		frames += string(frame)
	}
	wantParts(t, frames, "conversation-turn-stream", "encoded_item", "payoff")
}

func TestOpaqueStreamShowsNoEvents(t *testing.T) {
	s := newSite(t, Options{OpaqueStream: true}, Reply{Text: "answer"})
	if stream := s.post(opaqueRoute, veil(encode(prompt("", "hi")))); strings.Contains(stream, "data:") {
		t.Errorf("readable: %s", stream)
	}
	if got := s.Sends()[0]; got.Prompt != "hi" || got.Answer != "answer" {
		t.Errorf("send: %+v", got)
	}
}

func TestRefusedSendIsLoggedButNotKept(t *testing.T) {
	s := newSite(t, Options{}, Reply{Refuse: "Limit reached"})
	status, _, err := s.call(t.Context(), sendRoute, encode(prompt("", "hi")))
	if err != nil || status != http.StatusTooManyRequests || s.Sends()[0].Ending != Refused || len(s.Conversations()) != 0 {
		t.Errorf("status %d, %v, conversations %+v", status, err, s.Conversations())
	}
}

func TestRepeatedUploadIsRenamedAndHashed(t *testing.T) {
	s := newSite(t, Options{}, Reply{})
	s.post("/backend-api/files?name=a.md", "one")
	var file object
	if err := json.Unmarshal([]byte(s.post("/backend-api/files?name=a.md", "three")), &file); err != nil {
		t.Fatal(err)
	}
	s.post(sendRoute, encode(object{"messages": []object{{"metadata": object{"attachments": []object{file}}}}}))
	got := s.Sends()[0].Attachments
	if len(got) != 1 || got[0].Name != "a(1).md" || got[0].Size != 5 || got[0].SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte("three"))) {
		t.Errorf("attachments: %+v", got)
	}
}

func TestEditSupersedesAndAnOldVersionStillBranches(t *testing.T) {
	s := newSite(t, Options{}, Reply{Text: "new"})
	id := s.Seed("Chat", Turn{Prompt: "a", Answer: "old"}, Turn{Prompt: "b", Answer: "later"})
	old := s.Conversations()[0].Turns[0]
	edit := prompt(id, "a.")
	edit["client_contextual_info"] = object{"kind": KindEdit, "replaces": old.MessageID}
	s.post(sendRoute, encode(edit))
	if turns := s.Conversations()[0].Turns; len(turns) != 1 || turns[0].Prompt != "a." || turns[0].Versions != 2 {
		t.Errorf("after the edit: %+v", turns)
	}
	s.post("/backend-api/conversation/new_branch", encode(object{"conversation_id": id, "message_id": old.AnswerID}))
	child := s.Conversations()[0]
	if child.BranchOf != id || len(child.Turns) != 1 || child.Turns[0].Answer != "old" || s.Branches()[0].ChildID != child.ID {
		t.Errorf("child: %+v", child)
	}
}

func TestMarkdownTakesEachLayoutsShape(t *testing.T) {
	source := "<b>x</b> \\(a_1\\)" + Cite(0) + "\n\n$$\nx<y\n$$\n\n```go\na\n\n\tb\n```"
	citations := map[string]Citation{"turn0search0": {"Site", "https://example.com"}}
	wantParts(t, style{Classic, CodeEditor}.render(source, citations), "&lt;b&gt;x", `x-tex">a_1<`, `x-tex">x&lt;y<`,
		"katex-display", "webpage-citation-pill", "<span>a</span><br><br><span>\t</span><span>b</span>")
	wantParts(t, style{September, CodeEditor}.render(source, citations), `data-math-source="a_1"`, "chatgpt-citation",
		`data-language="go"`, `<div class="cm-line"><br></div>`)
}

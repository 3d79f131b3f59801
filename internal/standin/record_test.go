package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func (s site) get(route, token string) (status int, body object) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+route, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	_ = json.NewDecoder(response.Body).Decode(&body) // an opaque body stays nil
	return response.StatusCode, body
}

// tip describes the current message of the first send's conversation.
func (s site) tip() string {
	_, tree := s.get("/backend-api/conversation/"+s.Sends()[0].ConversationID, AccessToken)
	m := objectAt(tree, "mapping", textAt(tree, "current_node"), "message")
	return fmt.Sprintf("%v %v %v %v %s", tree["async_status"], m["status"], m["end_turn"], objectAt(m, "metadata", "finish_details")["type"], partOf(m))
}

func TestRecordHasEachTurnsTrueEnding(t *testing.T) {
	for want, reply := range map[string]Reply{
		"4 finished_successfully true stop abc":       {Steps: []Step{Say("a"), Garble("b")}, Text: "c"},
		"4 finished_successfully true stop <a/>":      {Messages: Tagged("<a/>", "a")},
		"4 finished_successfully true max_tokens cut": {Text: "cut", CutOff: true},
		"4 finished_successfully true <nil> oops":     {Text: "a", Error: "oops"},
		"4 finished_successfully <nil> <nil> ":        ImageOnly(SampleImage(1)),
	} {
		s := newSite(t, Options{}, reply)
		s.post(sendRoute, encode(prompt("", "hi")))
		if got := s.tip(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	gate := NewGate()
	s := newSite(t, Options{}, Reply{Text: "first second", Hold: gate, HoldAfter: 5, Transport: ResumeHandoff})
	s.post(sendRoute, encode(prompt("", "hi")))
	<-gate.Reached()
	wantParts(t, s.tip(), "3 in_progress <nil> <nil> first")
	s.post("/backend-api/stop_conversation", s.firstReply())
	s.post(sendRoute+"/resume", s.firstReply())
	wantParts(t, s.tip(), "4 finished_partial_completion false interrupted first")
}

func TestRecordIsPagedAndGuarded(t *testing.T) {
	s := newSite(t, Options{ReadLimit: 3, ReadWindow: time.Hour}, Reply{})
	path := "/conversations/" + s.Seed("Chat", Turn{Prompt: "a", Answer: "older"}, Turn{Prompt: "b", Answer: "newer"})
	_, last := s.get("/backend-api"+path+"?num_turns=1", AccessToken)
	_, first := s.get("/backend-api"+path+"/messages?before="+textAt(objectAt(last, "page_info"), "start_cursor"), AccessToken)
	wantParts(t, encode(last), "newer", `"has_previous_page":true`)
	wantParts(t, encode(first), "older", `"has_previous_page":false`)
	if strings.Contains(encode(last), "older") || strings.Contains(encode(first), "newer") {
		t.Errorf("the pages overlap: %v, %v", first, last)
	}
	opaque, readable := s.get(opaqueRecord+path, AccessToken)
	stranger, _ := s.get("/backend-api"+path, "other")
	frequent, _ := s.get("/backend-api"+path, AccessToken)
	if got := fmt.Sprint(opaque, readable, stranger, frequent); got != "200 map[] 401 429" {
		t.Errorf("got %s", got)
	}
}

func TestReportIsOnlyInTheRecord(t *testing.T) {
	ready := NewGate()
	s := newSite(t, Options{}, Research("The findings", ready))
	stream := s.post(sendRoute, encode(prompt("", "hi")))
	record := func() string {
		_, list := s.get("/backend-api/conversations/"+s.Sends()[0].ConversationID, AccessToken)
		return encode(list)
	}
	if early := stream + record(); strings.Contains(early, "The findings") || s.Sends()[0].Ending != Running {
		t.Errorf("the report is there too soon: %s", early)
	}
	ready.Open()
	if sends, err := s.WaitEnded(t.Context(), 1); err != nil || sends[0].Answer != "The findings" {
		t.Errorf("sends: %+v, %v", sends, err)
	}
	wantParts(t, record(), Acknowledgement, "The findings", `\"status\":\"completed\"`)
}

package chatgpt

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
)

// body is a finished message. Keys in extra override those before them.
func body(id, role, text, extra string) string {
	return fmt.Sprintf(`{"id":%q,"author":{"role":%q},"content":{"content_type":"text","parts":[%s]}%s%s}`, id, role, quote(text), done, extra)
}

func bodiesOf(t testing.TB, bodies ...string) []any {
	return tree.ListAt(decode(t, "["+strings.Join(bodies, ",")+"]"))
}

func widget(state string) string {
	return body("w", "tool", "", `,"metadata":{"chatgpt_sdk":{"widget_state":`+quote(state)+`,"tool_response_metadata":{"websocket_url":"secret"}}}`)
}

func canvas(id, tool, arguments string) string {
	return body(id, "assistant", arguments, `,"recipient":"canmore.`+tool+`"`)
}

var (
	prompt     = body("u1", "user", "hi", "")
	answer     = body("a1", "assistant", "Done.", ended)
	drawing    = body("t", "tool", "Processing", ended+`,"metadata":{"image_gen_task_id":"k"}`)
	drawn      = body("p", "tool", "", picture)
	undrawn    = body("f", "tool", "", `,"author":{"role":"tool","name":"t2uay3k.sj1i4kz"},"metadata":{"is_error":true}`)
	researches = body("c", "assistant", `{"path":"/connector_openai_deep_research/start"}`, `,"recipient":"api_tool.call_tool"`)
	report     = `{"status":"completed","report_message":{"content":{"content_type":"text","parts":["# R\n\nx ` + cite + `"]},"metadata":{"content_references":[` +
		`{"matched_text":"` + cite + `","items":[{"title":"A","url":"https://a.example/"}]},{"sources":[{"title":"B","url":"https://b.example/"}]}]}}}`
)

var savedTurns = []struct {
	name     string
	messages []string
	text     string
	want     stream.State
}{
	{"no answer yet", nil, "", stream.State{}},
	{"C39 remark before JSON", []string{body("r", "assistant", "Let me see.", `,"channel":"commentary"`), body("a1", "assistant", `{"a":1}`, ended)},
		`{"a":1}`, stream.State{Ending: stream.Finished}},
	{"stopped", []string{body("a1", "assistant", "a", ended+`,"metadata":{"finish_details":{"type":"interrupted"}}`)}, "a", stream.State{Ending: stream.Cut}},
	{"stopped while thinking", []string{body("r", "assistant", "a", `,"channel":"commentary","status":"finished_partial_completion"`)}, "", stream.State{Ending: stream.Cut}},
	{"failed", []string{body("a1", "assistant", "broke", `,"metadata":{"is_error":true}`)}, "broke", stream.State{Ending: stream.Failed, Error: "broke"}},
	{"unknown type", []string{body("x", "assistant", "", `,"content":{"content_type":"poll"}`), answer}, "Done.", stream.State{Unknown: "poll", Ended: true}},
	{"unknown part", []string{body("a1", "assistant", "", ended+`,"content":{"content_type":"multimodal_text","parts":["a",{"content_type":"film"}]}`)},
		"a", stream.State{Unknown: "film", Ended: true}},
	{"unknown but unseen", []string{body("x", "tool", "", `,"content":{"content_type":"poll"}`),
		body("y", "assistant", "", hidden+`,"content":{"content_type":"poll"}`), answer}, "Done.", stream.State{Ending: stream.Finished}},
	{"picture, then text", []string{drawn, answer}, "Done.", stream.State{Ending: stream.Finished, Images: 1}},
	{"picture for the model alone", []string{body("p", "tool", "", picture+`,"metadata":null`)}, "", stream.State{}},
	{"picture to come", []string{drawing, answer}, "Done.", stream.State{Task: stream.TaskImage}},
	{"picture came", []string{drawing, drawn}, "", stream.State{Ending: stream.Finished, Images: 1}},
	{"picture failed", []string{undrawn}, "", stream.State{Ending: stream.Failed, Error: "image generation failed"}},
	{"picture at the second attempt", []string{undrawn, drawn}, "", stream.State{Ending: stream.Finished, Images: 1}},
	{"research acknowledged", []string{researches, answer}, "", stream.State{Task: stream.TaskResearch}},
	{"research running", []string{researches, widget(`{"status":"researching"}`), answer}, "", stream.State{Task: stream.TaskResearch}},
	{"research completed", []string{researches, widget(report), answer},
		"# R\n\nx [A](https://a.example/)\n\n## Sources\n\n- [B](https://b.example/)", stream.State{Ending: stream.Finished, Research: true}},
	{"research failed", []string{researches, widget(`{"status":"failed"}`), answer}, "", stream.State{Ending: stream.Failed, Error: "Deep Research ended with the status failed"}},
	{"research without a report", []string{researches, widget(`{"status":"completed"}`), answer}, "", stream.State{Unknown: "report_message", Ended: true}},
	{"another app's widget", []string{widget(`{"status":"playing"}`), answer}, "Done.", stream.State{Ending: stream.Finished}},
	{"canvas of code", []string{canvas("c", "create_textdoc", `{"type":"code/go","content":"a <Cite ref=turn0search0/>\n"}`), answer},
		"```go\na <Cite ref=turn0search0/>\n```\n\nDone.", stream.State{Ending: stream.Finished}},
	{"canvas rewritten", []string{canvas("c", "create_textdoc", `{"content":"old"}`),
		canvas("d", "update_textdoc", `{"updates":[{"pattern":".*","replacement":"new"}]}`), answer}, "new\n\nDone.", stream.State{Ending: stream.Finished}},
	{"canvas edited", []string{canvas("d", "update_textdoc", `{"updates":[{"pattern":"a","replacement":"b"}]}`), answer},
		"Done.", stream.State{Unknown: "canmore.update_textdoc", Ended: true}},
}

func TestTurnsFromStreamAndRecord(t *testing.T) {
	for _, c := range savedTurns {
		t.Run(c.name, func(t *testing.T) {
			got, _ := readEveryWay(t, bodiesOf(t, append([]string{prompt}, c.messages...)...))
			state, want := got.State, c.want
			want.Damaged, want.Understood, want.Stated = want.Unknown != "", want.Unknown == "", true
			want.Ended = want.Ended || want.Ending == stream.Finished
			want.AnswerID, want.Length, want.Activity = state.AnswerID, state.Length, state.Activity
			if got.Text != c.text || !reflect.DeepEqual(state, want) {
				t.Errorf("got %q, %+v", got.Text, state)
			}
		})
	}
}

func opening(body string) string {
	return `{"p":"","o":"add","v":{"conversation_id":"c1","message":` + body + `}}`
}

func TestAPictureMayOvertakeItsTask(t *testing.T) {
	for conversation, want := range map[string]stream.Ending{"c1": stream.Finished, "c2": stream.Open} {
		r := newReply()
		r.Frame([]byte(`{"type":"conversation-update","payload":{"conversation_id":"` + conversation + `","update_content":{"message":` + drawn + `}}}`))
		if write(t, r.Body(), data(opening(drawing), complete)); r.State().Ending != want {
			t.Errorf("with a picture of %s: %+v", conversation, r.State())
		}
	}
}

func TestPictureInAnUpdate(t *testing.T) {
	update := func(conversation, body string) []byte {
		return fmt.Appendf(nil, `{"type":"conversation-update","payload":{"conversation_id":%q,"update_content":{"message":%s}}}`, conversation, body)
	}
	for name, frame := range map[string][]byte{
		"a new message": update("c1", drawn),
		"in its place":  update("c1", body("t", "tool", "", picture)),
		"under a topic": fmt.Appendf(nil, `[{"type":"message","topic_id":"conversations","payload":%s}]`, update("c1", drawn)),
	} {
		r := newReply()
		write(t, r.Body(), data(opening(drawing)))
		r.Frame(update("c2", drawn))
		r.Frame(update("c1", body("p0", "tool", "", picture+`,"metadata":{"image_gen_task_id":"earlier"}`)))
		r.Frame(update("c1", body("t", "tool", "", picture+`,"status":"in_progress","metadata":{"image_gen_task_id":"k"}`)))
		if state := r.State(); state.Task != stream.TaskImage || state.Ending != stream.Open || state.Images != 0 {
			t.Errorf("%s, before: %+v", name, state)
		}
		r.Frame(frame)
		write(t, r.Body(), data(opening(drawing))) // A replay is older.
		if state := r.State(); state.Task != "" || state.Ending != stream.Finished || state.Images != 1 {
			t.Errorf("%s: %+v", name, state)
		}
	}
}

func TestNoTokenIsKept(t *testing.T) {
	r := newReply()
	write(t, r.Body(), data(opening(widget("{}")), change("metadata/chatgpt_sdk/token", "add", `"secret"`), change("metadata", "append", `{"token":"secret"}`)))
	if kept := encode(r.(*reply).turn.messages[0].root); strings.Contains(kept, "secret") || !strings.Contains(kept, "widget_state") {
		t.Errorf("kept %s", kept)
	}
}

func TestReplySizeIsBounded(t *testing.T) {
	piece := strings.Repeat("a", 1<<20)
	for name, c := range map[string]struct {
		event    string
		tooLarge bool
	}{
		"C43":      {say(piece), true},
		"replaced": {change("content/parts/0", "replace", quote(piece)), false},
	} {
		r := newReply()
		body := r.Body()
		write(t, body, data(begin))
		for range stream.MaxReplySize/len(piece) + 2 {
			write(t, body, data(c.event))
		}
		write(t, body, data(finish))
		if state := r.State(); state.TooLarge != c.tooLarge || state.Damaged != c.tooLarge || (r.Text() == "") != c.tooLarge || (state.Ending == stream.Open) != c.tooLarge {
			t.Errorf("%s: %+v", name, state)
		}
	}
}

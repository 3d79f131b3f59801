package chatgpt

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"cbq/browser/internal/stream"
)

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func data(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// snapshot is a message in conversation c1. Keys in extra override those before them.
func snapshot(id, role, text, extra string) string {
	return fmt.Sprintf(`{"conversation_id":"c1","error":null,"message":{"id":%q,"author":{"role":%q},"recipient":"all",`+
		`"status":"in_progress","content":{"content_type":"text","parts":[%s]},"metadata":{"model_slug":"m"}%s}}`, id, role, quote(text), extra)
}

func add(id, role, text, extra string) string {
	return `{"p":"","o":"add","v":` + snapshot(id, role, text, extra) + `}`
}

func change(pointer, op, value string) string {
	return fmt.Sprintf(`{"p":"/message/%s","o":%q,"v":%s}`, pointer, op, value)
}

func say(text string) string { return change("content/parts/0", "append", quote(text)) }

func frame(topic, id, parent, text string) string {
	return fmt.Sprintf(`[{"type":"message","topic_id":%q,"payload":{"type":"conversation-turn-stream","payload":`+
		`{"type":"stream-item","stream_item_id":%q,"parent_stream_item_id":%q,"encoded_item":%s}}}]`, topic, id, parent, quote(text))
}

const (
	ended   = `,"status":"finished_successfully","end_turn":true`
	done    = `,"status":"finished_successfully"`
	hidden  = `,"metadata":{"is_visually_hidden_from_conversation":true}`
	picture = `,"content":{"content_type":"multimodal_text","parts":[{"content_type":"image_asset_pointer"}]},"metadata":{"image_gen_title":"t"}`
	finish  = `{"p":"","o":"patch","v":[{"p":"/message/status","o":"replace","v":"finished_successfully"},` +
		`{"p":"/message/end_turn","o":"replace","v":true}]}`
	handoff  = `{"type":"stream_handoff","conversation_id":"c1","options":[{"type":"subscribe_ws_topic","topic_id":"ours"}]}`
	complete = `{"type":"message_stream_complete"}`
	cite     = "\ue200cite\ue202turn0search0\ue201"
)

var begin = add("a1", "assistant", "", "")

// A script is a list of inputs: a frame if it starts with a bracket, and otherwise a response.
type script struct {
	name   string
	inputs []string
	text   string
	ending stream.Ending
	lost   bool
}

func one(events ...string) []string { return []string{data(events...)} }

var turns = []script{
	{"implicit deltas", one(begin, say("a"), `{"v":" é\n"}`, finish, complete, "[DONE]"), "a é\n", stream.Finished, false},
	{"end markers prove nothing", one(begin, say("a"), complete, "[DONE]"), "a", stream.Open, false},
	{"status without end_turn", one(begin, say("a"), change("status", "replace", `"finished_successfully"`)), "a", stream.Open, false},
	{"implicit patch", one(begin, `{"p":"","o":"patch","v":[`+say("a")+`]}`, `{"v":[`+say("b")+`]}`), "ab", stream.Open, false},
	{"C01 replace", one(begin, say("long draft"), change("content/parts/0", "replace", `"ok"`), finish), "ok", stream.Finished, false},
	{"truncate", one(begin, say("😀ab"), change("content/parts/0", "truncate", "3"), say("c")), "😀ac", stream.Open, false},
	{"C03 several messages", one(add("u1", "user", "hi", ""), `{"v":`+snapshot("p", "assistant", "First.", "")+`}`,
		add("h", "assistant", "no", hidden), add("r", "assistant", "no", `,"channel":"analysis"`),
		add("c", "assistant", "no", `,"recipient":"web"`), add("t", "tool", "no", ended), begin, say("Then."), finish),
		"First.\n\nThen.", stream.Finished, false},
	{"only a hidden message ends", one(add("h", "assistant", "no", hidden+ended)), "", stream.Open, false},
	{"snapshots", one(snapshot("a1", "assistant", "a", ""), snapshot("a1", "assistant", "ab", ended)), "ab", stream.Finished, false},
	{"image", one(add("t", "tool", "", picture+done), add("a1", "assistant", "", hidden+ended)), "", stream.Finished, false},
	{"image still open", one(add("t", "tool", "", picture)), "", stream.Open, false},
	{"C34 length", one(begin, say("a"), change("metadata", "append", `{"finish_details":{"type":"max_tokens"}}`), finish), "a", stream.Cut, false},
	{"C34 partial", one(begin, say("a"), change("status", "replace", `"finished_partial_completion"`)), "a", stream.Cut, false},
	{"C42 length after a broken delta", one(begin, say("a"), `{"v":`, change("metadata", "append", `{"finish_details":{"type":"max_tokens"}}`), finish), "a", stream.Cut, true},
	{"C42 length after a broken opening", one(`{"v":{"mess`, say("a"), change("metadata", "append", `{"finish_details":{"type":"max_tokens"}}`), finish), "", stream.Cut, true},
	{"error after a broken delta", one(begin, `{"v":`, `{"type":"error","error":"broke"}`), "", stream.Failed, true},
	{"C44 a refused send is repeated", []string{data(`{"error":"slow down"}`), ": ping\n\n"}, "", stream.Open, false},
	{"a failed attempt is not joined to the next", []string{data(begin, say("a"), `{"error":"slow down"}`), data(add("a2", "assistant", "b", ended))}, "a\n\nb", stream.Open, true},
	{"a handoff's end is not the picture's", one(add("t", "tool", "", picture+done), handoff, complete), "", stream.Open, false},
	{"broken static version", one(begin, change("metadata/model_dil_v2/fallbackMarkdown", "splice", `"a"`), finish), "", stream.Open, true},
	{"broken widget", one(add("t", "tool", "", ""), change("metadata/chatgpt_sdk/widget_state", "splice", `"a"`), begin, finish), "", stream.Open, true},
	{"error", one(begin, say("a"), `{"message":null,"error":"broke"}`), "a", stream.Failed, false},
	{"C35 handoff alone", one(handoff, complete, "[DONE]"), "", stream.Open, false},
	{"C35 socket", []string{frame("ours", "1", "", data(begin)), data(handoff, "[DONE]"),
		frame("theirs", "9", "", data(say("no"))), frame("ours", "2", "1", "data: "+say("a")),
		frame("ours", "2", "1", "data: "+say("a")), frame("ours", "3", "2", data(finish))}, "a", stream.Finished, false},
	{"socket gap", []string{data(handoff), frame("ours", "1", "", data(begin)), frame("ours", "3", "2", data(finish))}, "", stream.Open, true},
	{"resume replays", []string{data(begin, say("ab")), data(begin, say("a"), say("bc"), finish)}, "abc", stream.Finished, false},
	{"replay is behind", []string{data(begin, say("ab")), data(begin, say("a"))}, "ab", stream.Open, false},
	{"resume carries on after a handoff", []string{data(begin, say("a"), handoff), data(`{"v":"b"}`, finish)}, "ab", stream.Finished, false},
	{"resume may overlap after a break", []string{data(begin, say("1"), `{"v":"0"}`), data(`{"v":"0"}`, finish)}, "100", stream.Open, true},
	{"another conversation", []string{data(begin), strings.ReplaceAll(data(add("x", "assistant", "no", ended)), "c1", "c2")}, "", stream.Open, false},
	{"another turn", []string{data(begin), data(add("u2", "user", "", ""), add("x", "assistant", "no", ended))}, "", stream.Open, false},
	{"unknown operation", one(begin, change("content/parts/0", "splice", `"a"`), finish), "", stream.Open, true},
	{"unknown operation elsewhere", one(begin, change("metadata/x", "splice", "1"), say("a"), finish), "a", stream.Finished, false},
	{"broken event", one(begin, `{"v":`, finish), "", stream.Open, true},
	{"unknown encoding", []string{"event: delta_encoding\n" + data(`"v2"`, begin, finish)}, "", stream.Open, true},
	{"no event stream", []string{"<html>\n\n"}, "", stream.Open, true},
	{"citation", one(begin, say("a "+cite), change("metadata/content_references", "append", `[{"invalid":true,"matched_text":`+quote(cite)+`}]`),
		`{"p":"/message/metadata/content_references/0/invalid","o":"remove"}`,
		change("metadata/content_references/0", "append", `{"items":[{"title":"T [1]","url":"https://example.com/a_(b)"}]}`), finish),
		`a [T &#91;1\]](<https://example.com/a_(b)>)`, stream.Finished, false},
	{"marks without references", one(begin, say("\ue203a\ue204"+cite+" \ue200entity\ue202[\"city\",\"Oslo\"]\ue201 \uf8ff\ue200cite\ue202tu")),
		"a Oslo \uf8ff", stream.Open, false},
	{"mark that never closes", one(begin, say("a\ue200cite rest"), finish), "a rest", stream.Finished, false},
}

func newReply() stream.Reply { return Format{}.NewReply(stream.Send{MessageID: "u1"}) }

func write(t testing.TB, body io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(body, text); err != nil {
		t.Fatal(err)
	}
}

func TestChatGPTState(t *testing.T) {
	r := newReply()
	write(t, r.Body(), data(`{"type":"resume_conversation_token","token":"secret"}`, handoff, begin, say("abc"), finish,
		change("metadata/resolved_model_slug", "add", `"mini"`),
		`{"type":"conversation_detail_metadata","limits_progress":[{"feature_name":"f","remaining":2,"reset_after":"soon"}]}`))
	want := stream.State{Understood: true, Ended: true, Stated: true, Activity: 6, HandedOff: true, Ending: stream.Finished, AnswerID: "a1", Model: "mini",
		ConversationID: "c1", Length: 3, Limits: []stream.Limit{{Feature: "f", Remaining: 2, ResetAfter: "soon"}}}
	if got := r.State(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestBacklogIsBoundedAndHoldsNoToken(t *testing.T) {
	r := newReply()
	k := &r.(*reply).socket
	r.Frame([]byte(frame("ours", "", "", data(`{"type":"resume_conversation_token","token":"secret"}`))))
	if strings.Contains(fmt.Sprint(k.backlog), "secret") {
		t.Error("the token was kept")
	}
	for range maxBacklogItems {
		r.Frame([]byte(frame("ours", "", "", data(begin))))
	}
	if len(k.backlog) > maxBacklogItems {
		t.Errorf("%d items are held", len(k.backlog))
	}
	if write(t, r.Body(), data(handoff)); r.State().Understood {
		t.Error("understood although an item was lost")
	}
}

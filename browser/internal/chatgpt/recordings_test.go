package chatgpt

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"cbq/browser/internal/stream"
	"cbq/browser/internal/tree"
	"cbq/internal/test/testkit"
)

func recording(t testing.TB, name string) []byte {
	t.Helper()
	body, err := os.ReadFile(testkit.Shared(t, "recordings/chatgpt/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func decode(t testing.TB, text string) any {
	t.Helper()
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// eventsOf turns saved messages into the deltas that write them: text a character at a time, then
// the metadata's details and the ending.
func eventsOf(t testing.TB, bodies []any) []string {
	var events []string
	for _, body := range bodies {
		m := decode(t, encode(body)).(map[string]any)
		var later []string
		if parts := tree.ListAt(m, "content", "parts"); len(parts) == 1 && tree.TextAt(parts[0]) != "" && tree.TextAt(m, "author", "role") == "assistant" {
			for _, r := range tree.TextAt(parts[0]) {
				later = append(later, say(string(r)))
			}
			if static := tree.At(m, "metadata", "model_dil_v2"); static != nil {
				later = append(later, change("metadata/model_dil_v2", "append", encode(static)))
				m["metadata"].(map[string]any)["model_dil_v2"] = map[string]any{}
			}
			later = append(later, change("end_turn", "replace", encode(m["end_turn"])), change("status", "replace", encode(m["status"])))
			parts[0], m["status"], m["end_turn"] = "", "in_progress", nil
		}
		events = append(append(events, `{"p":"","o":"add","v":{"message":`+encode(m)+`}}`), later...)
	}
	return append(events, complete)
}

// readEveryWay reads one turn as a page of a record and as a stream, which must agree. It also
// returns each text that the stream showed on the way.
func readEveryWay(t *testing.T, bodies []any) (saved stream.Turn, live []string) {
	t.Helper()
	record, ok := Format{}.ParseRecord([]byte(fmt.Sprintf(`{"messages":%s,"current_node":%q,"page_info":{"has_previous_page":false}}`,
		encode(bodies), tree.TextAt(bodies[len(bodies)-1], "id"))))
	if !ok || len(record.Turns) != 1 || !record.Whole || !record.Latest {
		t.Fatalf("got %+v, %v", record, ok)
	}
	saved = record.Turns[0]
	r := Format{}.NewReply(stream.Send{MessageID: saved.MessageID})
	body := r.Body()
	for _, event := range eventsOf(t, bodies) {
		write(t, body, data(event))
		if live = append(live, r.Text()); r.State().Ending == stream.Finished && r.Text() != saved.Text {
			t.Fatalf("finished early, with %q", r.Text())
		}
	}
	state := r.State()
	if state.Activity = saved.State.Activity; r.Text() != saved.Text || !reflect.DeepEqual(state, saved.State) {
		t.Errorf("the stream gave %q, %+v\nthe record gave %q, %+v", r.Text(), state, saved.Text, saved.State)
	}
	return saved, live
}

func TestRecordedConversations(t *testing.T) {
	const (
		quarter = "https://statice.is/publications/news-archive/inhabitants/population-in-the-2nd-quarter-2026"
		january = "https://www.statice.is/publications/news-archive/inhabitants/population-1-january-2026/"
	)
	for name, want := range map[string]struct {
		opening, closing string
		holds            []string
		ending           stream.Ending
		images           int
	}{
		"search.json": {opening: "As of October 2026, **", closing: "population count.*", ending: stream.Finished, holds: []string{
			"June 2026. [Statistics Iceland](" + quarter + ")\n\n- **Latest official population:** 396,500\n",
			"2026. [Statistics Iceland](" + quarter + ") [Statistics Iceland](" + january + ")\n",
			"\n1. Statistics Iceland — [Population in", "\n2. Statistics Iceland — [Population on"}},
		"writing-block.json":   {opening: "# Apple Notes\n\nApples are crisp", closing: "delicious snack.", ending: stream.Finished},
		"image-only.json":      {ending: stream.Finished, images: 1},
		"temporary-plain.json": {opening: "ok", ending: stream.Finished},
		"preamble.json":        {opening: "answer 1"},
		"canvas-old.json":      {opening: "canvas 1\n\nassistant text 1"},
	} {
		t.Run(name, func(t *testing.T) {
			file := recording(t, name)
			record, ok := Format{}.ParseRecord(file)
			if !ok || len(record.Turns) != 1 || !record.Whole || !record.Latest || record.Working || record.Title == "" || record.ConversationID == "" {
				t.Fatalf("got %+v, %v", record, ok)
			}
			got, state := record.Turns[0], record.Turns[0].State
			if !strings.HasPrefix(got.Text, want.opening) || !strings.HasSuffix(got.Text, want.closing) || want.closing == "" && got.Text != want.opening {
				t.Errorf("got %q", got.Text)
			}
			for _, part := range want.holds {
				if !strings.Contains(got.Text, part) {
					t.Errorf("want %q in %q", part, got.Text)
				}
			}
			if !state.Understood || state.Ending != want.ending || state.Stated != (want.ending == stream.Finished) || state.Images != want.images ||
				got.Prompt == "" || state.AnswerID != got.AnswerIDs[len(got.AnswerIDs)-1] {
				t.Errorf("got %+v", got)
			}

			bodies, _ := readTree(new(stream.Record), decode(t, string(file)))
			paged, live := readEveryWay(t, bodies)
			if paged.Text != got.Text || paged.State.Ending != state.Ending {
				t.Errorf("as a list: %+v", paged)
			}
			for _, text := range live {
				if strings.ContainsAny(text, "<>{") || strings.Contains(text, "preamble") {
					t.Fatalf("on the way: %q", text)
				}
			}

			// The static version of a message reads as its source does.
			for _, body := range bodies {
				m := newMessage(body, "", nil)
				if static := m.staticText(); static != "" {
					m.parts()[0] = "<box></box>"
					if read := renderMessage(m, sourcesOf([]*message{m})); read.unknown != "" || read.text != got.Text {
						t.Errorf("the static version gave %+v", read)
					}
				}
			}
		})
	}
}

func TestRecordedSendAndResume(t *testing.T) {
	request := recording(t, "send-request.json")
	send, ok := Format{}.ParseSend(request)
	if !ok || send.ConversationID != "" || send.Model != "gpt-6-thinking" || !strings.Contains(send.Text, "intelligent-ui") || send.Hints != nil {
		t.Fatalf("got %+v, %v", send, ok)
	}
	resumed := string(recording(t, "resume-head.sse"))
	for _, body := range []string{string(request), resumed, string(recording(t, "thinking-page.html"))} {
		if _, ok := (Format{}).ParseRecord([]byte(body)); ok {
			t.Errorf("a record in %.40q", body)
		}
	}

	alone := Format{}.NewReply(send)
	if write(t, alone.Body(), resumed); !alone.State().Damaged {
		t.Errorf("without its start: %+v", alone.State())
	}

	r := Format{}.NewReply(send)
	write(t, r.Body(), data(`{"p":"","o":"add","v":{"message":{"id":"t","author":{"role":"assistant"},"content":{"content_type":"thoughts","thoughts":[]}}}}`,
		change("content/thoughts", "append", `[{}]`)))
	body := r.Body()
	for event := range strings.SplitAfterSeq(resumed, "\n\n") {
		before := r.State().Activity
		write(t, body, event)
		if grew := r.State().Activity > before; grew != strings.Contains(event, "data:") {
			t.Errorf("activity grew: %v, for %.40q", grew, event)
		}
	}
	text, state := r.Text(), r.State()
	if !strings.HasPrefix(text, "下面是一个完整的 **") || !strings.HasSuffix(text, "发起支付。") || !state.Understood || state.Ending != stream.Open {
		t.Errorf("got %q, %+v", text, state)
	}
}

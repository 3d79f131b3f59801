package stream

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func chunk(text, reason string) string {
	return fmt.Sprintf(`{"id":"x","model":"m","choices":[{"index":0,"delta":{"content":%s},"finish_reason":%q}]}`, quote(text), reason)
}

var turns = map[string][]script{
	"chatgpt": chatGPTTurns,
	"openai": {
		{"stop", one(`{"choices":[{"delta":{"content":null,"reasoning_content":"no"}}]}`, chunk("é", ""), chunk("b", "stop"), doneMarker), "éb", Finished, false},
		{"end marker", one(chunk("a", ""), doneMarker), "a", Open, false},
		{"length", one(chunk("a", "length")), "a", Cut, false},
		{"error", one(chunk("a", ""), `{"error":{"message":"broke"}}`), "a", Failed, false},
		{"tool call", one(chunk("a", "tool_calls")), "a", Open, true},
		{"broken chunk", one(`{"choi`, chunk("a", "stop")), "a", Open, true},
		{"replay", []string{data(chunk("ab", "")), data(chunk("a", ""), chunk("bc", "stop"))}, "abc", Finished, false},
		{"C44 a refused send is repeated", []string{data(`{"id":"w","error":"slow down"}`), data(chunk("a", "stop"))}, "a", Finished, false},
		{"no replay", []string{data(chunk("ab", "")), data(chunk("c", "stop"))}, "c", Open, true},
	},
}

func play(t testing.TB, format string, inputs []string, newline string, size func() int) Reply {
	t.Helper()
	r := newReply(t, format)
	for _, input := range inputs {
		if strings.HasPrefix(input, "[") {
			r.Frame([]byte(input))
			continue
		}
		for body, rest := r.Body(), strings.ReplaceAll(input, "\n", newline); rest != ""; {
			n := min(size(), len(rest))
			write(t, body, rest[:n])
			rest = rest[n:]
			if text := r.Text(); format == "chatgpt" && strings.ContainsAny(text, markOpen+markClose+markSeparator) &&
				findCode(text) == nil && !opensJSON.MatchString(text) {
				t.Fatalf("a raw mark in %q", text)
			}
		}
	}
	return r
}

func atOnce() int { return 1 << 30 }

func TestTurnsInAnyChunking(t *testing.T) {
	for format, list := range turns {
		for _, c := range list {
			t.Run(format+"/"+c.name, func(t *testing.T) {
				whole := play(t, format, c.inputs, "\n", atOnce)
				state := whole.State()
				if whole.Text() != c.text || state.Ending != c.ending || state.Understood == c.lost ||
					(state.Error == "broke") != (c.ending == Failed) {
					t.Fatalf("got %q, %+v", whole.Text(), state)
				}
				for seed := range uint64(12) {
					random := rand.New(rand.NewPCG(seed, 1))
					r := play(t, format, c.inputs, []string{"\n", "\r\n", "\r"}[seed%3], func() int { return 1 + random.IntN(1<<seed) })
					if r.Text() != c.text || !reflect.DeepEqual(r.State(), state) {
						t.Fatalf("seed %d: got %q, %+v", seed, r.Text(), r.State())
					}
				}
			})
		}
	}
}

func TestOversizeEvent(t *testing.T) {
	r := newReply(t, "chatgpt")
	body := r.Body()
	write(t, body, data(begin)+"data: ")
	write(t, body, strings.Repeat("a", MaxEventSize))
	write(t, body, "\n\n"+data(finish))
	if state := r.State(); state.Understood || !state.TooLarge || state.Ending != Open {
		t.Errorf("got %+v", state)
	}
}

func TestParseSend(t *testing.T) {
	for _, c := range []struct {
		format, body string
		want         Send
	}{
		{"chatgpt", `{"action":"next","model":"m","system_hints":["search"],"parent_message_id":"p","conversation_id":"c","messages":[{"id":"u",` +
			`"content":{"parts":[{},"hi"]},"metadata":{"attachments":[{"name":"a.png"}]}}]}`, Send{"u", "p", "c", "m", "hi", []string{"a.png"}, []string{"search"}}},
		{"chatgpt", `{"action":"next","model":"m"}`, Send{}},
		{"chatgpt", `{"action":"variant","messages":[{"id":"u"}]}`, Send{}},
		{"openai", `{"model":"m","messages":[{"role":"user","content":"old"},{"role":"user","content":"hi"}]}`, Send{Model: "m", Text: "hi"}},
		{"openai", `{"messages":[{"role":"user","content":[{"type":"text","text":"hi"},{"type":"text","text":"\n\n--- File: a.txt ---\nx"}]}]}`,
			Send{Text: "hi", Attachments: []string{"a.txt"}}},
		{"openai", `{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"a"}]}`, Send{}},
		{"openai", `{`, Send{}},
	} {
		format, _ := Lookup(c.format)
		if got, ok := format.ParseSend([]byte(c.body)); ok != (c.want.Text != "") || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v", c.body, got, ok)
		}
	}
}

func FuzzReply(f *testing.F) {
	for format, list := range turns {
		for _, c := range list {
			f.Add(format == "openai", strings.Join(c.inputs, "\x00"))
		}
	}
	f.Fuzz(func(t *testing.T, openai bool, script string) {
		format, inputs := "chatgpt", strings.Split(script, "\x00")
		if openai {
			format = "openai"
		}
		whole, split := play(t, format, inputs, "\n", atOnce), play(t, format, inputs, "\n", func() int { return 7 })
		if whole.Text() != split.Text() || !reflect.DeepEqual(whole.State(), split.State()) {
			t.Errorf("chunking changed %q, %+v to %q, %+v", whole.Text(), whole.State(), split.Text(), split.State())
		}
	})
}

func FuzzParseSend(f *testing.F) {
	f.Add([]byte(`{"action":"next","messages":[{"id":"u","role":"user","content":"hi"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, format := range []Format{chatGPT{}, openAI{}} {
			if send, ok := format.ParseSend(body); !ok && !reflect.DeepEqual(send, Send{}) {
				t.Errorf("no send, yet %+v", send)
			}
		}
	})
}

// BenchmarkLongAnswer streams four bytes a delta, and asks for the state after each.
func BenchmarkLongAnswer(b *testing.B) {
	for format, events := range map[string][2]string{
		"chatgpt": {data(begin, say("")), data(`{"v":"word"}`)},
		"openai":  {data(chunk("", "")), data(chunk("word", ""))},
	} {
		for _, size := range []int{1 << 18, 1 << 20} {
			b.Run(fmt.Sprintf("%s/%dKiB", format, size>>10), func(b *testing.B) {
				for b.Loop() {
					r := newReply(b, format)
					body := r.Body()
					write(b, body, events[0])
					for range size / 4 {
						write(b, body, events[1])
						r.State()
					}
					if len(r.Text()) != size {
						b.Fatalf("got %d bytes", len(r.Text()))
					}
				}
			})
		}
	}
}

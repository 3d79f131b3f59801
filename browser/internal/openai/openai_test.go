package openai

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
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

type script struct {
	name   string
	inputs []string
	text   string
	ending stream.Ending
	lost   bool
}

func one(events ...string) []string { return []string{data(events...)} }

func newReply() stream.Reply { return Format{}.NewReply(stream.Send{MessageID: "u1"}) }

func write(t testing.TB, body io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(body, text); err != nil {
		t.Fatal(err)
	}
}

func chunk(text, reason string) string {
	return fmt.Sprintf(`{"id":"x","model":"m","choices":[{"index":0,"delta":{"content":%s},"finish_reason":%q}]}`, quote(text), reason)
}

var turns = []script{

	{"stop", one(`{"choices":[{"delta":{"content":null,"reasoning_content":"no"}}]}`, chunk("é", ""), chunk("b", "stop"), "[DONE]"), "éb", stream.Finished, false},
	{"end marker", one(chunk("a", ""), "[DONE]"), "a", stream.Open, false},
	{"length", one(chunk("a", "length")), "a", stream.Cut, false},
	{"error", one(chunk("a", ""), `{"error":{"message":"broke"}}`), "a", stream.Failed, false},
	{"tool call", one(chunk("a", "tool_calls")), "a", stream.Open, true},
	{"tool call that ends as an answer", one(`{"choices":[{"delta":{"tool_calls":[{}]}}]}`, chunk("a", "stop")), "a", stream.Open, true},
	{"no tool call", one(`{"choices":[{"delta":{"tool_calls":[],"refusal":null,"content":"\ud83c\udf0a"}}]}`, chunk("a", "stop")), "🌊a", stream.Finished, false},
	{"half a character", one(`{"choices":[{"delta":{"content":"\ud83c"}}]}`, chunk("a", "stop")), "\ufffda", stream.Open, true},
	{"broken chunk", one(`{"choi`, chunk("a", "stop")), "a", stream.Open, true},
	{"replay", []string{data(chunk("ab", "")), data(chunk("a", ""), chunk("bc", "stop"))}, "abc", stream.Finished, false},
	{"C44 a refused send is repeated", []string{data(`{"id":"w","error":"slow down"}`), data(chunk("a", "stop"))}, "a", stream.Finished, false},
	{"no replay", []string{data(chunk("ab", "")), data(chunk("c", "stop"))}, "c", stream.Open, true},
}

func play(t testing.TB, inputs []string, newline string, size func() int) stream.Reply {
	t.Helper()
	r := newReply()
	for _, input := range inputs {
		for body, rest := r.Body(), strings.ReplaceAll(input, "\n", newline); rest != ""; {
			n := min(size(), len(rest))
			write(t, body, rest[:n])
			rest = rest[n:]
		}
	}
	return r
}

func atOnce() int { return 1 << 30 }

func TestTurnsInAnyChunking(t *testing.T) {
	for _, c := range turns {
		t.Run(c.name, func(t *testing.T) {
			whole := play(t, c.inputs, "\n", atOnce)
			state := whole.State()
			if whole.Text() != c.text || state.Ending != c.ending || state.Understood == c.lost ||
				(state.Error == "broke") != (c.ending == stream.Failed) {
				t.Fatalf("got %q, %+v", whole.Text(), state)
			}
			for seed := range uint64(12) {
				random := rand.New(rand.NewPCG(seed, 1))
				r := play(t, c.inputs, []string{"\n", "\r\n", "\r"}[seed%3], func() int { return 1 + random.IntN(1<<seed) })
				if r.Text() != c.text || !reflect.DeepEqual(r.State(), state) {
					t.Fatalf("seed %d: got %q, %+v", seed, r.Text(), r.State())
				}
			}
		})
	}
}

func TestParseSend(t *testing.T) {
	for _, c := range []struct {
		body string
		want stream.Send
	}{
		{`{"model":"m","messages":[{"role":"user","content":"old"},{"role":"user","content":"hi"}]}`, stream.Send{Model: "m", Text: "hi"}},
		{`{"messages":[{"role":"user","content":[{"type":"text","text":"hi"},{"type":"text","text":"\n\n--- File: a.txt ---\nx"}]}]}`,
			stream.Send{Text: "hi", Attachments: []string{"a.txt"}}},
		{`{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"a"}]}`, stream.Send{}},
		{`{`, stream.Send{}},
	} {
		if got, ok := (Format{}).ParseSend([]byte(c.body)); ok != (c.want.Text != "") || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v", c.body, got, ok)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, c := range turns {
		f.Add(strings.Join(c.inputs, "\x00"))
	}
	f.Fuzz(func(t *testing.T, script string) {
		inputs := strings.Split(script, "\x00")
		whole, split := play(t, inputs, "\n", atOnce), play(t, inputs, "\n", func() int { return 7 })
		if whole.Text() != split.Text() || !reflect.DeepEqual(whole.State(), split.State()) {
			t.Errorf("chunking changed %q, %+v to %q, %+v", whole.Text(), whole.State(), split.Text(), split.State())
		}
	})
}

func FuzzParseSend(f *testing.F) {
	f.Add([]byte(`{"action":"next","messages":[{"id":"u","role":"user","content":"hi"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if send, ok := (Format{}).ParseSend(body); !ok && !reflect.DeepEqual(send, stream.Send{}) {
			t.Errorf("no send, yet %+v", send)
		}
	})
}

// BenchmarkLongAnswer streams four bytes a delta, and asks for the state after each.
func BenchmarkLongAnswer(b *testing.B) {
	events := [2]string{data(chunk("", "")), data(chunk("word", ""))}
	for _, size := range []int{1 << 18, 1 << 20} {
		b.Run(fmt.Sprintf("%dKiB", size>>10), func(b *testing.B) {
			for b.Loop() {
				r := newReply()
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

func TestC43ReplySizeIsBounded(t *testing.T) {
	piece := strings.Repeat("a", 1<<20)
	r := newReply()
	body := r.Body()
	for range stream.MaxReplySize/len(piece) + 2 {
		write(t, body, data(chunk(piece, "")))
	}
	write(t, body, data(chunk("", "stop")))
	if state := r.State(); !state.TooLarge || !state.Damaged || r.Text() != "" || state.Ending != stream.Open {
		t.Errorf("got %+v", state)
	}
}

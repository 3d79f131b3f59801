package chatgpt

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"cbq/browser/internal/stream"
)

func play(t testing.TB, inputs []string, newline string, size func() int) stream.Reply {
	t.Helper()
	r := newReply()
	for _, input := range inputs {
		if strings.HasPrefix(input, "[") {
			r.Frame([]byte(input))
			continue
		}
		for body, rest := r.Body(), strings.ReplaceAll(input, "\n", newline); rest != ""; {
			n := min(size(), len(rest))
			write(t, body, rest[:n])
			rest = rest[n:]
			if text := r.Text(); strings.ContainsAny(text, markOpen+markClose+markSeparator) &&
				findCode(text) == nil && !opensJSON.MatchString(text) {
				t.Fatalf("a raw mark in %q", text)
			}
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

func TestOversizeEvent(t *testing.T) {
	r := newReply()
	body := r.Body()
	write(t, body, data(begin)+"data: ")
	write(t, body, strings.Repeat("a", stream.MaxEventSize))
	write(t, body, "\n\n"+data(finish))
	if state := r.State(); state.Understood || !state.TooLarge || state.Ending != stream.Open {
		t.Errorf("got %+v", state)
	}
}

func TestParseSend(t *testing.T) {
	for _, c := range []struct {
		body string
		want stream.Send
	}{
		{`{"action":"next","model":"m","system_hints":["search"],"parent_message_id":"p","conversation_id":"c","messages":[{"id":"u",` +
			`"content":{"parts":[{},"hi"]},"metadata":{"attachments":[{"name":"a.png"}]}}]}`, stream.Send{
			MessageID: "u", ParentID: "p", ConversationID: "c", Model: "m", Text: "hi", Attachments: []string{"a.png"}, Hints: []string{"search"},
		}},
		{`{"action":"next","model":"m"}`, stream.Send{}},
		{`{"action":"variant","messages":[{"id":"u"}]}`, stream.Send{}},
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
	events := [2]string{data(begin, say("")), data(`{"v":"word"}`)}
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

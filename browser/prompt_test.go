package browser

import (
	"strings"
	"testing"
)

func TestPromptIsRecognisedAsThePageDrawsIt(t *testing.T) {
	long := strings.Repeat("A prompt that goes on. ", 9)
	for _, c := range []struct {
		prompt string
		shown  Exchange
		is     bool
	}{
		{"Use `x_y`:\n\n```go\n\tx := 1\n```", Exchange{Prompt: "Use x_y: x := 1"}, true},
		{"a * b", Exchange{Prompt: `a \* b`}, true},
		{long, Exchange{Prompt: long[:100] + "…", Folded: true}, true},
		{long, Exchange{Prompt: long[:100]}, false},
		{long, Exchange{Prompt: "A prompt", Folded: true}, false},
		{"2+2", Exchange{Prompt: "2-2"}, false},
		{"1. one\n2. *two*\n\n- [x] a\n+ b\n\n> [c](http://d/(e) 'f') ![g](h)", Exchange{Prompt: "one two a b c", Drawn: true}, true},
		{"a -> $x^2$ :smile: :red[b] &eacute; `&amp;` <i>\n\n|c|\n|:-|\n|1|", Exchange{Prompt: "a → x^2 😄 b é &amp; <i> c1", Drawn: true}, true},
		{"1. one\n2. two", Exchange{Prompt: "one", Drawn: true}, false},
		{"- 2*2", Exchange{Prompt: "2-2", Drawn: true}, false},
		{"2+2", Exchange{Prompt: "2-2", Drawn: true}, false},
		{"???", Exchange{Prompt: "", Drawn: true}, false},
		{"```go\n```", Exchange{Prompt: ""}, false},
		{"***", Exchange{Hollow: true}, false},
	} {
		if got := NewPrompt(c.prompt).Is(&c.shown); got != c.is {
			t.Errorf("%q shown as %+v: %v", c.prompt, c.shown, got)
		}
	}
}

func FuzzPrompt(f *testing.F) {
	f.Add("# a `b`\n```c\nd")
	f.Fuzz(func(t *testing.T, text string) {
		if prompt := NewPrompt(text); !prompt.Is(&Exchange{Prompt: text}) || Extends(text, text) {
			t.Fatalf("%q is not taken for itself", text)
		}
	})
}

package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const someID = "6a3338bc-81a0-83ec-a28f-28a763a2bc1b"

var addresses = map[string]Route{
	"https://chatgpt.com/":                            {Place: NewChat},
	"https://CHATGPT.com:443/?model=x":                {Place: NewChat},
	"https://chatgpt.com/?temporary-chat=true":        {Place: Elsewhere},
	"https://chatgpt.com/c/" + someID + "?src=search": {Conversation, someID},
	"https://chatgpt.com/g/g-p-1-slug/c/" + someID:    {Conversation, someID},
	"https://chatgpt.com/c/WEB:" + someID:             {Place: Provisional},
	"https://chatgpt.com/c/local-chatgpt%3A" + someID: {Place: Provisional},
	"https://chatgpt.com/share/" + someID:             {Place: Elsewhere},
	"https://chatgpt.com.example/c/" + someID:         {Place: Away},
	"https://auth.openai.com/log-in":                  {Place: SignIn},
	"chrome-error://chromewebdata/":                   {Place: Blank},
}

func TestRoutes(t *testing.T) {
	site, err := LoadSite("", "")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range addresses {
		if got := site.Route(address); got != want {
			t.Errorf("%s: %+v, want %+v", address, got, want)
		}
	}
}

// An address from a job or from the page must never take the tab to another site or conversation.
func FuzzAddress(f *testing.F) {
	for address := range addresses {
		f.Add(someID, address)
	}
	f.Add("../../x?y#z", "javascript:alert(1)")
	site, err := LoadSite("", "")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, id, seenAt string) {
		if route := site.Route(site.Address(id, seenAt)); !route.Place.OnSite() || route.ID != "" && route.ID != id {
			t.Fatalf("%q seen at %q opens %+v", id, seenAt, route)
		}
	})
}

func loadText(t *testing.T, text string) (*Site, error) {
	path := filepath.Join(t.TempDir(), "site.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadSite(path, "")
}

var badProfiles = map[string]string{ // profile -> what its error says
	"name = 'mine'":                             "page.composers, page.controls.send",
	"extends = 'other'":                         "not built in",
	"[timing]\nsteady = '0s'":                   "not above zero",
	"[routes]\nnew = '('":                       "missing closing )",
	"[stream]\ndecoder = 'x'":                   "chatgpt or openai",
	"[page.composers.classic]\ninsert = 'keys'": "paste-paragraphs",
	"[page.blockers.mine]\ncode = 'APP_ERROR'":  "code of a hold",
	"url = 'chatgpt.com'":                       "--web-url",
	"[page.thread]\nanser = 'p'":                `unknown field "anser"`,
}

func TestProfileFileOverridesAPart(t *testing.T) {
	site, err := loadText(t, "\ufeff[timing]\r\nsteady = '5s'\r\n[page.controls]\r\nstop = [{ css = '#halt' }]\r\n")
	if err != nil {
		t.Fatal(err)
	}
	controls := site.profile.Page.Controls
	if stop := controls["stop"]; site.Timing().Steady != 5*time.Second || len(stop) != 1 || stop[0].CSS != "#halt" || len(controls["send"]) == 0 {
		t.Fatalf("%+v, %+v", site.Timing(), controls)
	}
	for text, says := range badProfiles {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v; want %q", text, err, says)
		}
	}
}

func FuzzProfile(f *testing.F) {
	for text := range badProfiles {
		f.Add(text)
	}
	f.Add("extends = 'llamacpp'")
	f.Fuzz(func(t *testing.T, text string) {
		if site, err := loadText(t, text); err == nil && (site.Timing().Steady <= 0 || site.Route("about:blank").Place != Blank) {
			t.Fatalf("%q gives an unusable site", text)
		}
	})
}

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

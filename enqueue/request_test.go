package enqueue

import (
	"errors"
	"strings"
	"testing"
)

const someID = "6a3338bc-81a0-83ec-a28f-28a763a2bc1b"

var conversationNames = map[string]string{ // name -> id; "!" is a refusal
	"research-a":            "",
	someID:                  someID,
	strings.ToUpper(someID): someID,
	"https://chat.example/c/" + someID + "/?model=x":   someID,
	"https://chat.example/g/g-p-1-slug/c/" + someID:    someID,
	"http://127.0.0.1:1/#/chat/abc":                    "abc",
	"http://127.0.0.1:1/?c=abc":                        "abc",
	"http://127.0.0.1:1/apps/chat/?c=abc":              "abc",
	"https://chat.example/threads/7":                   "7",
	"https://chat.example/":                            "!",
	"https://chat.example/share/" + someID:             "!",
	"https://chat.example/g/g-p-1/project":             "!",
	"https://chat.example/c/WEB:" + someID:             "!",
	"https://chat.example/c/local-chatgpt%3A" + someID: "!",
	"a\x1b[2Jb": "!",
}

func TestNamesOfConversations(t *testing.T) {
	for name, want := range conversationNames {
		got, err := target(name)
		if want == "!" && !errors.Is(err, ErrRefused) || want != "!" && (err != nil || got.ID != want) {
			t.Errorf("%q: %+v, %v; want %q", name, got, err, want)
		}
	}
}

func FuzzRequest(f *testing.F) {
	for name := range conversationNames {
		f.Add("a prompt\r\n", name)
	}
	f.Fuzz(func(t *testing.T, prompt, conversation string) {
		spec, err := Request{Prompt: prompt, Conversation: conversation}.spec()
		switch {
		case err != nil && !errors.Is(err, ErrRefused):
			t.Fatalf("not a refusal: %v", err)
		case err != nil:
		case spec.Target.New != (conversation == ""), !spec.Target.New && spec.Target.Name == "", strings.Contains(spec.Target.ID, "/"):
			t.Fatalf("%q names %+v", conversation, spec.Target)
		case strings.Contains(spec.Prompt, "\r"), !strings.Contains(prompt, "\r") && spec.Prompt != prompt:
			t.Fatalf("%q became %q", prompt, spec.Prompt)
		}
	})
}

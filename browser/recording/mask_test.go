package recording

import (
	"strings"
	"testing"

	"cbq/browser"
	"cbq/browser/site"
)

func TestBodiesKeepTheirFormAndLoseTheirWords(t *testing.T) {
	profile, err := site.Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	m, err := newMask(profile, &browser.Frame{Nodes: []browser.Node{{Text: "Ann Lee. See all content"}}})
	if err != nil {
		t.Fatal(err)
	}
	const id = "01234567-89ab-cdef-0123-456789abcdef"
	for body, want := range map[string]string{
		`{"role":"user","content":"` + Prompt + `"}`:                       `{"content":"` + Prompt + `","role":"user"}`,
		`{"role":"system","content":"Call me Zoë, 42."}`:                   `{"content":"Xxxx xx Xxx, 00.","role":"system"}`,
		`{"type":"resume","token":"ey.J9","headers":{"type":"s3cret"}}`:    `{"headers":{"type":""},"token":"","type":"resume"}`,
		`{"user_id":"user-zoe","account":123456,"index":3,"lat":52.5}`:     `{"account":0,"index":3,"lat":0,"user_id":"user-xxx"}`,
		`{"model":"/home/zoe/a.gguf","zoe@a.example":1}`:                   `{"model":"/xxxx/xxx/x.xxxx","xxx@a.xxxxxxx":1}`,
		`{"mapping":{"` + id + `":{"id":"` + id + `"}}}`:                   `{"mapping":{"ID":{"id":"ID"}}}`,
		"event: delta\ndata: {\"v\":\"Hi Zo\"}\n\n: zoe\ndata: [DONE]\n":   "event: delta\ndata: {\"v\":\"Xx Xx\"}\n\n: xxx\ndata: [DONE]\n",
		`{"p":"/message/status","o":"replace","v":"in_progress"}`:          `{"o":"replace","p":"/message/status","v":"in_progress"}`,
		`{"p":"/message/content/parts/0","o":"append","v":"Zoe"}`:          `{"o":"append","p":"/message/content/parts/0","v":"Xxx"}`,
		`{"encoded_item":"data: {\"token\":\"t\",\"v\":\"Zoe\"}\n\n"}`:     `{"encoded_item":"data: {\"token\":\"\",\"v\":\"Xxx\"}\n\n"}`,
		"data: \"v1\"\n\ndata: \"Zo\"\n":                                   "data: \"v1\"\n\ndata: \"Xx\"\n",
		`{"ann_lee":{"model":"ft:gpt:lee"},"content":1,"recipient":"all"}`: `{"content":1,"recipient":"all","xxx_xxx":{"model":"ft:gpt:xxx"}}`,
		"session=abc123; Zoe": "xxxxxxx=xxx000; Xxx",
	} {
		if got := strings.ReplaceAll(m.body(body), m.pseudonym(id), "ID"); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestARecordingNamesNoPrivateSite(t *testing.T) {
	profile, err := site.Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	frame := &browser.Frame{}
	for name, want := range map[string]string{"chatgpt": "chatgpt", "chat.private.example": "custom"} {
		profile.Name = name
		if file, err := (&Round{empty: frame, typed: frame, latest: frame}).File(profile, Traffic{}); err != nil || file.Site != want {
			t.Errorf("%s is recorded as %q: %v", name, file.Site, err)
		}
	}
}

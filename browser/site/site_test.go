package site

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
	"https://chatgpt.com/?temporary-chat=true":        {Place: NewChat},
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
	profile, err := Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range addresses {
		if got := profile.Route(address); got != want {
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
	profile, err := Load("", "")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, id, seenAt string) {
		if route := profile.Route(profile.Address(id, seenAt)); !route.Place.OnSite() || route.ID != "" && route.ID != id {
			t.Fatalf("%q seen at %q opens %+v", id, seenAt, route)
		}
	})
}

func loadText(t *testing.T, text string) (*Profile, error) {
	path := filepath.Join(t.TempDir(), "site.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, "")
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
	profile, err := loadText(t, "\ufeff[timing]\r\nsteady = '5s'\r\n[page.controls]\r\nstop = [{ css = '#halt' }]\r\n")
	if err != nil {
		t.Fatal(err)
	}
	controls := profile.Page.Controls
	if stop := controls["stop"]; profile.Timing.Steady != 5*time.Second || len(stop) != 1 || stop[0].CSS != "#halt" || len(controls["send"]) == 0 {
		t.Fatalf("%+v, %+v", profile.Timing, controls)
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
		if profile, err := loadText(t, text); err == nil && (profile.Timing.Steady <= 0 || profile.Route("about:blank").Place != Blank) {
			t.Fatalf("%q gives an unusable site", text)
		}
	})
}

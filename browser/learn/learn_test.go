package learn

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"cbq/browser/site"
)

func TestRoutesOf(t *testing.T) {
	const id = "0921a275-3262-487b-8299-70fc94528892"
	for _, c := range []struct{ start, end, open, another string }{
		{"/", "/c/" + id, "/c/{id}", "/c/" + strings.ReplaceAll(id, "9", "e")},
		{"/?model=gpt-4", "/c/" + id + "?model=gpt-4", "/c/{id}", "/c/" + id},
		{"/chat/new", "/chat/412", "/chat/{id}", "/chat/9"},
		{"/app/#/", "/app/#/chat/x7Kq", "/app/#/chat/{id}", "/app/#/chat/other"},
		{"/?lang=en", "/?lang=en&thread_id=ab12", "/?lang=en&thread_id={id}", "/?thread_id=zz"},
		{"/v2/", "/v2/t/tea-and-more-K3x9/view", "/v2/t/{id}/view", "/v2/t/other/view"},
		{"/", "/chat", "", ""},
		{"/s/" + id, "/s/" + id, "", ""},
	} {
		r := routesOf(c.start, c.end)
		if r.open != c.open || !regexp.MustCompile(r.fresh).MatchString(c.start) || strings.Contains(r.start, id) {
			t.Errorf("%s to %s: %+v", c.start, c.end, r)
		}
		if c.open == "" {
			if !regexp.MustCompile(r.fresh).MatchString(c.end) {
				t.Errorf("%s is no chat to %s", c.end, r.fresh)
			}
			continue
		}
		conversation := regexp.MustCompile(r.conversation)
		if match := conversation.FindStringSubmatch(c.end); match == nil || match[1] != r.id || !conversation.MatchString(c.another) || conversation.MatchString(c.start) {
			t.Errorf("%s to %s: %s", c.start, c.end, r.conversation)
		}
	}
}

func TestLastingNamesCostLess(t *testing.T) {
	least := 0.0
	for _, attribute := range [][2]string{
		{"data-testid", "go"}, {"role", "log"}, {"class", "bubble"}, {"class", "Bubble_root__x7Kq2"}, {"aria-label", "Weiter"},
		{"class", "px-4"}, {"class", "is-active"}, {"class", "css-1x9f3a"},
	} {
		cost := attributeTraits(attribute[0], attribute[1])[0].cost
		if cost <= least {
			t.Errorf("%s costs %v, no more than the one before", attribute, cost)
		}
		least = cost
	}
	for _, id := range []string{":r5:", "radix-«r1a»", "0921a275-3262-487b-8299-70fc94528892"} {
		for _, trait := range attributeTraits("id", id) {
			t.Errorf("the id %s, which the next load will not have, gives %s", id, trait.css)
		}
	}
}

func TestTextFromThePageStaysText(t *testing.T) {
	const hostile = "a\"], body /* '\\\n[page]\x7f"
	css := "[title=" + quote(hostile) + "]"
	file := filepath.Join(t.TempDir(), "mine.toml")
	if err := os.WriteFile(file, []byte("extends = 'llamacpp'\n[page.thread]\nturn = 'old'\nfolded = 'mine'\n[models.aliases]\n'GPT-5.5' = ['a']"), 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := Result{Mends: true, Fields: []Field{{Name: "page.thread.turn", Value: css}, {Name: "page.thread.user", Value: hostile}}}.File("http://127.0.0.1:1/", file)
	if err == nil {
		err = os.WriteFile(file, text, 0o600)
	}
	profile, errLoad := site.Load(file, "")
	if err != nil || errLoad != nil {
		t.Fatal(err, errLoad)
	}
	thread := profile.Page.Thread
	if thread.Turn != css || thread.User != hostile || thread.Folded != "mine" || profile.Name != "llamacpp" || len(profile.Models.Aliases["GPT-5.5"]) != 1 {
		t.Errorf("the file reads otherwise than it was meant:\n%s", text)
	}
	titled := &html.Node{Type: html.ElementNode, Data: "p", Attr: []html.Attribute{{Key: "title", Val: hostile}}}
	if matches := cascadia.MustCompile(css); !matches(titled) || matches(&html.Node{Type: html.ElementNode, Data: "body"}) {
		t.Errorf("%s does not match just its element", css)
	}
}

package ledger_test

import (
	"errors"
	"testing"

	"cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/lanes"
	"cbq/internal/test/testkit"
)

func TestSitesThatCountKeepTheirConversationsApart(t *testing.T) {
	ctx, rdb := testkit.Context(t), testkit.Redis(t).Client()
	l, errLedger := ledger.Open(ctx, rdb)
	client, errClient := enqueue.New(ctx, rdb)
	if err := errors.Join(errLedger, errClient); err != nil {
		t.Fatal(err)
	}
	const long = "0123456789abcdef"
	for _, lane := range [][2]string{{"a", "https://a.example"}, {"b", "https://b.example:8443"}, {"c1", "https://c.example"}, {"c2", "https://c.example"}, {"e", "http://127.0.0.1:1"}} {
		if _, err := lanes.SetSite(ctx, l, lane[0], site.Locator{Origin: lane[1], App: lane[0][:1], Route: `[?&]chat=(\w+)`}); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ conversation, lane, want string }{ // an empty want is a refusal
		{"https://a.example/?chat=7", "", "a 7"},
		{"https://B.example:8443/?x=1&chat=7", "", "b 7@b.example-8443"},
		{"7", "", "a 7"},
		{"7@b.example-8443", "", "b 7@b.example-8443"},
		{"https://a.example:443/?chat=7", "", "a 7"},
		{"https://a.example/?chat=" + long, "", "a " + long},
		{"https://b.example:8443/?chat=" + long, "", ""},
		{"https://b.example:8443/?chat=8", "a", ""},
		{"https://c.example/?chat=7", "", ""},
		{"https://c.example/?chat=7", "c2", "c2 7@c.example"},
		{"https://d.example/chat/7", "", ""},
		{"https://a.example/settings/7", "", ""},
		{"http://localhost:1/?chat=7", "", "e 7@127.0.0.1-1"},
		{"http://localhost:2/chat/7", "", ""},
		{"https://old.example/chat/x" + long, "", ""},
		{"https://old.example/chat/x" + long, "b", "b x" + long},
	} {
		job, err := client.Enqueue(ctx, enqueue.Request{Prompt: "x", Conversation: c.conversation, Lane: c.lane})
		if c.want == "" && !errors.Is(err, enqueue.ErrRefused) || c.want != "" && job.Lane+" "+job.ConversationID != c.want {
			t.Errorf("%s on lane %q: got %s %s, %v; want %q", c.conversation, c.lane, job.Lane, job.ConversationID, err, c.want)
		}
	}

	pooled := []func(*ledger.Policy){func(p *ledger.Policy) { p.Pool = "p" }}
	for app, refused := range map[string]bool{"a": false, "b": true} {
		err := lanes.CheckPools(ctx, l, map[string]lanes.Joining{
			"a": {Locator: site.Locator{Origin: "https://a.example", App: "a"}, Policy: pooled},
			"b": {Locator: site.Locator{Origin: "https://b.example", App: app}, Policy: pooled},
		})
		if (err != nil) != refused {
			t.Errorf("a pool of the apps a and %s: %v", app, err)
		}
	}
}

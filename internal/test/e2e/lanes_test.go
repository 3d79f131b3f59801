package e2e

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// shortIDs makes of the stand-in an app whose ids could recur on another site.
const shortIDs = quick + "[routes]\nconversation = '^/c/([0-9a-f]{8})'\n[stream]\ndecoder = ''\n[page.thread]\nconversation_id = ''\n[answers]\ndie_with_page = true\n"

func TestEachLaneHasItsOwnSite(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	other := standin.New(standin.Options{Layout: standin.September})
	server := httptest.NewServer(other)
	t.Cleanup(func() { other.Close(); server.CloseClientConnections(); server.Close() })
	second := testkit.LightChromium(t, server.URL)
	r.Env["CBQ_CONFIG"] = r.WriteFile("config.toml", fmt.Sprintf("[lanes.default]\npool = 'p'\n[lanes.other]\ncdp = %q\nsite = %q\nweb-url = %q\nbudget = '50/1h'\n",
		second.Endpoint, r.WriteFile("short.toml", "extends = 'chatgpt'\nname = 'other'\n"+shortIDs), server.URL))

	// With no worker, a command finds the lane's browser in its table.
	r.OK("ask", "at home")
	r.OK("ask", "--lane", "other", "--alias", "away", "away")
	away, err := r.Client.Conversation(r.Ctx, "away")
	r.Must(err)
	wantEqual(t, "a short id of the second site", away.ID, other.Sends()[0].ConversationID[:8]+"@"+strings.ReplaceAll(server.Listener.Addr().String(), ":", "-"))

	r.Renew()
	worker := r.Worker()
	worker.Await(worker.Stderr, "budget 50/1h")
	worker.Await(worker.Stderr, "pool p")
	begun := other.Seed("Begun by a person", standin.Turn{Prompt: "hello", Answer: "Hello."})
	ids := []string{follow(r, server.URL+"/c/"+begun, "by its URL"), follow(r, away.URL, "by a known URL"), put(r, enqueue.Request{Pool: "p", Prompt: "pooled"})}
	for i, lane := range []string{"other", "other", "default"} {
		wantEqual(t, "lane", r.Done(ids[i]).Lane, lane)
	}
	r.WantSends("at home", "pooled")
	sends := other.Sends()
	wantEqual(t, "the URL's conversation", sends[1].ConversationID, begun)
	wantEqual(t, "the known conversation", sends[2].ConversationID, sends[0].ConversationID)

	r.Renew()
	wantContains(t, r.OK("page", "status", "--json", "-c", away.URL), away.ID)
	wantContains(t, r.Exits(2, "enqueue", "--lane", "default", "-c", server.URL+"/c/12345678", "x").Stderr, `lanes ["other"]`)
	wantContains(t, r.Exits(2, "enqueue", "-c", rig.Nowhere(t)+"/c/"+begun, "x").Stderr, "no lane serves the site")
	wantContains(t, r.Exits(2, "worker", "--lane", "other", "--pool", "p").Stderr, "would mix two sites")
	wantContains(t, r.Run("doctor").Stdout, "Lane other", "A browser answers at "+second.Endpoint)
}

func TestLanesInTheSettingsFile(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	a, b, site := rig.Nowhere(t), rig.Nowhere(t), rig.Nowhere(t)
	for settings, cause := range map[string]string{
		"lanes = 'a'":                "[lanes.NAME]",
		"[lanes.'a b']":              `"a b"`,
		"[lanes.a]\nredis = 'x'":     `no setting "redis"`,
		"[lanes.a]\nmin-gap = 'x'":   "lanes.a.min-gap",
		"[lanes.a]\nsite = 'nosuch'": `lane "a": site profile nosuch`,
		"[lanes.a]\n[lanes.b]":       "same browser",
		fmt.Sprintf("pool = 'p'\n[lanes.a]\ncdp = %q\n[lanes.b]\ncdp = %q\nweb-url = %q\nsite = 'llamacpp'", a, b, site): "would mix two sites",
	} {
		wantContains(t, r.Exits(2, "worker", "--config", r.WriteFile("bad.toml", settings)).Stderr, cause)
	}

	// The daemon is handed every setting as a flag, and must still let a lane's own come before those that nobody typed.
	r.Renew()
	settings := fmt.Sprintf("min-gap = '1s'\n[lanes.a]\ncdp = %q\nmin-gap = '7s'\nbudget = '1/1h'\n[lanes.b]\ncdp = %q\nweb-url = %q\n", a, b, site)
	r.Env["CBQ_CONFIG"] = r.WriteFile("config.toml", settings)
	t.Cleanup(func() { _ = r.Command("stop").Run() })
	r.OK("start", "--budget", "9/1h")
	for lane, want := range map[string]string{
		"a": a + " " + r.Env["CHATBOT_WEB_URL"] + " order strict, min-gap 7s, budget 9/1h0m0s",
		"b": b + " " + site + " order strict, min-gap 1s, budget 9/1h0m0s",
	} {
		var got string
		testkit.Eventually(t, "lane "+lane+" to be announced", func() bool {
			state, err := r.Client.View().Lane(r.Ctx, lane)
			got = fmt.Sprint(state.Setup.CDP, " ", state.Setup.WebURL, " ", state.Policy)
			return err == nil && state.Setup.CDP != ""
		})
		wantEqual(t, "lane "+lane, got, want)
	}
	r.WriteFile("config.toml", settings+"order = 'conversation'")
	wantContains(t, r.Exits(2, "start", "--budget", "9/1h").Stderr, "other [lanes.NAME]")
}

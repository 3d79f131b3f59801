package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"cbq/internal/cli/site"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/llama"
	"cbq/internal/test/testkit/rig"
	"cbq/internal/test/testkit/streamlit"
	"cbq/tasks"
)

const codeAndTable = "Here:\n\n```python\ndef f(a):\n    return a < 1\n```\n\n| a | b |\n|---|---|\n| 1 | `2` |\n| 3 | 4 |"

// selfTested runs the self-test, and checks its exit and its verdicts. Each is given as "check: verdict" with any fields
// that it must name, and a check that is not given must pass.
func selfTested(r *rig.Rig, code int, verdicts map[string]string, args ...string) {
	r.T.Helper()
	r.Renew()
	out := r.Exits(code, append([]string{"site", "test", "--yes", "--json"}, args...)...).Stdout
	var report struct {
		Checks []struct {
			Check, Verdict string
			Fields         []string
		}
	}
	r.Must(json.Unmarshal([]byte(out), &report))
	if len(report.Checks) < 8 {
		r.T.Fatalf("too few checks: %s", out)
	}
	for _, c := range report.Checks {
		want, given := verdicts[c.Check]
		if !given {
			want, given = verdicts["*"]
		}
		if !given {
			want = "ok"
		}
		verdict, fields, _ := strings.Cut(want, ": ")
		if c.Verdict != verdict || slices.ContainsFunc(strings.Fields(fields), func(field string) bool { return !slices.Contains(c.Fields, field) }) {
			r.T.Fatalf("%s: want %q in %s", c.Check, want, out)
		}
	}
	if busy, err := r.Client.View().Unsettled(r.Ctx, tasks.DefaultLane); busy != nil || err != nil {
		r.T.Fatalf("the test left a job on the lane: %+v, %v", busy, err)
	}
}

func TestSiteTestPassesAheadOfTheQueue(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.App.Script(func(send standin.Send) standin.Reply {
			if strings.Contains(send.Prompt, "Stop button") {
				reply, _ := halted("One, two, three, four, five.")
				return reply
			}
			return standin.Reply{Text: codeAndTable}
		})
		queued := start(r, "", "a job of the night")

		wantContains(t, r.Exits(2, "site", "test").Stderr, "sends 4 short prompts", "--yes")
		wantEqual(t, "exit", r.RunWith("n\n", "site", "test").Code, 2)
		r.WantSends()

		selfTested(r, 0, nil, "--full")
		sends := r.App.Sends()
		wantEqual(t, "the follow-up's chat", sends[1].ConversationID, sends[0].ConversationID)
		wantContains(t, sends[2].Prompt, "\n\n  Two spaces, a\ttab, *stars*")
		wantEqual(t, "the older chat", sends[3].ConversationID, sends[0].ConversationID)
		wantEqual(t, "files", len(sends[4].Attachments), 1)
		wantEqual(t, "the tool", string(sends[5].Tool), "search")
		wantEqual(t, "sends", len(sends), 7)
		wantEqual(t, "the queued job", r.Job(queued).Status, tasks.StatusPending)

		r.Renew()
		r.Worker()
		r.Done(queued)
		other := r.WriteFile("other.toml", quick)
		wantContains(t, r.Exits(2, "site", "test", "--yes", "--site", other).Stderr, "Stop that worker")
		if !testing.Short() {
			wantContains(t, r.RunWith("y\n", "site", "test").Stdout, "older chat       ok")
		}
	})
}

func TestSiteTestNamesTheFields(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	const timing = quick + "ready = '2s'\nload = '10m'\naccept = '10m'\n" // so that only the test's own watch can end it
	r.Profile(timing + "[page.composers.classic]\ncss = '#gone'\n[page.controls]\nsend = [{ css = '.gone' }]\nvoice = [{ css = '.gone' }]")
	selfTested(r, 1, map[string]string{"new chat": "fail: page.composers page.controls.send", "*": "skipped"})
	r.WantSends()

	r.Profile(timing + "[page.thread]\nturn = '.gone'\nanswer = '.gone'")
	selfTested(r, 1, map[string]string{"new chat": "fail: page.thread.turn page.thread.answer", "*": "skipped"})
	wantEqual(t, "sends", len(r.App.Sends()), 1)
	if testing.Short() {
		return
	}

	r.Profile(timing + "[page.controls]\nsend = [{ css = '.gone' }]")
	selfTested(r, 1, map[string]string{"new chat": "fail: page.controls.send", "*": "skipped"})
	r.Profile(timing + "[page.thread]\nfinished = '.gone'")
	selfTested(r, 1, map[string]string{"page": "fail: page.thread.finished"})
	r.Profile(timing + "[page.thread]\nanswer = '.markdown p'")
	selfTested(r, 1, map[string]string{"page": "fail: page.thread.answer", "code and tables": "fail: markdown.code_block"})
	r.Profile(timing + "[stream]\nsend = '^/gone$'\nrecord = '^/gone/(.*)$'")
	selfTested(r, 1, map[string]string{"stream": "fail: stream.send", "record": "fail: stream.record"})
}

func TestSiteTestOnAnAppWithoutAddresses(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{TemporaryKeepsRoute: true})
	r.Use(testkit.LightChromium(t, r.URL))
	r.Profile(quick + "[routes]\nstart = '/?temporary-chat=true'\nnew = 'temporary-chat=true'\nopen = ''\nconversation = ''\nstart_temporary = ''\ntemporary = ''")
	selfTested(r, 0, map[string]string{"record": "not offered", "older chat": "not offered"})
	wantEqual(t, "sends", len(r.App.Sends()), 3)
}

func TestSiteTestOnRealApps(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	t.Run("llamacpp", func(t *testing.T) {
		app := llama.Start(t, func(prompt string) llama.Reply {
			if strings.Contains(prompt, "Stop button") {
				return llama.Reply{Text: "One, two, three, four.", Pause: t.Context().Done()}
			}
			return llama.Reply{Text: "I do as I <b>please</b> & no more."}
		})
		r := rig.Bare(t)
		r.URL, r.Env["CHATBOT_WEB_URL"], r.Env["CBQ_SITE"] = app.URL, app.URL, "llamacpp"
		r.Use(testkit.LightChromium(t, app.URL))
		selfTested(r, 0, map[string]string{
			"code and tables": "unseen", "record": "not offered", "file": "not offered", "picker": "not offered", "tool menu": "not offered", "web search": "not offered",
		}, "--full")
	})
	t.Run("streamlit", func(t *testing.T) {
		app := streamlit.Start(t, map[string]streamlit.Reply{site.CodePrompt: {Text: codeAndTable}})
		r := rig.Bare(t)
		r.URL, r.Env["CHATBOT_WEB_URL"] = app.URL, app.URL
		r.Profile("extends = 'streamlit'\n" + quick)
		r.Use(testkit.LightChromium(t, app.URL))
		selfTested(r, 0, map[string]string{"stream": "not offered", "record": "not offered"})
	})
}

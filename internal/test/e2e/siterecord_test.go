package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	siterecording "cbq/browser/recording"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/llama"
	"cbq/internal/test/testkit/replay"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

const maskedCodeAndTable = "Xxxx:\n\n```xxxxxx\nxxx x(x):\n    xxxxxx x < 0\n```\n\n| x | x |\n|---|---|\n| 0 | `0` |\n| 0 | 0 |"

// recorded runs cbq site record while something sends a prompt in the tab.
func recordedRound(r *rig.Rig, prompt string, args ...string) rig.Result {
	r.T.Helper()
	recorder := r.Start(append([]string{"site", "record"}, args...)...)
	recorder.Await(recorder.Stderr, "Watching")
	r.OK("ask", prompt)
	return recorder.Wait()
}

func TestRecordingKeepsNoSecretAndReplays(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.Bare(t)
		r.Serve(standin.Options{Layout: layout})
		other := r.App.Seed("Biopsy results", standin.Turn{Prompt: "Is it malignant?", Answer: "Ask your oncologist."})
		reply := standin.Reply{Text: codeAndTable + "\n\nBye, Zebulon.", ChunkSize: 3}
		if layout == standin.September {
			reply.Transport = standin.WebSocketHandoff
		}
		script(r, map[string]standin.Reply{siterecording.Prompt: reply})
		r.Use(testkit.LightChromium(t, r.URL))
		r.Profile(quick)
		awaitPage(r, `document.querySelector('nav [data-testid=accounts-profile-button]')`)
		r.Must(r.Browser.Eval(r.Tab(), `document.cookie = 'session=c00kiecrumb'; document.body.insertAdjacentHTML('beforeend',
			'<button class="menu-zebulon" aria-label="Open menu, Zebulon Quark" data-user="zquark" data-mail="zq@mail.example">Zebulon Quark</button>' +
			'<input type=hidden value=csrfsecret><img hidden alt=Zebulon src="/avatar/zquark.png"><a href="https://mail.example/u/zquark?k=csrfsecret"></a>'); true`, new(bool)))

		result := recordedRound(r, siterecording.Prompt, "--out", "round.json")
		wantContains(t, result.Stdout, "markup: empty", "markup: typed", "markup: answering", "markup: finished", "request and response", "record", "Saved round.json")
		path := filepath.Join(r.Home, "round.json")
		file, err := os.ReadFile(path)
		r.Must(err)
		send := r.App.Sends()[0]
		for _, secret := range []string{
			standin.AccessToken, standin.ResumeToken, "bearer", "authorization", "content-type", "c00kie", "csrfsecret", "zebulon", "quark", "mail.example", "Demo",
			"biopsy", "malignant", "oncologist", other, send.ConversationID, strings.TrimPrefix(r.URL, "http://"),
		} {
			if at := strings.Index(strings.ToLower(string(file)), strings.ToLower(secret)); at >= 0 {
				t.Errorf("the recording holds %q: %s", secret, file[max(0, at-100):min(len(file), at+100)])
			}
		}

		again := rig.Bare(t)
		job := replay.Run(again, path)
		wantEqual(t, "proof", job.Proof, tasks.ProofStream)
		wantAnswer(t, job, maskedCodeAndTable+"\n\nXxx, Xxxxxxx.")

		r.Renew()
		wantContains(t, r.Exits(2, "site", "record", "--out", "round.json").Stderr, "exists")
		if testing.Short() {
			return
		}
		again = rig.Bare(t)
		again.Profile(quick + "[stream]\nsend = '^/moved$'")
		wantEqual(t, "proof", replay.Run(again, path).Proof, tasks.ProofRecord)

		r.Renew()
		wantContains(t, recordedRound(r, "my own words", "--out", "none.json").Stderr, "another text")
		wantContains(t, r.Exits(1, "site", "record", "--out", "none.json", "--timeout", "2s").Stderr, "was not sent")
		r.Must(r.Browser.Eval(r.Tab(), `document.body.replaceChildren(); true`, new(bool)))
		wantContains(t, r.Exits(1, "site", "record", "--out", "none.json", "--timeout", "1s").Stderr, "shows no chat")
		if _, err := os.Stat(filepath.Join(r.Home, "none.json")); err == nil {
			t.Error("a recording that failed left a file")
		}
	})
}

func TestRecordingNeedsNoProfileThatFits(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	script(r, map[string]standin.Reply{siterecording.Prompt: {Text: codeAndTable}})
	r.Use(testkit.LightChromium(t, r.URL))
	r.Env["CBQ_SITE"] = r.WriteFile("unfit.toml", "extends = 'streamlit'\n"+quick+"ready = '5s'")
	awaitPage(r, "document.querySelector('#prompt-textarea')")
	recorder := r.Start("site", "record", "--out", "round.json")
	recorder.Await(recorder.Stderr, "Watching")
	teacher{composer: "#prompt-textarea"}.say(r, siterecording.Prompt)
	wantContains(t, recorder.Wait().Stdout, "Saved round.json")
	r.WantSends(siterecording.Prompt)

	// A profile that does fit can then be tried on it, by the page alone.
	again := rig.Bare(t)
	again.Profile(quick + "[stream]\ndecoder = ''\n[page.composers.classic]\ncss = 'form [contenteditable]'")
	job := replay.Run(again, filepath.Join(r.Home, "round.json"))
	wantEqual(t, "proof", job.Proof, tasks.ProofDOM)
	wantContains(t, job.Answer, "xxx x(x):\n    xxxxxx x < 0\n```")
}

func TestRecordingOfLlamaCppReplays(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	app := llama.Start(t, func(string) llama.Reply { return llama.Reply{Text: codeAndTable} })
	r, again := rig.Bare(t), rig.Bare(t)
	r.URL, r.Env["CHATBOT_WEB_URL"], r.Env["CBQ_SITE"], again.Env["CBQ_SITE"] = app.URL, app.URL, "llamacpp", "llamacpp"
	r.Use(testkit.LightChromium(t, app.URL))
	awaitPage(r, "document.querySelector('form textarea')")
	wantContains(t, recordedRound(r, siterecording.Prompt, "--out", "round.json").Stdout, "/v1/chat/completions")
	again.Renew()
	wantAnswer(t, replay.Run(again, filepath.Join(r.Home, "round.json")), maskedCodeAndTable)
}

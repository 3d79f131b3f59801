package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/llama"
	"cbq/internal/test/testkit/rig"
	"cbq/internal/test/testkit/scramble"
	"cbq/internal/test/testkit/streamlit"
	"cbq/tasks"
)

var standinTeacher = teacher{composer: "form [contenteditable]", send: "form button[type=submit]"}

func answerAsAModel(app *standin.App) {
	app.Script(func(send standin.Send) standin.Reply {
		return standin.Reply{Text: modelAnswer(send.Prompt), Delay: 30 * time.Millisecond}
	})
}

// lessonAtLength leaves a test out of a short run, in which other lessons stand for it.
func lessonAtLength(t *testing.T) {
	testkit.Long(t)
}

func TestLearnTheStandIn(t *testing.T) {
	lessonAtLength(t)
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		answerAsAModel(r.App)
		out := filepath.Join(r.Home, "learned.toml")
		profile := wantLearned(r, standinTeacher.teach(r, "--whole", "--out", out), out)
		wantContains(t, profile, "name = ", "decoder = 'chatgpt'", "record = ", "stop = ", "message_ids = ", "provisional = ")
		visit(r, r.URL)
		wantContains(t, standinTeacher.teach(r).Stdout, "nothing was written")

		// The least to go by: Enter, no stream to read, and answers that come at once and repeat the prompt.
		r.App.Configure(func(o *standin.Options) { o.OpaqueStream = true })
		r.App.Script(func(send standin.Send) standin.Reply {
			return standin.Reply{Text: strings.SplitN(send.Prompt, "\n", 2)[0] + "\n\n" + lastWords, AtOnce: true}
		})
		visit(r, r.URL)
		hasty := teacher{composer: standinTeacher.composer, busy: "[aria-label^=Stop]"}
		wantContains(t, wantLearned(r, hasty.teach(r, "--whole", "--out", out), out), "Not learned: stream", "whole = true")
		older, err := os.ReadFile(out + ".bak")
		r.Must(err)
		wantEqual(t, "the older profile", string(older), profile)
	})
}

func TestLearnMendsAScrambledStandIn(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	var seed atomic.Int64
	r.App = standin.New(standin.Options{})
	answerAsAModel(r.App)
	server := httptest.NewServer(scramble.Handler(r.App, func() int { return int(seed.Load()) }))
	t.Cleanup(server.Close)
	t.Cleanup(r.App.Close)
	r.Use(testkit.LightChromium(t, ""))
	for n := 1; n <= testkit.Size(20, 1); n++ {
		t.Run(fmt.Sprint("seed ", n), func(t *testing.T) {
			defer func(whole testing.TB) { r.T = whole }(r.T)
			r.T = t
			r.Renew()
			seed.Store(int64(n))
			r.App.Configure(func(o *standin.Options) { o.Layout = []standin.Layout{standin.September, standin.Classic}[n/2%2] })
			visit(r, server.URL)
			sent := len(r.App.Sends())
			broken := r.Exits(1, "site", "test", "--yes", "--site", r.WriteFile("old.toml", "[timing]\nload = '5s'\n"))
			wantContains(t, broken.Stdout, "page.composers", "page.controls.send")
			wantEqual(t, "prompts sent into a page that does not fit", len(r.App.Sends()), sent)

			visit(r, server.URL)
			out := filepath.Join(r.Home, fmt.Sprint(n, ".toml"))
			profile := wantLearned(r, standinTeacher.teach(r, "--out", out), out)
			wantContains(t, profile, "extends = 'chatgpt'", "stop = ")
			if strings.Contains(profile, "[routes]") || strings.Contains(profile, "[stream]") {
				t.Error("the profile has parts that did not change")
			}

			// Once a prompt can be sent, the thread's parts can be judged too.
			visit(r, server.URL)
			half := regexp.MustCompile(`(?m)^\[page\.thread\]\n(.+\n)+`).ReplaceAllString(profile, "")
			broken = r.Exits(1, "site", "test", "--yes", "--site", r.WriteFile("half.toml", half))
			wantContains(t, broken.Stdout, "page.thread.turn", "page.thread.user", "page.thread.assistant", "page.thread.answer")
		})
	}
}

func TestLearnLlamaCpp(t *testing.T) {
	lessonAtLength(t)
	t.Parallel()
	app := llama.Start(t, func(prompt string) llama.Reply {
		pause := make(chan struct{})
		time.AfterFunc(500*time.Millisecond, func() { close(pause) }) // a model's pace
		return llama.Reply{Text: modelAnswer(prompt), Pause: pause}
	})
	r := rig.Bare(t)
	r.URL = app.URL
	delete(r.Env, "CHATBOT_WEB_URL") // it takes the only tab
	r.Use(testkit.Chromium(t, app.URL))
	out := filepath.Join(r.Home, "learned.toml")
	person := teacher{composer: "form textarea", send: "form button[type=submit]:has(> svg.lucide-arrow-up)"}
	wantContains(t, wantLearned(r, person.teach(r, "--out", out), out), "name = ", "decoder = 'openai'", "stop = ", "code_block = ")
}

func TestLearnStreamlit(t *testing.T) {
	lessonAtLength(t)
	t.Parallel()
	app := streamlit.Start(t, nil)
	r := rig.Bare(t)
	r.URL, r.Env["CHATBOT_WEB_URL"] = app.URL, app.URL
	r.Use(testkit.LightChromium(t, app.URL))
	person := teacher{composer: "textarea", send: "[data-testid=stChatInputSubmitButton]", busy: "[data-test-script-state=running]"}
	awaitPage(r, "document.querySelector('textarea')")
	r.Renew()
	out := filepath.Join(r.Home, "learned.toml")
	lesson, prompts := beginLesson(r, "--out", out)
	app.Script(map[string]streamlit.Reply{prompts[0]: {Text: modelAnswer(prompts[0]), Pause: true}, prompts[1]: {Text: modelAnswer(prompts[1])}})
	person.say(r, prompts[0])
	awaitPage(r, "document.body.innerText.includes('Your prompt has')")
	app.Resume()
	awaitPage(r, fmt.Sprintf("document.body.innerText.includes(%q)", lastWords))
	person.say(r, prompts[1])
	result := lesson.Wait()
	r.Renew()
	wantContains(t, wantLearned(r, result, out), "name = ", "open = '/?c={id}'", "stop = ", "prompt_markdown = true")
}

func TestLearnOtherBuilds(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Use(testkit.LightChromium(t, ""))
	type build struct {
		name string
		teacher
		learns []string
	}
	for _, page := range testkit.Variants(t,
		build{"utility", teacher{composer: "textarea", send: `button:has([d^="M10 2"])`}, []string{"stop = ", "open = '/t/{id}'", "code_header = "}},
		build{"plain", teacher{composer: "textarea", send: "button:last-child"}, []string{"writing = ", "decoder = 'openai'"}},
		build{"modules", teacher{composer: "[contenteditable]", busy: "[class^=Dots]"}, []string{"writing = ", "presses Enter", `user = '[class*="Line_mine__"]'`}},
		build{"suggestions", teacher{composer: "textarea", send: "#send", busy: `[d^="M2 2"]`}, []string{"stop = ", "drop = 'details'"}},
	) {
		t.Run(page.name, func(t *testing.T) {
			defer func(whole testing.TB) { r.T = whole }(r.T)
			r.T = t
			r.Renew()
			chat := serveSmallChat(t, page.name)
			visit(r, chat.URL)
			out := filepath.Join(r.Home, page.name+".toml")
			wantContains(t, wantLearned(r, page.teach(r, "--out", out), out), page.learns...)

			const prompt = "Some code,\n\nplease."
			var job tasks.Job
			r.JSON(&job, "ask", "--site", filepath.Join(r.Home, "hasty.toml"), prompt)
			wantMarkdown(t, job, modelAnswer(prompt))
			wantEqual(t, "the last prompt's place", slices.Index(chat.received(), prompt), len(chat.received())-1)
		})
	}
}

func TestALearnedSiteTakesNoErrorForAnAnswer(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Use(testkit.LightChromium(t, ""))
	chat := serveSmallChat(t, "bubbles")
	visit(r, chat.URL)
	r.Env["CBQ_CONFIG"] = r.WriteFile("config.toml", "[lanes.mine]\n")
	lesson := teacher{composer: "textarea", send: "#go", busy: "#go:disabled"}.teach(r, "--lane", "mine", "--json")
	var report struct{ File string }
	r.Must(json.Unmarshal([]byte(lesson.Stdout), &report))
	wantEqual(t, "the profile's folder", filepath.Dir(report.File), filepath.Join(r.Env["CBQ_DATA_DIR"], "sites"))

	profile, err := os.ReadFile(report.File)
	r.Must(err)
	r.Worker("--site", r.WriteFile("hasty.toml", strings.Replace(string(profile), "warm_up = '1s'", "steady = '200ms'", 1)))

	const busy, failed, doubted = "The model is busy.", tasks.CodeAppError, tasks.CodeAnswerInterrupted
	type ending struct {
		prompt string
		code   tasks.Code // none for a true answer
		says   string
	}
	endings := []ending{
		{refusedPrompt, failed, "502"},
		{brokenPrompt, doubted, ""},
		{reportedPrompt, doubted, "Out of memory."},
		{brokenPrompt + " Use the socket.", doubted, "connection"},
		{`Draw instead: <div data-testid="chatErrorBox">` + busy + `</div>`, failed, busy},
		{`Draw within: <p>Error: ` + busy + `</p>`, doubted, busy},
		{`Draw within: <p>Error: is how an error begins.</p><h2 id="error">An error occurred.</h2><pre class="language-error"><span class="err">failed</span></pre>
			<p>It is <span style="color: red">red</span>, <span class="katex-error">or not</span>.</p><div class="markdown-alert-warning">Take care.</div>
			<p>It prints:</p><p>Error: none</p>`, "", ""},
		{`Draw briefly: <div class="toast">` + busy + `</div>`, doubted, busy},
	}
	if !testing.Short() {
		endings = append([]ending{
			{reportedPrompt + " Use the socket.", doubted, "Out of memory."},
			{"Use the socket.", "", ""},
			{`Draw instead: <div role="alert">` + busy + `</div>`, failed, busy},
			{`Draw within: <div class="p-1 text-red-600">` + busy + `</div>`, doubted, busy},
			{`Draw within: <div style="color: #d32f2f">` + busy + `</div>`, doubted, busy},
			{`Draw within: <svg class="fill-destructive" width="9" height="9"></svg>`, doubted, "fill-destructive"},
			{`Draw beside: <input aria-invalid="true">`, doubted, "aria-invalid"},
			{`Draw beside: <div role="status">&#84;he upstream call failed</div>`, doubted, "upstream"},
			{`Draw beside: <div class="sent snackbar is-danger">Sent</div>`, doubted, "is-danger"},
			{`Draw beside: <div role="alert" class="toast toast-success">Saved</div>`, "", ""},
			{`Draw beside: <div class="error" hidden>` + busy + `</div>`, "", ""},
		}, endings...)
	}
	var id string
	for _, end := range endings {
		r.Renew()
		if id != "" {
			r.Must(r.Client.Cancel(r.Ctx, id))
		}
		if id = r.Enqueue("--lane", "mine", end.prompt); end.code != "" {
			wantContains(t, r.Held(id, end.code).Message, end.says)
		} else {
			wantContains(t, r.Done(id).Answer, lastWords)
			id = ""
		}
	}

	// A person can overrule a doubt, and a notice that stays says nothing of the next answer.
	r.OK("resolve", id, "--sent")
	wantContains(t, r.Done(id).Answer, lastWords)
	r.Renew()
	r.Must(r.Browser.Eval(r.Tab(), `void document.body.insertAdjacentHTML('beforeend', '<div class="error">Your plan ends soon.</div>')`, nil))
	r.Done(r.Enqueue("--lane", "mine", "-c", r.Job(id).ConversationID, "And then?"))
	wantEqual(t, "the prompts sent", len(chat.received()), len(endings)+2) // with the lesson's two, and without the refused one
}

func TestLearnWritesNothingAfterBadInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	answerAsAModel(r.App)
	const kept = "# mine\n"
	out, home := r.WriteFile("mine.toml", kept), r.URL
	refused := func(result rig.Result, why string) {
		t.Helper()
		wantContains(t, result.Stderr, why, "No profile was written")
		profile, _ := os.ReadFile(out)
		left, _ := filepath.Glob(filepath.Join(r.Home, "*.toml*"))
		if result.Code == 0 || string(profile) != kept || len(left) != 1 {
			t.Fatalf("after %q: exit code %d, the profile %q and the files %q", why, result.Code, profile, left)
		}
		r.Renew()
	}

	refused(r.Run("site", "learn", "--out", filepath.Join(r.Home, "nowhere", "a.toml")), "cannot write")
	refused(r.Run("site", "learn", "--out", out, "--timeout", "300ms"), "prompt 1 did not show")
	r.WantSends()

	lesson, _ := beginLesson(r, "--out", out)
	standinTeacher.say(r, "Something else")
	refused(lesson.Wait(), "is not prompt 1")

	awaitPage(r, fmt.Sprintf("document.body.innerText.includes(%q)", lastWords))
	lesson, prompts := beginLesson(r, "--whole", "--out", out)
	for i, prompt := range prompts {
		standinTeacher.say(r, prompt)
		awaitPage(r, fmt.Sprintf("document.body.innerText.split(%q).length > %d", lastWords, i+2))
	}
	refused(lesson.Wait(), "earlier turns")

	for _, twice := range testkit.Variants(t, standin.ControlSend, standin.ControlComposer) {
		r.App.Configure(func(o *standin.Options) { o.Duplicate = []standin.Control{twice} })
		visit(r, home)
		refused(standinTeacher.teach(r, "--whole", "--out", out), "matches two ways")
	}

	r.App.Configure(func(o *standin.Options) { o.Duplicate, o.Remove = nil, []standin.Control{standin.ControlComposer} })
	visit(r, home)
	refused(r.Run("site", "learn", "--out", out), "has no chat")
	if testing.Short() {
		return
	}

	chat := serveSmallChat(t, "plain")
	for why, redesign := range map[string]string{
		"inside shadow roots":  `document.body.appendChild(document.createElement('div')).attachShadow({mode: 'open'}).append(log)`,
		"shows the chat twice": `const first = log, twin = document.body.appendChild(document.createElement('div')); setInterval(() => twin.innerHTML === first.innerHTML || (twin.innerHTML = first.innerHTML), 20)`,
		"no sign of whether":   `Object.defineProperty(document.querySelector('button:last-child'), 'disabled', {set(busy) { window.busy = busy }}); const post = fetch; window.fetch = (url, init) => post(url, {...init, body: init.body.replaceAll('"role"', '"part"')})`,
	} {
		visit(r, chat.URL)
		r.Must(r.Browser.Eval(r.Tab(), redesign, nil))
		lesson, prompts := beginLesson(r, "--out", out)
		for _, prompt := range prompts {
			teacher{composer: "textarea", send: "button:last-child"}.say(r, prompt)
			awaitPage(r, "!window.busy")
		}
		refused(lesson.Wait(), why)
	}
}

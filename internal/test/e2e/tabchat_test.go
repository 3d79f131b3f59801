package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/internal/test/testkit/streamlit"
	"cbq/tasks"
)

func startTemporary(r *rig.Rig, alias, prompt string) string {
	r.T.Helper()
	return put(r, enqueue.Request{Alias: alias, Prompt: prompt, Temporary: true})
}

// tabOf returns the id of the tab in which a job's conversation, which has no address, was started.
func tabOf(r *rig.Rig, job tasks.Job) string {
	r.T.Helper()
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	at := slices.IndexFunc(tabs, func(tab testkit.Tab) bool { return tasks.IsChatOfTab(job.ConversationID, tab.ID) })
	if at < 0 {
		r.T.Fatalf("no tab has conversation %q", job.ConversationID)
	}
	return tabs[at].ID
}

func countTabs(r *rig.Rig) int {
	r.T.Helper()
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	return len(tabs)
}

// threads gives the prompts of each conversation on the server, with a star after those that are temporary.
func threads(r *rig.Rig) string {
	var all []string
	for _, c := range r.App.Conversations() {
		var prompts []string
		for _, turn := range c.Turns {
			prompts = append(prompts, turn.Prompt)
		}
		all = append(all, strings.Join(prompts, "+")+map[bool]string{true: "*"}[c.Temporary]+map[bool]string{true: " (archived)"}[c.Archived])
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func TestTemporaryChatsKeepTheirTabs(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, TemporaryKeepsRoute: layout == standin.Classic})
		first := r.Enqueue("--temporary", "--alias", "a", "a1")
		ids := []string{first, start(r, "saved", "s1"), startTemporary(r, "", "x"), startTemporary(r, "", "x"), follow(r, "a", "a2"), follow(r, "saved", "s2")}
		r.Worker()
		for _, id := range ids {
			job := r.Done(id)
			wantAnswer(t, job, standin.DefaultAnswer(job.Prompt))
			wantEqual(t, "proof", job.Proof, tasks.ProofStream)
			wantEqual(t, "temporary", job.Temporary, job.Alias != "saved")
			r.Renew()
		}
		wantEqual(t, "the server's conversations", threads(r), "a1+a2*, s1+s2, x*, x*")
		wantEqual(t, "tabs", countTabs(r), 2)
		wantEqual(t, "page latest", strings.TrimSpace(r.OK("page", "latest", "-c", "a")), standin.DefaultAnswer("a2"))

		for refusal, args := range map[string][]string{
			"is not a temporary chat": {"--temporary", "-c", "saved"},
			"nothing to archive":      {"--archive", "-c", "a"},
			"research cannot be used": {"--tool", "research", "-c", "a"},
			"never listed":            {"--temporary", "--archive"},
			"cannot be in a project":  {"--temporary", "--project", r.URL + "/g/g-p-abc/project"},
		} {
			wantContains(t, r.Exits(2, append([]string{"enqueue", "refused"}, args...)...).Stderr, refusal)
		}

		// Another chat in the same document, at the same kind of address, is not the conversation.
		tab := tabOf(r, r.Job(first))
		r.Must(r.Browser.Eval(tab, `history.pushState(null, '', '/?temporary-chat=true'), dispatchEvent(new Event('popstate')), 0`, new(int)))
		testkit.Eventually(t, "the chat to go", func() (gone bool) {
			return r.Browser.Eval(tab, `!document.querySelector('main').innerText.includes('a2')`, &gone) == nil && gone
		})
		lost := follow(r, "a", "a3")
		wantContains(t, r.Held(lost, tasks.CodeConversationLost).Message, "Nothing was sent")
		r.OK("skip", lost)

		r.App.Configure(func(o *standin.Options) { o.NoTemporary = true })
		r.Must(r.Browser.CloseTab(tab))
		r.Held(startTemporary(r, "", "private"), tasks.CodeOptionUnavailable)
		r.WantSends("a1", "s1", "x", "x", "a2", "s2")
	})
}

func TestLostTemporaryChatIsHeldAndNeverSentAgain(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, TemporaryRecord: true})
		r.Profile(quick + "limit_backoff = '300ms'")
		const text = "Ten bytes, and then the rest of it."
		add := script(r, nil)
		worker := r.Worker()
		halfway := func(prompt string) (tasks.Job, *standin.Gate) {
			reply, gate := halted(text)
			add(prompt, reply)
			job := r.Accepted(startTemporary(r, "", prompt))
			r.Reach(gate)
			r.Renew()
			return job, gate
		}

		job, gate := halfway("reloaded")
		r.Must(r.Browser.Eval(tabOf(r, job), `location.reload(), 0`, new(int)))
		wantContains(t, r.Held(job.ID, tasks.CodeConversationLost).Message, "The prompt was sent")
		gate.Open()
		r.WantSends("reloaded")
		r.OK("retry", job.ID)
		wantAnswer(t, r.Done(job.ID), text)

		job, gate = halfway("outlives")
		worker.Kill()
		r.ExpireLeases()
		worker = r.Worker()
		r.OK("recover", "queue") // the worker is at the tab now
		gate.Open()
		job = r.Done(job.ID)
		wantAnswer(t, job, text)
		wantEqual(t, "proof", job.Proof, tasks.ProofRecord)

		// With neither stream nor record, and no reload to be had, a stump would look the same.
		job, gate = halfway("unproved")
		worker.Kill()
		r.ExpireLeases()
		r.App.Configure(func(o *standin.Options) { o.TemporaryRecord = false })
		r.Worker()
		gate.Open()
		r.Held(job.ID, tasks.CodeAnswerInterrupted)
		r.OK("resolve", job.ID, "--sent")
		wantAnswer(t, r.Done(job.ID), text)

		add("limited", standin.Reply{Refuse: "You've hit your limit."})
		id := startTemporary(r, "", "limited")
		r.Until(id, "limited", func(job tasks.Job) bool { return job.Code == tasks.CodeUsageLimit || len(job.Rounds) > 1 })
		add("limited", standin.Reply{Text: text})
		wantAnswer(t, r.Done(id), text)

		job, _ = halfway("closed")
		_, err := r.Browser.NewTab("about:blank")
		r.Must(err)
		r.Must(r.Browser.CloseTab(tabOf(r, job)))
		r.Held(job.ID, tasks.CodeConversationLost)
		r.OK("skip", job.ID)
		r.Done(start(r, "", "next"))
		wantEqual(t, "the server's conversations", threads(r), "closed*, limited*, next, outlives*, reloaded*, reloaded*, unproved*")
	})
}

func TestTemporaryChatGoesOnAfterALimit(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(quick + "limit_backoff = '300ms'")
		var refused atomic.Bool
		r.App.Script(func(send standin.Send) standin.Reply {
			if send.Prompt == "refused" && !refused.Swap(true) {
				return standin.Reply{Refuse: "You've hit your limit."}
			}
			return standin.DefaultReply(send)
		})
		r.Worker()
		r.Done(startTemporary(r, "a", "first"))
		r.Done(follow(r, "a", "refused"))

		r.Renew()
		r.App.Allow(standin.ToolImage, 0, time.Now().Add(3*time.Second))
		r.Done(use(r, tasks.ToolImage, "a", "draw"))

		// While a fresh page has the banner too, the limit stands.
		r.Renew()
		r.App.ShowDialog(standin.DialogModelLimit)
		awaitPage(r, `document.querySelector('aside.notice')`)
		r.Must(r.Browser.Eval(r.Tab(), `document.querySelector('aside.notice').innerText = "You've hit your limit."`, nil))
		r.Until(follow(r, "a", "barred"), "told the fresh page's reset", func(job tasks.Job) bool { return strings.Contains(job.Message, "6:41 PM") })
		chats := r.App.Conversations()
		wantEqual(t, "the server's conversations, and turns", fmt.Sprint(len(chats), len(chats[0].Turns)), "1 3")
	})
}

func TestBatchRunAgainAsTemporaryChangesItsUnsentRows(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	file := r.WriteFile("rows.csv", "prompt,alias,conversation\none,a,\ntwo,,a\n")
	r.OK("enqueue", "--file", file)
	r.OK("enqueue", "--file", file, "--temporary")
	r.OK("worker", "--drain")
	wantEqual(t, "the server's conversations", threads(r), "one+two*")
}

func TestPersonsTemporaryChatIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.Serve(standin.Options{})
	r.Use(testkit.LightChromium(t, r.URL+"/?temporary-chat=true"))
	theirs := r.Tab()
	awaitPage(r, `document.querySelector('#modal-temporary-chat-onboarding button')?.click() ?? document.querySelector('#prompt-textarea')`)
	r.Must(r.App.Person("").Send(r.Ctx, "mine"))
	awaitPage(r, `location.pathname.startsWith('/c/')`)
	r.OK("ask", "cbq's")
	wantEqual(t, "the server's conversations", threads(r), "cbq's, mine*")
	var shown string
	r.Must(r.Browser.Eval(theirs, `document.querySelector('main').innerText`, &shown))
	wantContains(t, shown, "mine")
}

func TestIdleTemporaryChatsHaveALimitedNumberOfTabs(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Worker()
	for n := range 10 {
		r.Done(startTemporary(r, fmt.Sprint("chat", n), "first"))
		r.Renew()
	}
	wantEqual(t, "tabs", countTabs(r), 8)
	r.Done(follow(r, "chat2", "second"))
	r.Held(follow(r, "chat1", "second"), tasks.CodeConversationLost)
}

func TestStreamlitWithoutAddresses(t *testing.T) {
	t.Parallel()
	app := streamlit.StartPlain(t, map[string]streamlit.Reply{
		"hello": {Text: "Hello, **you**."}, "more": {Text: "More."}, "stop": {Text: "Stopped in the middle.", Pause: true},
	})
	r := rig.Bare(t)
	r.URL, r.Env["CHATBOT_WEB_URL"] = app.URL, app.URL
	r.Profile("extends = 'streamlit'\n" + quick + "idle = '1s'")
	r.Use(testkit.LightChromium(t, app.URL))
	r.Worker()
	done := func(id, answer string) tasks.Job {
		t.Helper()
		defer r.Renew()
		job := r.Done(id)
		wantMarkdown(t, job, answer)
		return job
	}

	first := done(start(r, "a", "hello"), "Hello, **you**.")
	twin := done(start(r, "", "hello"), "Hello, **you**.")
	wantEqual(t, "the older conversation", done(follow(r, "a", "more"), "More.").ConversationID, first.ConversationID)
	done(follow(r, twin.ConversationID, "more"), "More.")

	// A stopped answer says nothing of the next chat with that prompt.
	id, tab := start(r, "", "stop"), tabOf(r, twin)
	testkit.Eventually(t, "half an answer to stop", func() (stopped bool) {
		const press = `document.body.innerText.includes('Stopped in') && !document.querySelector('[data-testid=stChatInputStopButton]').click()`
		return r.Browser.Eval(tab, press, &stopped) == nil && stopped
	})
	r.Held(id, tasks.CodeAnswerInterrupted)
	app.Resume()
	r.Renew()
	r.OK("retry", id)
	done(id, "Stopped in the middle.")

	r.Must(r.Browser.CloseTab(tabOf(r, first)))
	id = follow(r, "a", "more")
	r.Held(id, tasks.CodeConversationLost)
	r.OK("skip", id)
	r.Held(startTemporary(r, "", "hello"), tasks.CodeOptionUnavailable)

	var got, chats []string
	for _, send := range app.Sends() {
		if !slices.Contains(chats, send.Conversation) {
			chats = append(chats, send.Conversation)
		}
		got = append(got, fmt.Sprint(slices.Index(chats, send.Conversation), ":", send.Prompt))
	}
	wantEqual(t, "what the app received", strings.Join(got, " "), "0:hello 1:hello 0:more 1:more 2:stop 3:stop")

	if !testing.Short() {
		r.OK("skip-failed")
		r.Renew()
		wantContains(t, r.OK("site", "test", "--yes"), "A second prompt went to the same chat")
	}
}

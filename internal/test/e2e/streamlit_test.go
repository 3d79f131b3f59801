package e2e

import (
	"fmt"
	"reflect"
	"testing"

	"cbq/enqueue"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/internal/test/testkit/streamlit"
	"cbq/tasks"
)

// Streamlit's markup and transport were written by others, and it has no stream or record that cbq can read.
func TestStreamlit(t *testing.T) {
	t.Parallel()
	const (
		rich  = "## Result\n\nHere, in **bold**:\n\n```go\nif a < b {\n\n\treturn\n}\n```\n\n| a | b |\n|---|---|\n| 1 | `2` |\n\n- one\n- two"
		drawn = "# Task\n\n1. *First* -> [a link](http://127.0.0.1/x)\n2. $x^2$ :smile:\n\n- snake_case\n\n> quoted\n\n```py\nprint(1)\n```"
	)
	app := streamlit.Start(t, map[string]streamlit.Reply{
		"hello": {Text: rich}, drawn: {Text: "Drawn."}, "other": {Text: "Another chat."}, "read this": {Text: "Read."},
		"fail": {Text: "Half of this is said.", Failure: "the model broke"}, "after": {Text: "Well again."},
		"stop": {Text: "Stopped in the middle.", Pause: true}, "reload": {Text: "Reloaded in the middle.", Pause: true},
		"outlive": {Text: "It outlives the worker.", Pause: true},
	})
	r := rig.Bare(t)
	r.URL, r.Env["CHATBOT_WEB_URL"] = app.URL, app.URL
	r.Profile("extends = 'streamlit'\n" + quick + "idle = '1s'")
	r.Use(testkit.LightChromium(t, app.URL))
	worker := r.Worker()
	var want []streamlit.Send
	sent := func(job tasks.Job, files map[string]string) {
		want = append(want, streamlit.Send{Conversation: job.ConversationID, Prompt: job.Prompt, Files: files})
		r.Renew()
	}
	done := func(id, answer string) tasks.Job {
		t.Helper()
		job := r.Done(id)
		wantEqual(t, "proof", job.Proof, tasks.ProofDOM)
		wantMarkdown(t, job, answer)
		sent(job, nil)
		return job
	}
	held := func(id string, codes ...tasks.Code) tasks.Job {
		t.Helper()
		job := r.Until(id, "held", func(job tasks.Job) bool {
			return job.Status == tasks.StatusFailed || job.Status == tasks.StatusNeedsRecovery
		})
		wantContains(t, fmt.Sprint(codes), string(job.Code))
		r.OK("skip", id)
		sent(job, nil)
		return job
	}
	halfway := func(chat, prompt, shown string) string {
		t.Helper()
		id := follow(r, chat, prompt)
		r.Accepted(id)
		awaitPage(r, fmt.Sprintf("document.body.innerText.includes(%q)", shown))
		return id
	}

	first := done(start(r, "a", "hello"), rich)
	done(follow(r, "a", drawn), "Drawn.")
	done(start(r, "b", "other"), "Another chat.")
	back := done(put(r, enqueue.Request{Conversation: "a", Prompt: "read this", Attachments: []string{r.WriteFile("a rather long name for a note, really.txt", "hi")}}), "Read.")
	want[3].Files = map[string]string{"a rather long name for a note, really.txt": "hi"}
	wantEqual(t, "the older conversation", back.ConversationID, first.ConversationID)

	wantContains(t, held(follow(r, "a", "fail"), tasks.CodeAppError).Message, "the model broke")
	done(follow(r, "a", "after"), "Well again.")

	id := halfway("a", "stop", "Stopped in")
	r.Must(r.Browser.Eval(r.Tab(), `document.querySelector('[data-testid=stChatInputStopButton]').click(), 0`, new(int)))
	wantEqual(t, "text so far", held(id, tasks.CodeAnswerInterrupted).PartialAnswer, "Stopped in")

	id = halfway("b", "reload", "Reloaded in")
	r.Must(r.Browser.Eval(r.Tab(), `location.reload(), 0`, new(int)))
	held(id, tasks.CodeAnswerInterrupted, tasks.CodeAnswerMissing)

	id = halfway("a", "outlive", "It outlives")
	worker.Kill()
	r.ExpireLeases()
	app.Resume()
	awaitPage(r, `document.querySelector('[data-test-script-state=notRunning]')`)
	r.Worker()
	r.Held(id, tasks.CodeAnswerInterrupted) // no worker saw it end
	r.OK("resolve", id, "--sent")
	done(id, "It outlives the worker.")

	if got := app.Sends(); !reflect.DeepEqual(got, want) {
		t.Fatalf("the app received %q, want %q", got, want)
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// awkward has what editors are apt to drop, fold or escape.
const awkward = "  # Lead\r\n\r\n\r\n\tif a < b && *c* {  \n1. `d_e` [f](g) \\ 👩‍👩‍👧 é\u00a0語  \n"

// longPrompt has about this many bytes, in lines that differ.
func longPrompt(bytes int) string {
	var long strings.Builder
	for i := 0; long.Len() < bytes; i++ {
		fmt.Fprintf(&long, "\tLine %d of the prompt,  with *marks* 😀😀 and %s\n\n", i, strings.Repeat("words ", 20))
	}
	return long.String()
}

// wantSentExactly runs a job, and checks what the server received for it.
func wantSentExactly(r *rig.Rig, request enqueue.Request) tasks.Job {
	r.T.Helper()
	r.Renew()
	before := len(r.App.Sends())
	job := r.Done(put(r, request))
	sends := r.App.Sends()[before:]
	if want := strings.ReplaceAll(request.Prompt, "\r\n", "\n"); len(sends) != 1 || sends[0].Prompt != want || len(sends[0].Attachments) != len(request.Attachments) {
		r.T.Fatalf("the server received %.300v, want %.300q", sends, want)
	}
	return job
}

func TestTypingSurvivesAChangeOfEditor(t *testing.T) {
	t.Parallel()
	modules := testkit.NodeModules(t)
	r := rig.New(t, standin.Options{})
	r.Profile("[page.composers.classic]\ncss = '#prompt-textarea'")
	worker := r.Worker("CBQ_TRACE_POINTS=1")
	typings := func() int { return strings.Count(worker.Stderr.String(), "after:page-type") }
	for _, editor := range []standin.Editor{"", standin.EditorQuill, standin.EditorLexical, standin.EditorBare, standin.EditorTextarea} {
		t.Logf("the editor %q", editor)
		r.App.Configure(func(o *standin.Options) { o.NodeModules, o.Editor, o.PasteChipAt = modules, editor, 5000 })
		chat := r.App.Seed("t", standin.Turn{Prompt: "p", Answer: "a"})
		wantEqual(t, "rounds", len(wantSentExactly(r, enqueue.Request{Conversation: chat, Prompt: awkward}).Rounds), 1)

		r.Must(r.App.Person(chat).Type(r.Ctx, "A person's\ndraft"))
		before := typings()
		wantSentExactly(r, enqueue.Request{Conversation: chat, Prompt: "Again:" + awkward})
		wantEqual(t, "ways tried once one has worked", typings()-before, 1)
		wantSentExactly(r, enqueue.Request{Conversation: chat, Prompt: longPrompt(6000)})
	}
}

func TestC45EditorWithoutTheLiteralMark(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.September, NodeModules: testkit.NodeModules(t), NoLiteralMark: true})
	worker := r.Worker("--verbose")
	wantSentExactly(r, enqueue.Request{Alias: "a", Prompt: "hello world"})
	wantSentExactly(r, enqueue.Request{Conversation: "a", Prompt: "Two lines, 2 + 2 - 1.\n\nIs that all (é, 語, 😀)?"})

	id := follow(r, "a", "Secret words\n😀 snake_case")
	job := r.Held(id, tasks.CodeDraftMismatch)
	wantContains(t, job.Message, "line 2, column 8", "escape")
	wantEqual(t, "sends", len(r.App.Sends()), 2)
	journal, err := r.Client.JobJournal(r.Ctx, id)
	r.Must(err)
	wantEqual(t, "the prompt is quoted", strings.Contains(fmt.Sprint(job.Message, journal, worker.Stderr.String()), "Secret"), false)
}

func TestC12LongPromptIsSentAsText(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, NodeModules: testkit.NodeModules(t), PasteChipAt: 5000})
		r.Worker()
		wantSentExactly(r, enqueue.Request{Alias: "a", Prompt: longPrompt(20_000)})
		wantSentExactly(r, enqueue.Request{Conversation: "a", Prompt: longPrompt(70_000)})
		wantSentExactly(r, enqueue.Request{Conversation: "a", Prompt: strings.Repeat(`{"a_b": [1]} `, 5500)})
		wantEqual(t, "uploads", len(r.App.Uploads()), 0)

		// The app makes attachments of shorter pastes than the profile knows.
		r.App.ConfigureLive(func(o *standin.Options) { o.PasteChipAt = 1000 })
		wantSentExactly(r, enqueue.Request{Conversation: "a", Prompt: longPrompt(20_000), Attachments: []string{r.WriteFile("a.txt", "a")}})
		wantEqual(t, "files", attached(lastSend(r)), "a.txt "+sha256Hex("a"))
	})
}

func TestPromptThatThePageAltersIsHeld(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{AlterPrompt: true})
	r.Worker()
	r.Done(start(r, "a", "nothing to alter"))
	job := r.Held(follow(r, "a", `Secret: print("x")`), tasks.CodePromptAltered)
	wantEqual(t, "the prompt is quoted", strings.Contains(job.Message, "Secret"), false)
	r.WantSends("nothing to alter", "Secret: print(“x“)")
}

// The stream is unreadable here, so the page's controls alone say that an answer goes on, was stopped or was cut.
func TestLabelsInAnUnknownLanguage(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick)
	r.Worker()
	for _, layout := range []standin.Layout{standin.Classic, standin.September} {
		r.App.Configure(func(o *standin.Options) { o.Layout, o.Cyrillic, o.OpaqueStream = layout, true, true })
		slow, gate := halted("An answer that takes its time.")
		endless, _ := halted("An answer that is stopped.")
		script(r, map[string]standin.Reply{"slow": slow, "endless": endless, "cut": {Text: "Ran out of room", CutOff: true}})
		var status struct {
			Phase string
			Voice []string `json:"voice_controls"`
		}
		chat := r.App.Seed("t", standin.Turn{Prompt: "p", Answer: "a"})
		id := follow(r, chat, "slow")
		r.Accepted(id)
		r.JSON(&status, "page", "status")
		wantEqual(t, "phase", status.Phase, "generating")
		gate.Open()
		wantAnswer(t, r.Done(id), slow.Text)
		r.JSON(&status, "page", "status")
		wantEqual(t, "voice controls", len(status.Voice), map[standin.Layout]int{standin.Classic: 1, standin.September: 2}[layout])

		id = follow(r, chat, "endless")
		r.Accepted(id)
		r.Must(r.Client.Cancel(r.Ctx, id))
		testkit.Eventually(t, "Stop to be pressed", func() bool { return lastSend(r).Ending == standin.Stopped })
		r.Must(r.Client.Skip(r.Ctx, r.Held(follow(r, chat, "cut"), tasks.CodeAnswerInterrupted).ID))
	}
	r.WantSends("slow", "endless", "cut", "slow", "endless", "cut")
}

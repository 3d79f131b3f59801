package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
)

func TestCommandLinesOfTheOriginalSendAndRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Picker: standin.PickerMenu})
	cdp := r.Browser.Endpoint
	script(r, map[string]standin.Reply{
		"Give me a small JS example": {Text: "```js\nlet x\n```"},
		"Generate a square image":    {Images: []standin.File{{Name: "a.png", Data: standin.SampleImage(2)}}},
	})
	wantContains(t, r.OK(), "Send prompts:")
	wantEqual(t, "the old flags in the help", strings.Contains(r.OK("--help"), "--message"), false)

	wantEqual(t, "answer", r.OK("--message", "hello"), standin.DefaultAnswer("hello")+"\n")
	first := lastSend(r).ConversationID
	wantEqual(t, "a prompt like a flag", r.OK("--message", "--status", "--no-stream", "--timeout", "120000"), standin.DefaultAnswer("--status")+"\n")
	wantEqual(t, "the open thread", lastSend(r).ConversationID, first)
	wantContains(t, r.OK("--message", "status", "--state-jsonl"), `"phase":"ready","ready":true`, `"conversationId":"`+first)

	wantContains(t, r.OK("--cdp", cdp, "--status"), first)
	wantContains(t, r.OK("--status", "--state-jsonl"), `"modelSelection":`)
	wantContains(t, r.OK("--status", "--deep-status", "--state-jsonl"), `"modelConfig":`)
	wantContains(t, r.OK("--models"), "GPT-5.5")
	wantContains(t, r.OK("--stop"), "No answer")
	wantEqual(t, "latest", r.OK("--latest-assistant"), standin.DefaultAnswer("status")+"\n")
	wantContains(t, r.OK("--sync-transcript"), first)
	wantContains(t, r.OK("--dismiss-blocker"), "Nothing blocks")
	wantContains(t, r.OK("--export-context-summary"), "hello")
	wantContains(t, r.OK("--compact-conversation", "--conversation", first), "hello")
	r.OK("--recover-interrupted")

	r.Renew()
	r.OK("--model", "5.5 Pro Extended", "--message", "pro")
	wantEqual(t, "effort", lastSend(r).Effort, "Pro Extended")
	r.OK("--model", "Thinking Heavy", "--message", "heavy")
	wantEqual(t, "effort", lastSend(r).Effort, "Extra High")
	wantContains(t, r.RunWith("/model 5.5 Pro Extended\n/status\n/exit\n").Stdout, "Pro Extended", first)
	for _, name := range []string{"notes.txt", "clip.mp3", "clip.mp4"} {
		r.WriteFile(name, "content of "+name)
		r.OK("--attach", "./"+name, "--message", "Describe it")
		wantEqual(t, "attachment", lastSend(r).Attachments[0].Name, name)
	}
	wantContains(t, r.OK("--message", "Give me a small JS example", "--download-artifacts", "--show-artifacts"), "<==\nlet x")
	wantContains(t, r.OK("--download-artifacts"), "manifest.json")
	wantContains(t, r.Exits(0, "--message", "Generate a square image", "--download-artifacts").Stderr, "Artifacts (1)")

	r.Renew()
	r.OK("--new-conversation", "--alias", "scratch-a", "--message", "fresh")
	wantEqual(t, "new", lastSend(r).New, true)
	r.OK("--conversation", first, "--message", "back")
	wantEqual(t, "conversation", lastSend(r).ConversationID, first)
	r.OK("--cdp", cdp, "--new-tab", "--new-conversation", "--message", "tab")
	wantEqual(t, "sends", len(r.App.Sends()), 13)

	wantContains(t, r.Exits(2, "--compact-handoff").Stderr, "LEGACY_COMPACTION_HANDOFF_DISABLED")
	wantContains(t, r.Exits(0, "CHATBOT_PLAYWRIGHT_PACKAGE=x", "--queue-status").Stderr, "CHATBOT_PLAYWRIGHT_PACKAGE is unused")
	for _, bad := range [][]string{
		{"--recovery-resend", "--new-conversation", "--message", "x"}, {"--recovery-resend", "--schedule", "--message", "x"},
		{"--message", "two", "words"}, {"--message", "x", "--timeout", "5s"}, {"--status", "--models"}, {"--schedule"}, {"--message", "x", "--mood", "y"},
	} {
		r.Exits(2, bad...)
	}
	wantEqual(t, "sends after bad lines", len(r.App.Sends()), 13)
}

func TestCommandLinesOfTheOriginalQueueSearchAndRecover(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.Classic})
	cdp := r.Browser.Endpoint
	add := script(r, nil)
	r.OK("--schedule", "--new-conversation", "--alias", "research-a", "--message", "Start")
	r.OK("--schedule", "--conversation", "research-a", "--message", "Follow up")
	wantContains(t, r.OK("--queue-status"), "pending")
	r.OK("--recover-queue", "--cdp", cdp)
	r.WantSends()
	r.OK("--run-queue", "--skip-failed", "--cdp", cdp)
	r.WantSends("Start", "Follow up")
	id := lastSend(r).ConversationID
	r.App.Append(id, standin.Turn{Prompt: "from a phone", Answer: "Seen."})
	wantContains(t, r.OK("--recover-queue", "--conversation", "research-a"), "3 turns, 1 added", "no job waiting")

	for _, flags := range [][]string{nil, {"--wait-ready", "--timeout", "120000"}} {
		watch := r.Start(append([]string{"--watch-state", "--state-jsonl"}, flags...)...)
		watch.Await(watch.Stdout, `"conversationId":"`+id)
		r.Must(r.App.Person("").Send(r.Ctx, fmt.Sprint("by hand ", len(flags))))
		watch.Await(watch.Stdout, `"ready":true`)
		if flags == nil {
			watch.Signal(sigint)
		} else {
			wantEqual(t, "the watch's exit", watch.Wait().Code, 0)
		}
	}

	r.Renew()
	project := r.App.Seed("project name", standin.Turn{Prompt: "p", Answer: "a"})
	wantContains(t, r.OK("--search", "project name"), project)
	wantContains(t, r.OK("--search", "project name", "--search-scrolls", "3", "--state-jsonl"), "search_opening", `"resultCount":1`, `"hasMore":false`, `"bottomConfirmations"`)
	wantContains(t, r.OK("--search", "project name", "--search-all"), project)
	r.OK("--search", "project name", "--search-open", "1")
	wantEqual(t, "the open conversation", pageStatus(r).ConversationID, project)

	r.Renew()
	r.OK("--retry-edit", "latest", "--recovery-incident", "i1", "--conversation", id)
	wantEqual(t, "the edit", lastSend(r).Prompt, "by hand 3.")
	r.OK("--retry-edit", "latest", "--recovery-incident", "i2", "--edit-suffix", "!", "--conversation", id)
	wantEqual(t, "the second edit", lastSend(r).Prompt, "by hand 3.!")
	add("[Recovery Stage 2: i3] once more", standin.Reply{Error: "Something went wrong."})
	r.Exits(3, "--recovery-resend", "--recovery-incident", "i3", "--conversation", id, "--message", "once more")
	r.OK("--auto-recover", "--recovery-incident", "i4", "--conversation", id)
	wantEqual(t, "the ladder's edit", lastSend(r).Prompt, "[Recovery Stage 2: i3] once more.")
	r.OK("--branch-turn", "latest", "--recovery-incident", "i5", "--conversation", id)
	wantEqual(t, "branches", len(r.App.Branches()), 1)
	wantContains(t, r.Exits(2, "--recover-branch", "unknown").Stderr, "unknown")
}

package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

func TestChatWithPipedInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	open := r.App.Seed("Open", standin.Turn{Prompt: "p", Answer: "a"})
	other := r.App.Seed("Tides", standin.Turn{Prompt: "p", Answer: "a"})
	r.Must(r.App.Person("").Open(r.Ctx, open))
	script(r, map[string]standin.Reply{"code": {Text: "```js\nlet x\n```"}, "bad": {Error: "Something went wrong."}})
	r.WriteFile("my notes.txt", "notes")

	result := r.RunWith(strings.Join([]string{
		"one", "", "/status", "/status deep", "/models", "/reasoning", "/model 5.5", "/reasoning High", "/attach my notes.txt", "/stream on",
		"code", "/artifacts", "/download", "/stop", "/dismiss-blocker", "/search tides", "/search-all tides", "/search-open tides | 1",
		"//status", "/new", "/stream off", "/etc/hosts is what?", "again", "/help", "/exit", "never",
	}, "\r\n"), "chat")
	wantEqual(t, "exit, with "+result.Stderr, result.Code, 0)
	wantContains(t, result.Stdout, standin.DefaultAnswer("one"), "GPT-5.6 Sol", "GPT-5.5 High", "let x", "No answer is being", "Nothing blocks", "/search-open TEXT")
	r.WantSends("one", "code", "/status", "/etc/hosts is what?", "again")
	s := r.App.Sends()
	wantEqual(t, "conversations", fmt.Sprint(s[0].ConversationID == open, s[1].ConversationID == open, s[2].ConversationID == other, s[3].New, s[4].ConversationID == s[3].ConversationID), "true true true true true")
	wantEqual(t, "model and files", fmt.Sprint(s[1].ModelLabel, s[1].Effort, len(s[1].Attachments), len(s[2].Attachments)), "GPT-5.5High1 0")

	wantEqual(t, "exit at an unknown command", r.RunWith("/mood 5\nnever\n", "chat").Code, 2)
	wantEqual(t, "exit at a failure", r.RunWith("bad\nnever\n", "chat").Code, 3)
	wantEqual(t, "the last prompt", lastSend(r).Prompt, "bad")
}

func TestChatOnATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	reply, gate := halted("Beginning, and an end that never comes")
	script(r, map[string]standin.Reply{"slow": reply, "last": {Text: "Red\x1b]0;title\a text"}, "bad": {Error: "Something went wrong."}})
	cmd, screen := r.Command("chat"), rig.NewOutput()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	r.Must(err)
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), terminal.Close() })
	go func() { _, _ = io.Copy(screen, terminal) }() // until the terminal closes

	const reading = "\x1b[?2004h" // written each time that chat starts to read a line
	seen := 0
	await := func(text string) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprintf("%q on the screen", text), func() bool {
			at := strings.Index(screen.String()[seen:], text)
			if at >= 0 {
				seen += at + len(text)
			}
			return at >= 0
		})
	}
	press := func(keys string) {
		t.Helper()
		_, err := terminal.WriteString(keys)
		r.Must(err)
	}
	enter := func(keys string) {
		t.Helper()
		await(reading)
		press(keys + "\r")
	}
	enter("dropped\x03first")
	enter("\x1b[A") // up
	enter("read: \x1b[200~a\r\tb\r/exit\x1b[201~ ok?")
	enter("/dis\t")
	await("Nothing blocks")
	enter("slow")
	r.Reach(gate)
	await("Beginning")
	press("\x03")
	r.Must(r.App.WaitClick(r.Ctx, standin.ClickStop))
	await("Stopped.")
	enter("bad")
	enter("held back")
	await("not sent")
	enter("/skip")
	enter("last")
	await("Red\ufffd]0;title")
	await(reading)
	press("\x04")
	r.Must(cmd.Wait())
	r.WantSends("first", "first", "read: a\n\tb\n/exit ok?", "slow", "bad", "last")
	wantEqual(t, "conversations", len(r.App.Conversations()), 1)
}

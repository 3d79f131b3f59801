package e2e

import (
	"bytes"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cbq/browser"
	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func pageStatus(r *rig.Rig, args ...string) (status browser.Status) {
	r.T.Helper()
	r.JSON(&status, append([]string{"page", "status"}, args...)...)
	return status
}

func TestPageIsReadWithoutBeingTouched(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		reply, gate := halted("A long answer with [a link](https://example.org/a).\n\n```go\nx := 1\n```")
		script(r, map[string]standin.Reply{"slow": reply})
		r.Worker()
		first := r.Done(start(r, "a", "first"))
		wantEqual(t, "latest", r.OK("page", "latest"), first.Answer+"\n")

		watch, journal := r.Start("page", "watch", "--wait-ready"), r.Start("journal", "--follow")
		watch.Await(watch.Stdout, `"ready":false`)
		slow := follow(r, "a", "slow")
		r.Reach(gate)
		watch.Await(watch.Stdout, `"generating":true`)
		status := pageStatus(r)
		wantEqual(t, "status", fmt.Sprint(status.Generating, status.Turns, status.ConversationID == first.ConversationID, status.ModelSelection != ""), "true 2 true true")
		wantEqual(t, "stdout of an unfinished latest", r.Exits(5, "page", "latest").Stdout, "")
		awaitPage(r, `document.body.innerText.includes('A long')`)
		wantContains(t, r.Exits(5, "page", "latest", "--partial", "--tab", r.Tab()[:8]).Stdout, "A long")
		wantContains(t, r.Run("page", "status", "--tab", "none").Stderr, "TAB_NOT_FOUND")
		wantEqual(t, "ready early", strings.Contains(watch.Stdout.String(), `"ready":true`), false)

		gate.Open()
		r.Done(slow)
		journal.Await(journal.Stdout, slow)
		watched := watch.Wait()
		lines := strings.Split(strings.TrimSpace(watched.Stdout), "\n")
		wantEqual(t, "the watch's exit", watched.Code, 0)
		wantContains(t, lines[len(lines)-1], `"phase":"ready"`, `"ready":true`)
		r.Exits(5, "page", "watch", "--wait-ready", "--timeout", "300ms")

		status = pageStatus(r)
		wantEqual(t, "artifacts", status.Artifacts, tasks.ArtifactCounts{CodeBlocks: 1, Links: 1})
		wantEqual(t, "voice controls were seen", len(status.VoiceControls) > 0, true)
		r.Must(r.App.Person("").Type(r.Ctx, "my draft"))
		wantContains(t, r.OK("page", "status"), "my draft", first.ConversationID)
		wantContains(t, r.OK("page", "tabs"), first.ConversationID)

		shot := filepath.Join(r.Home, "shot.png")
		r.OK("page", "screenshot", "-o", shot)
		content, err := os.ReadFile(shot)
		r.Must(err)
		_, err = png.Decode(bytes.NewReader(content))
		r.Must(err)
		wantEqual(t, "clicks and pickers", fmt.Sprint(r.App.Clicks(), r.App.PickerOpens()), "[] 0")

		wantEqual(t, "models in a deep status", len(pageStatus(r, "--deep").ModelConfig.Models), 3)
		r.WantSends("first", "slow")
	})
}

func TestPageStopAndDismiss(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		reply, gate := halted("An answer that will be stopped")
		script(r, map[string]standin.Reply{"slow": reply})
		wantContains(t, r.OK("page", "stop"), "No answer")
		wantContains(t, r.OK("page", "dismiss-blocker"), "Nothing blocks")
		r.App.ShowDialog(standin.DialogLightbox)
		awaitPage(r, `document.querySelector('[role=dialog]')`)
		wantEqual(t, "a blocker is reported", pageStatus(r).Blocker != nil, true)
		wantContains(t, r.OK("page", "dismiss-blocker"), "Closed")

		r.App.ShowDialog(standin.DialogUpgrade)
		awaitPage(r, `document.querySelector('[role=dialog]')`)
		wantContains(t, r.Exits(4, "page", "dismiss-blocker").Stderr, "not safe")
		wantEqual(t, "clicks", fmt.Sprint(r.App.Clicks()), "[close]")
		r.App.ClearDialog()

		r.Worker()
		id := start(r, "a", "slow")
		r.Reach(gate)
		r.Accepted(id)
		wantContains(t, r.OK("page", "stop"), id)
		wantEqual(t, "the answer of a stopped job", r.Held(id, tasks.CodeAnswerInterrupted).Answer, "")
		r.WantSends("slow")
	})
}

func TestNewTabLeavesThePersonsTabAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	mine, tab := r.App.Seed("Mine", standin.Turn{Prompt: "p", Answer: "a"}), r.Tab()
	r.Must(r.App.Person("").Open(r.Ctx, mine))
	r.Worker()
	r.Done(put(r, enqueue.Request{Prompt: "one", NewTab: true}))
	r.Done(put(r, enqueue.Request{Prompt: "two", NewTab: true}))
	var path string
	r.Must(r.Browser.Eval(tab, `location.pathname`, &path))
	wantEqual(t, "the person's tab", path, "/c/"+mine)
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	wantEqual(t, "tabs", len(tabs), 2)
	r.WantSends("one", "two")
}

func TestSearch(t *testing.T) {
	t.Parallel()
	dialogs := map[string]standin.Options{
		"september": {Layout: standin.September}, "classic": {Layout: standin.Classic}, "older": {Layout: standin.Classic, OlderSearch: true},
	}
	for _, name := range testkit.Variants(t, "september", "classic", "older") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, dialogs[name])
			var ids []string
			for i := range 25 {
				ids = append(ids, r.App.Seed(fmt.Sprintf(`Tide "table" <%02d>`, i), standin.Turn{Prompt: "p", Answer: "a"}))
			}
			type hit struct {
				Title string
				ID    string `json:"conversation_id"`
			}
			type report struct {
				Phase               string
				Count               int `json:"result_count"`
				Complete, Truncated bool
				Results             []hit
				Opened              *hit
			}
			search := func(args ...string) (found report) {
				t.Helper()
				r.JSON(&found, append([]string{"page", "search"}, args...)...)
				return found
			}
			r.Worker()
			none, some, all := search("zebra"), search(`tide "table"`), search("tide", "--all")
			wantEqual(t, "no results", fmt.Sprint(none.Phase, none.Count), "no_results0")
			// The page loads a second ten by itself if the first do not fill the dialog.
			wantEqual(t, "without a scroll", (some.Count == 10 || some.Count == 20) && !some.Complete, true)
			wantEqual(t, "one scroll", search("tide", "--scrolls", "1").Count >= 20, true)
			wantEqual(t, "all", fmt.Sprint(all.Count, all.Complete, all.Truncated), "25 true false")
			for _, found := range all.Results {
				wantEqual(t, "title", found.Title, fmt.Sprintf(`Tide "table" <%02d>`, slices.Index(ids, found.ID)))
			}

			wantContains(t, r.Exits(3, "page", "search", "tide", "--open", "zebra").Stderr, "SEARCH_NO_MATCH")
			wantContains(t, r.Exits(3, "page", "search", "tide", "--open", "table").Stderr, "SEARCH_AMBIGUOUS")
			wantEqual(t, "opened", search("tide", "--all", "--open", "<03>").Opened.ID, ids[3])
			r.OK("ask", "-c", "current", "go on")
			wantEqual(t, "the follow-up's conversation", lastSend(r).ConversationID, ids[3])
			second := search("tide", "--open", "2").Results[1].ID
			wantEqual(t, "the open conversation", pageStatus(r).ConversationID, second)
			r.WantSends("go on")
		})
	}
}

func TestJapanesePageGivesTheExactEffortOrNothing(t *testing.T) { // C19
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, Japanese: true})
		r.Worker()
		wantAnswer(t, r.Done(start(r, "a", "こんにちは")), standin.DefaultAnswer("こんにちは"))
		for label, effort := range map[string]string{"高い": "High", "非常に高い": "Extra High"} {
			r.Done(put(r, enqueue.Request{Conversation: "a", Model: label, Prompt: label}))
			wantEqual(t, "the effort for "+label, lastSend(r).Effort, effort)
		}
		wantFailure(r, tasks.CodeModelUnavailable, put(r, enqueue.Request{Conversation: "a", Model: "高", Prompt: "part of two labels"}))
	})
}

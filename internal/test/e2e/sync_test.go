package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/internal/transcript"
	"cbq/tasks"
)

// numberedTurns are of uneven height, and every seventh prompt is long.
func numberedTurns(from, count int) []standin.Turn {
	turns := make([]standin.Turn, count)
	for i := range turns {
		n := from + i
		turns[i] = standin.Turn{Prompt: fmt.Sprint("Question ", n), Answer: fmt.Sprintf("Answer **%d**", n)}
		if n%7 == 0 {
			turns[i].Prompt += strings.Repeat(" with words enough to fold", 8)
		}
		if n%25 == 3 {
			turns[i].Answer += strings.Repeat("\n\nAnother paragraph.", 60)
		}
	}
	return turns
}

func syncNow(r *rig.Rig, args ...string) (report tasks.SyncReport) {
	r.T.Helper()
	r.JSON(&report, append([]string{"sync"}, args...)...)
	return report
}

func exported(r *rig.Rig, conversation string) (document transcript.Document) {
	r.T.Helper()
	r.JSON(&document, "export", conversation)
	return document
}

// wantTranscript compares a transcript with the conversation as the app's server has it.
func wantTranscript(t *testing.T, r *rig.Rig, id string) transcript.Document {
	t.Helper()
	document := exported(r, id)
	for _, c := range r.App.Conversations() {
		if c.ID != id {
			continue
		}
		wantEqual(t, "turns", len(document.Turns), len(c.Turns))
		for i, turn := range c.Turns {
			wantEqual(t, "prompt", document.Turns[i].Prompt, turn.Prompt)
			wantEqual(t, "answer", document.Turns[i].Answer, turn.Answer)
		}
	}
	wantEqual(t, "whole", document.Whole, true)
	return document
}

func transcriptFile(r *rig.Rig, id string) string {
	return filepath.Join(r.Env["CBQ_DATA_DIR"], "outputs", id+".md")
}

// awaitTranscriptFile waits until a conversation's file holds a text.
func awaitTranscriptFile(r *rig.Rig, id, text string) (content string) {
	r.T.Helper()
	testkit.Eventually(r.T, "the transcript file has "+text, func() bool {
		data, _ := os.ReadFile(transcriptFile(r, id)) // it may not be there yet
		content = string(data)
		return strings.Contains(content, text)
	})
	return content
}

func TestC09SyncReadsAWholeThreadOnce(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, Mounted: 6, FoldAt: 80, PageSize: 30})
		r.Profile(quick)
		const exact = "A list:\n\n* with a star\n* and __underscores__"
		script(r, map[string]standin.Reply{"Mine": {Text: exact}})
		id := r.App.Seed("Long thread", numberedTurns(1, 100)...)
		worker := r.Worker()

		r.Done(follow(r, id, "Mine"))
		wantContains(t, awaitTranscriptFile(r, id, exact), "**Incomplete:** turns may be missing")
		wantEqual(t, "whole before a sync", exported(r, id).Whole, false)

		report := syncNow(r)
		wantEqual(t, "report", fmt.Sprint(report.Turns, report.Replaced, report.Whole, report.Stale), fmt.Sprint(101, 0, true, ""))
		wantTranscript(t, r, id)
		if file := awaitTranscriptFile(r, id, "## Prompt 101\n\nMine"); strings.Contains(file, "Show more") || strings.Contains(file, "Incomplete") {
			t.Fatalf("the file is not the thread:\n%s", file)
		}
		for path, want := range map[string]os.FileMode{report.File: 0o600, filepath.Dir(report.File): 0o700} {
			info, err := os.Stat(path)
			r.Must(err)
			wantEqual(t, path, info.Mode().Perm(), want)
		}

		// In queue order, for a conversation that has no id yet.
		worker.Kill()
		r.ExpireLeases()
		first := start(r, "short", "Mine")
		queued := r.Enqueue("--kind", "sync", "--conversation", "short", "--key", "once")
		wantEqual(t, "the key's job", r.Enqueue("--kind", "sync", "--conversation", "short", "--key", "once"), queued)
		r.Worker()
		wantContains(t, string(r.Done(queued).Result), `"turns":1,"added":0,"replaced":0,"whole":true`)

		id = r.Job(first).ConversationID
		r.App.Append(id, numberedTurns(1, 8)...)
		wantContains(t, r.OK("sync", "-c", "short"), "9 turns, 8 added, 0 replaced", transcriptFile(r, id))
		wantContains(t, r.OK("sync", "-c", "short"), "9 turns, 0 added, 0 replaced")
		r.Done(follow(r, "short", "Last"))
		wantEqual(t, "job", wantTranscript(t, r, id).Turns[0].JobID, first)
		r.WantSends("Mine", "Mine", "Last")
	})
}

func TestSyncSettlesAndFollowsEdits(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, Mounted: 6})
		r.Profile(quick)
		reply, gate := halted("An answer that takes its time")
		script(r, map[string]standin.Reply{"Slow": reply})
		other := r.App.Seed("Other", numberedTurns(50, 1)...)
		id := r.App.Seed("Notes", numberedTurns(1, 2)...)

		// The worker dies mid-answer, and later turns push the job's out of the page.
		worker := r.Worker()
		slow := follow(r, id, "Slow")
		r.Accepted(slow)
		r.Reach(gate)
		wantContains(t, r.Exits(1, "sync").Stderr, "BROWSER_LANE_BUSY")
		worker.Kill()
		r.ExpireLeases()
		report := syncNow(r, "-c", id)
		wantEqual(t, "while it is written", fmt.Sprint(report.Turns, report.Generating, report.Whole), "2 true false")
		gate.Open()
		awaitPage(r, "document.body.innerText.includes('takes its time')")
		r.App.Append(id, numberedTurns(4, 7)...)
		r.Must(r.App.Person("").Open(r.Ctx, other))
		awaitPage(r, "document.body.innerText.includes('Question 50')")
		report = syncNow(r, "-c", id)
		wantEqual(t, "settled", fmt.Sprint(report.Settled, report.Turns), fmt.Sprint([]string{slow}, 10))
		wantAnswer(t, r.Job(slow), reply.Text)
		wantTranscript(t, r, id)
		r.WantSends("Slow")

		// A person edits the last prompt.
		r.Must(r.Browser.Eval(r.Tab(), `[...document.querySelectorAll('[aria-label="Edit message"]')].at(-1).click()`, nil))
		awaitPage(r, "document.querySelector('.editing')")
		r.Must(r.Browser.Eval(r.Tab(), `[...document.querySelectorAll('.editing button')].at(-1).click()`, nil))
		testkit.Eventually(t, "the edit is answered", func() bool {
			last := r.App.Conversations()[0].Turns[9]
			return last.Versions == 2 && last.Ending == standin.Finished
		})
		report = syncNow(r)
		wantEqual(t, "after the edit", fmt.Sprint(report.Turns, report.Added, report.Replaced), "10 1 1")
		wantEqual(t, "what was replaced", exported(r, id).Replaced[0].Answer, "Answer **10**")
		stale, err := os.ReadFile(report.Stale)
		r.Must(err)
		wantContains(t, string(stale), "Answer **10**")
		wantContains(t, report.Stale, id+".md.stale-")
	})
}

func TestSyncSaysWhatItCouldNotRead(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	older := standin.NewGate()
	r := rig.New(t, standin.Options{PageSize: 4, OlderGate: older, NoMessageIDs: true})
	r.Profile(quick + "load = '2s'\n")
	turns := numberedTurns(1, 10)
	turns[1].Prompt, turns[4].Prompt, turns[8].Prompt = "Go on", "Go on", "Go on"
	id := r.App.Seed("Paged", turns...)
	wantContains(t, r.OK("sync", "-c", id), "4 turns", "incomplete")
	wantContains(t, r.OK("export", id), "# Paged", "**Incomplete**")
	older.Open()
	wantContains(t, r.OK("sync", "-c", id), "10 turns, 6 added, 0 replaced")
	wantTranscript(t, r, id)

	// A stopped answer looks finished in a fresh page.
	reply, gate := halted("An answer that is stopped")
	script(r, map[string]standin.Reply{"Stopped": reply})
	r.App.Configure(func(o *standin.Options) { o.NoMessageIDs, o.PageSize = false, 0 })
	worker := r.Worker()
	id = r.Done(start(r, "held", "First")).ConversationID
	held := follow(r, id, "Stopped")
	r.Reach(gate)
	r.Must(r.App.Person("").Stop(r.Ctx))
	r.Held(held, tasks.CodeAnswerInterrupted)
	report := syncNow(r, "-c", id)
	wantEqual(t, "with a stopped answer", fmt.Sprint(report.Turns, report.Whole), "2 false")
	r.OK("cancel", held)

	// A file that was changed is moved aside, and a folder that cannot be written holds nothing up.
	r.Must(os.WriteFile(transcriptFile(r, id), []byte("My own notes\n"), 0o600))
	r.Done(follow(r, id, "Third"))
	awaitTranscriptFile(r, id, "## Prompt 3\n\nThird")
	worker.Await(worker.Stderr, ".md.stale-")
	folder := filepath.Dir(transcriptFile(r, id))
	r.Must(os.RemoveAll(folder))
	r.Must(os.WriteFile(folder, nil, 0o600))
	r.Done(follow(r, id, "Fourth"))
	worker.Await(worker.Stderr, "could not write a transcript")
	r.Done(follow(r, id, "Fifth"))
	wantContains(t, r.Exits(1, "sync").Stderr, "could not be written")
	r.Must(os.Remove(folder))
	wantEqual(t, "rebuilt files", strings.Count(r.OK("export", "--rebuild"), ".md\n"), 2)
	awaitTranscriptFile(r, id, "## Prompt 5\n\nFifth")

	var summary struct {
		Mission      string `json:"mission"`
		MarkdownFile string `json:"markdown_file"`
	}
	r.JSON(&summary, "export", "--summary")
	wantEqual(t, "mission", summary.Mission, "First")
	saved, err := os.ReadFile(summary.MarkdownFile)
	r.Must(err)
	wantEqual(t, "the summary's folder", filepath.Dir(summary.MarkdownFile), filepath.Join(folder, "compactions"))
	wantEqual(t, "the summary", r.OK("export", "held", "--summary"), string(saved))

	for _, bad := range []string{
		"sync -c unknown", "sync --conversation=", "export unknown", "export held --format pdf", "export held -c held", "export --summary --rebuild",
		"enqueue --kind sync", "enqueue --kind sync -c held text", "enqueue --kind sync -c held --alias x", "enqueue --kind other text",
	} {
		r.Exits(2, strings.Fields(bad)...)
	}
}

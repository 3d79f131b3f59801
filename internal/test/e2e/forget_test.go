package e2e

import (
	"bytes"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/privateredis"
	"cbq/internal/redisconn"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// vault is a rig's private Redis and data directory, set up so that a search can see all that they hold.
type vault struct {
	*rig.Rig
	dataDir string
	do      func(args ...any) any
}

func openVault(r *rig.Rig) vault {
	r.UsePrivateRedis()
	dataDir := r.Env["CBQ_DATA_DIR"]
	url, err := privateredis.Start(r.Ctx, dataDir)
	r.Must(err)
	rdb, err := redisconn.Open(url)
	r.Must(err)
	r.T.Cleanup(func() { _ = rdb.Close() })
	r.Client, err = enqueue.New(r.Ctx, rdb)
	r.Must(err)
	v := vault{r, dataDir, func(args ...any) any {
		reply, err := rdb.Do(r.Ctx, args...).Result()
		r.Must(err)
		return reply
	}}
	v.do("CONFIG", "SET", "rdbcompression", "no", "slowlog-log-slower-than", "0")
	return v
}

// traces names the files that hold a text, in their name or content: first as they stand, and then with a
// dump of all that Redis has in memory.
func (v vault) traces(text string) (found []string) {
	search := func() {
		v.Must(filepath.WalkDir(v.dataDir, func(path string, file fs.DirEntry, err error) error {
			var content []byte
			if err == nil && file.Type().IsRegular() {
				content, _ = os.ReadFile(path) // a worker may have just replaced it
			}
			if name, _ := filepath.Rel(v.dataDir, path); bytes.Contains(bytes.ToLower(append(content, name...)), []byte(text)) {
				found = append(found, name)
			}
			return err
		}))
	}
	search()
	v.do("SAVE")
	search()
	if strings.Contains(fmt.Sprint(v.do("SLOWLOG", "GET", "-1")), text) {
		found = append(found, "slowlog")
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func (v vault) wantTraces(text string, places ...string) {
	v.T.Helper()
	found := strings.Join(v.traces(text), "\n")
	for _, place := range places {
		if !strings.Contains(found, place) {
			v.T.Fatalf("%q is not in %s, only in:\n%s", text, place, found)
		}
	}
	if len(places) == 0 && found != "" {
		v.T.Fatalf("%q is still in:\n%s", text, found)
	}
}

func TestForgetLeavesNoTraceAndNothingIsSentAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	v := openVault(r)
	slow, gate := halted("yak so far, and the rest")
	script(r, map[string]standin.Reply{
		"zebra first":  {Text: "Root cause: zebra\n\n```txt\nzebra code\n```"},
		"zebra fails":  {Error: "Something went wrong with the zebra."},
		"okapi middle": {Text: "```txt\nokapi code\n```"},
		"yak slow":     slow,
	})
	r.WriteFile("zebra.txt", "zebra file")
	r.WriteFile("shared.txt", "a shared file")

	// A whole conversation, with every kind of copy.
	keyed := []string{"enqueue", "--key", "zebra-key", "--alias", "zebra-alias", "--attach", "zebra.txt", "--attach", "shared.txt", "--download-artifacts"}
	first := r.Enqueue(append(keyed[1:], "zebra draft")...)
	r.OK("amend", first, "zebra first")
	sharer := r.Enqueue("--needs-approval", "--attach", "shared.txt", "--alias", "kept", "kept first")
	r.Worker()
	r.OK("wait", "--download-artifacts", first)
	r.OK("sync", "-c", "zebra-alias")
	r.OK("export", "zebra-alias", "--summary")
	r.OK("page", "latest")
	failed := r.Held(follow(r, "zebra-alias", "zebra fails"), tasks.CodeAppError).ID
	r.OK("job", failed)
	follow(r, "zebra-alias", "zebra unsent")
	id := r.Job(first).ConversationID
	v.wantTraces("zebra", "appendonlydir", "dump.rdb", "slowlog", id+".md", "compactions", "artifacts", "evidence")

	wantContains(t, r.OK("forget", "zebra-alias"), "Jobs forgotten: 3", "Conversations forgotten: 1")
	v.wantTraces("zebra")
	wantContains(t, r.OK("sync", "-c", id), "2 turns")
	v.wantTraces("zebra")
	wantContains(t, r.Exits(6, append(keyed, "--wait", "zebra draft")...).Stderr, "forgotten")
	wantContains(t, r.Exits(2, append(keyed, "another prompt")...).Stderr, "different prompt")

	// One turn of a conversation that goes on.
	r.Renew()
	r.OK("approve", sharer)
	middle := r.Enqueue("-c", "kept", "--download-artifacts", "okapi middle")
	r.OK("wait", "--download-artifacts", middle)
	wantEqual(t, "the shared file", r.App.Sends()[2].Attachments[0].Size, int64(len("a shared file")))
	v.wantTraces("okapi", "artifacts", "appendonlydir")
	wantContains(t, r.OK("forget", middle), "Jobs forgotten: 1", "Conversations forgotten: 0")
	v.wantTraces("okapi")
	r.Done(follow(r, "kept", "kept last"))
	wantContains(t, r.OK("sync", "-c", "kept"), "3 turns, 0 added, 0 replaced")
	v.wantTraces("okapi")
	file, err := os.ReadFile(filepath.Join(v.dataDir, "outputs", r.Job(sharer).ConversationID+".md"))
	r.Must(err)
	wantContains(t, string(file), "kept first", "**Forgotten:**", "kept last")

	// A batch, while one of its answers is being written.
	r.Renew()
	rows := r.WriteFile("rows.csv", "id,prompt,note\nyak-1,yak quick,yak data\nyak-2,yak slow,yak data\nyak-3,yak unsent,yak data\n")
	r.OK("enqueue", "--file", rows)
	r.Reach(gate)
	r.Accepted(strings.Split(column(r, "rows", "job_id"), "|")[1])
	wantContains(t, r.OK("forget", "--batch", "rows"), "Jobs forgotten: 3", "Conversations forgotten: 3")
	r.Done(follow(r, "kept", "the lane goes on"))
	v.wantTraces("yak")
	v.do("CONFIG", "SET", "slowlog-log-slower-than", "-1") // it would quote the keys that the next run looks up
	wantEqual(t, "pruned rows", strings.Count(r.Exits(6, "enqueue", "--file", rows, "--wait").Stdout, `"status":"pruned"`), 3)
	v.wantTraces("yak")
	r.WantSends("zebra first", "zebra fails", "kept first", "okapi middle", "kept last", "yak quick", "yak slow", "the lane goes on")

	wantContains(t, r.OK("prune", "--older-than", "0s"), "Conversations pruned: 2")
	v.wantTraces("kept ")
}

// C51
func TestACancelledAndPrunedBatchIsNoSuccess(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	rows := r.WriteFile("rows.csv", "prompt,alias,conversation\none,a,\ntwo,,a\nthree,,\n")
	r.OK("enqueue", "--file", rows)
	r.OK("cancel", "--batch", "rows")
	live := r.Enqueue("--alias", "live", "unfinished")
	wantContains(t, r.OK("prune", "--older-than", "0s", "--dry-run"), "Jobs that would be pruned: 3", "Conversations that would be pruned: 2")
	r.OK("prune", "--older-than", "0s")

	wantContains(t, r.Exits(6, "enqueue", "--file", rows, "--wait").Stderr, "0 queued", "3 pruned")
	wantEqual(t, "rows", len(jsonLines(r, r.Exits(6, "results", "--batch", "rows").Stdout)), 3)
	export := r.WriteFile("export.csv", "the only answers")
	wantContains(t, r.Exits(2, "enqueue", "--file", rows, "--output", export).Stderr, "is not written over")
	kept, err := os.ReadFile(export)
	r.Must(err)
	wantEqual(t, "the export", string(kept), "the only answers")
	wantEqual(t, "conversations", len(jsonLines(r, r.OK("conversations", "--json"))), 1)
	wantEqual(t, "jobs", countJobs(r), 1)

	for _, bad := range [][]string{{}, {""}, {"nobody"}, {"--batch", "none"}, {"--batch", ""}, {live, "--batch", "rows"}} {
		r.Exits(2, append([]string{"forget"}, bad...)...)
	}
	wantEqual(t, "the live job", r.Job(live).Status, tasks.StatusPending)
}

// The list of chats quotes prompts, and so would bring a forgotten one back.
func TestEvidenceShowsNoOtherConversation(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	add("cut", standin.Reply{Text: "Half of", CutOff: true})
	other := r.App.Seed("A private title", standin.Turn{Prompt: "p", Answer: "a"})
	r.Worker()
	id := r.Held(follow(r, seedOne(r), "cut"), tasks.CodeAnswerInterrupted).ID
	awaitPage(r, `document.body.innerText.includes('A private title')`)
	markup := evidence(r, id, "page.html.txt")
	wantContains(t, markup, "Half of", other)
	wantEqual(t, "the other chat's title", strings.Contains(markup, "private"), false)

	shot, err := png.DecodeConfig(strings.NewReader(evidence(r, id, "screenshot.png")))
	r.Must(err)
	var beside float64
	r.Must(r.Browser.Eval(r.Tab(), `innerWidth - document.querySelector('#history a').getBoundingClientRect().right`, &beside))
	wantEqual(t, "the screenshot's width", shot.Width, int(beside))
}

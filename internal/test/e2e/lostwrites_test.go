package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestC50BatchThatRedisHasLostIsCollectedAndNotSentAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick)
	file := r.WriteFile("rows.jsonl", `{"prompt": "same"}
{"prompt": "same"}
{"prompt": "first", "alias": "chain"}
{"prompt": "continue", "conversation": "chain"}
`)
	run := func() (answers string) {
		r.OK("enqueue", "--file", file)
		r.OK("worker", "--drain")
		for job, err := range r.Client.Jobs(r.Ctx, enqueue.Filter{}) {
			r.Must(err)
			answers += fmt.Sprintln(job.Status, job.ConversationID, job.Answer)
		}
		return answers
	}
	r.OK("worker", "--drain")
	backup := r.Redis.Backup()

	// The batch's notes straddle two of the browser's pages of notes.
	ledgerID := r.Redis.Client().HGet(r.Ctx, "{cbq}:meta", "id").Val()
	awaitPage(r, "document.body.innerText")
	r.Must(r.Browser.Eval(r.Tab(), `localStorage.setItem('cbq.commits.`+ledgerID+`.default', JSON.stringify(Array(198).fill({count: 0})))`, nil))
	want := run()
	r.WantSends("same", "same", "first", "continue")

	r.Renew()
	r.Redis.Restore(backup)
	wantEqual(t, "after a restore", run(), want)
	r.OK("recover", "queue", "--catch-up")

	r.Renew()
	r.Must(r.Redis.Client().FlushAll(r.Ctx).Err())
	wantEqual(t, "after Redis has lost everything", run(), want)
	r.WantSends("same", "same", "first", "continue")
}

func TestPoolResendsNothingAfterARestore(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick)
	second := testkit.LightChromium(t, r.URL)
	a, b := []string{"--pool", "p", "--lane", "a=" + r.Browser.Endpoint}, []string{"--pool", "p", "--lane", "b=" + second.Endpoint}
	drain := func(lane []string) { r.OK(append([]string{"worker", "--drain"}, lane...)...) }
	pooled := func(prompt string) string { return put(r, enqueue.Request{Pool: "p", Key: prompt, Prompt: prompt}) }
	drain(a)
	drain(b)
	byB := pooled("by b")
	backup := r.Redis.Backup()
	drain(b)
	pooled("by a")
	drain(a)

	r.Renew()
	r.Redis.Restore(backup)
	byA, fresh := pooled("by a"), pooled("new")
	first := r.Worker(a...)
	first.Await(first.Stderr, "the pool waits")
	wantContains(t, r.Run("status").Stdout, "Redis has lost writes", "lane b")
	r.Worker(b...)
	wantEqual(t, "lanes", r.Done(byB).Lane+r.Done(byA).Lane, "ba")
	r.Done(fresh)
	r.WantSends("by b", "by a", "new")
}

func TestC52AnswerIsStoredOnceAFullRedisHasRoom(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	reply, gate := halted("Finished while Redis was full.")
	script(r, map[string]standin.Reply{"full": reply})
	blocked := r.WriteFile("transcripts", "a file where the folder should be")
	worker := r.Worker("--transcript-dir", blocked)
	id := start(r, "a", "full")
	r.Accepted(id)
	const fence = `localStorage.getItem('cbq.fence')`
	var before, after string
	r.Must(r.Browser.Eval(r.Tab(), fence, &before))

	rdb := r.Redis.Client()
	r.Must(rdb.ConfigSet(r.Ctx, "maxmemory", "1").Err())
	gate.Open()
	worker.Await(worker.Stderr, "Redis is full")
	wantContains(t, r.Run("status").Stdout, "Redis is full", "Raise maxmemory", "1 running")
	wantFindings(r, 1, nil, "fail redis writes")
	wantContains(t, r.Exits(1, "enqueue", "more").Stderr, "Redis is full")
	wantContains(t, r.Exits(1, "enqueue", "--attach", blocked, "more").Stderr, "Redis is full")
	wantContains(t, r.Run("export", "a").Stderr, "no transcript yet")
	r.Must(rdb.ConfigSet(r.Ctx, "maxmemory", "0").Err())
	job := r.Done(id)
	wantAnswer(t, job, reply.Text)
	wantEqual(t, "proof", job.Proof, tasks.ProofStream)
	wantEqual(t, "warnings", fmt.Sprint(strings.Count(worker.Stderr.String(), "Redis is full"), strings.Count(worker.Stderr.String(), "looking again")), "1 0")

	testkit.Eventually(t, "status to name the folder", func() bool { return strings.Contains(r.Run("status").Stdout, "transcript folder of lane default") })
	wantFindings(r, 0, nil, "warn transcripts")
	wantContains(t, r.Exits(0, "recover", "queue", "-c", "a").Stderr, "its file could not be written")
	r.Must(os.Remove(blocked))
	r.Done(start(r, "b", "next"))
	testkit.Eventually(t, "status to find nothing wrong", func() bool { return !strings.Contains(r.Run("status").Stdout, "Problem") })
	_, err := os.Stat(blocked + "/" + job.ConversationID + ".md")
	r.Must(err)
	r.WantSends("full", "next")

	r.Must(r.Browser.Eval(r.Tab(), fence, &after))
	wantEqual(t, "the stored fence, each write of which Chrome counts", after, before)
}

func TestDoctorAndStatusNameWhatRedisRefuses(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	rdb := r.Redis.Client()
	r.Enqueue("waiting")
	wantFindings(r, 1, nil, "ok redis settings", "ok redis writes", "ok redis WAIT", "ok redis MEMORY USAGE", "ok transcripts")
	attachReplica(r)
	r.Must(rdb.Do(r.Ctx, "ACL", "SETUSER", "default", "-config", "-wait", "-memory").Err())
	wantFindings(r, 1, []string{"--transcript-dir", r.WriteFile("file", "")}, "unseen redis settings", "fail redis WAIT", "warn redis MEMORY USAGE", "warn transcripts")
	wantContains(t, r.Run("status").Stdout, "refuses WAIT", "refuses MEMORY USAGE", "1 pending")
	r.Must(rdb.Do(r.Ctx, "ACL", "SETUSER", "default", "-info").Err())
	wantFindings(r, 1, nil, "unseen redis")
}

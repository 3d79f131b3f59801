package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestHundredJobsOverTenConversations(t *testing.T) {
	count := testkit.Size(100, 25)
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile("[timing]\nsteady = '100ms'")
		r.App.Script(func(send standin.Send) standin.Reply {
			if send.Index == count-11 { // the last ten are proved by the page alone
				r.App.Configure(func(o *standin.Options) { o.OpaqueStream = true })
			}
			return standin.Reply{Text: fmt.Sprintf("# Answer to %s\n\n%s", send.Prompt, richAnswer), ChunkSize: 200}
		})
		var ids, prompts []string
		for i := range count {
			alias, prompt := fmt.Sprint("c", i%10), fmt.Sprint("prompt ", i)
			if prompts = append(prompts, prompt); i < 10 {
				ids = append(ids, start(r, alias, prompt))
			} else {
				ids = append(ids, follow(r, alias, prompt))
			}
		}
		worker := r.Worker("--drain")
		for _, id := range ids {
			r.Renew()
			r.Done(id)
		}
		wantEqual(t, "exit code", worker.Wait().Code, 0)

		r.WantSends(prompts...)
		sends, proofs := r.App.Sends(), map[tasks.Proof]int{}
		for i, id := range ids {
			job := r.Job(id)
			wantEqual(t, "starts a conversation", sends[i].New, i < 10)
			wantEqual(t, "conversation at the server", sends[i].ConversationID, sends[i%10].ConversationID)
			wantEqual(t, "stored conversation", job.ConversationID, sends[i].ConversationID)
			if i >= 10 {
				wantEqual(t, "parent", sends[i].ParentID, sends[i-10].AnswerID)
			}
			wantMarkdown(t, job, sends[i].Answer)
			proofs[job.Proof]++
		}
		if proofs[tasks.ProofStream] == 0 || proofs[tasks.ProofDOM] < 10 {
			t.Fatalf("proofs: %v", proofs)
		}
	})
}

func TestC31KeyReturnsTheFirstJob(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	command := []string{"--key", "k", "--alias", "a", "once"}
	id := r.Enqueue(command...)
	wantEqual(t, "while pending", r.Enqueue(command...), id)
	r.OK("worker", "--drain")
	wantEqual(t, "when done", r.Enqueue(command...), id)
	wantEqual(t, "its answer", r.OK(append([]string{"enqueue", "--wait"}, command...)...), standin.DefaultAnswer("once")+"\n")

	wantContains(t, r.Exits(2, "enqueue", "--key", "k", "--alias", "a", "other").Stderr, id, "different prompt")
	wantContains(t, r.Exits(2, "enqueue", "--key", "k", "--conversation", "a", "once").Stderr, id, "different conversation")
	second := r.Enqueue("--key", "f", "--conversation", "a", "follow")
	wantEqual(t, "by id in place of the alias", r.Enqueue("--key", "f", "--conversation", r.Job(id).ConversationID, "follow"), second)
	r.OK("worker", "--drain")
	r.WantSends("once", "follow")

	var fields map[string]any
	r.JSON(&fields, "result", id)
	for _, name := range strings.Fields("id key lane kind status code message conversation_id alias prompt_sha256 answer proof model_requested model_observed rounds") {
		if _, ok := fields[name]; !ok {
			t.Errorf("a job's JSON lacks %s", name)
		}
	}
	for _, name := range []string{"created_at", "updated_at", "started_at", "finished_at"} {
		_, err := time.Parse(time.RFC3339, fmt.Sprint(fields[name]))
		r.Must(err)
	}
	wantEqual(t, "prompt_sha256", fields["prompt_sha256"], any(sha256Hex("once")))
}

func TestFailedJobHoldsTheLaneUntilRetriedOrSkipped(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{OpaqueStream: true})
	r.Profile(quick)
	add := script(r, map[string]standin.Reply{"bad": {Error: "Something went wrong"}, "worse": {Error: "Something went wrong"}})
	r.Worker()
	ids := []string{start(r, "a", "good"), follow(r, "a", "bad"), follow(r, "a", "worse"), follow(r, "a", "last")}
	wantContains(t, r.Exits(4, append([]string{"wait"}, ids...)...).Stderr, "stuck behind job "+ids[1])
	r.WantSends("good", "bad")
	wantContains(t, r.OK("jobs", "--status", "failed"), ids[1], "APP_ERROR")

	add("bad", standin.Reply{Text: "Better."})
	wantEqual(t, "retry", strings.Fields(r.OK("retry", ids[1]))[0], ids[1])
	wantAnswer(t, r.Done(ids[1]), "Better.")
	wantEqual(t, "the journal owns up to the resend", slices.Contains(r.Events(ids[1]), "resend_authorised"), true)

	r.Held(ids[2], tasks.CodeAppError)
	wantEqual(t, "skip-failed", r.OK("skip-failed"), ids[2]+" skipped\n")
	r.Done(ids[3])
	r.Exits(6, "result", ids[2])
	wantContains(t, r.OK("journal", "--job", ids[2]), "job_skipped_auto")
	r.WantSends("good", "bad", "bad", "worse", "last")
}

func TestSkipFailedStopsAtThreeInARow(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{OpaqueStream: true})
	r.Profile(quick)
	script(r, map[string]standin.Reply{"bad": {Error: "Something went wrong"}})
	start(r, "a", "good")
	var ids []string
	for _, prompt := range []string{"bad", "bad", "good"} {
		ids = append(ids, follow(r, "a", prompt))
	}
	r.Exits(6, "worker", "--drain", "--skip-failed")
	for _, prompt := range []string{"bad", "bad", "bad", "never"} {
		ids = append(ids, follow(r, "a", prompt))
	}
	wantContains(t, r.Exits(3, "worker", "--drain", "--skip-failed").Stderr, "3 failures in a row")
	r.Exits(3, "worker", "--drain", "--skip-failed") // a restart does not reset the count

	var statuses []string
	for _, id := range ids {
		statuses = append(statuses, string(r.Job(id).Status))
	}
	wantEqual(t, "statuses", strings.Join(statuses, " "), "skipped skipped done skipped skipped failed pending")
	r.WantSends("good", "bad", "bad", "good", "bad", "bad", "bad")
}

func TestFollowUpOfAConversationThatNeverCameToExist(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	first, second, other := start(r, "a", "one"), follow(r, "a", "two"), start(r, "", "other")
	wantEqual(t, "cancel", r.OK("cancel", first), first+" cancelled\n")
	wantContains(t, r.Exits(6, "wait", second).Stderr, "CONVERSATION_NEVER_CREATED", first)
	wantContains(t, r.Exits(6, "enqueue", "--conversation", "a", "--wait", "three").Stderr, "CONVERSATION_NEVER_CREATED")
	wantContains(t, r.Exits(2, "retry", second).Stderr, "Retry job "+first)
	r.Worker()
	r.Done(other)
	r.WantSends("other")

	r.OK("retry", first, second)
	wantEqual(t, "conversation", r.Done(second).ConversationID, r.Job(first).ConversationID)
	r.WantSends("other", "one", "two")
}

func TestCancelStopsTheAnswerThatItMeans(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.September})
	reply, gate := halted("An answer that nobody wants now.")
	script(r, map[string]standin.Reply{"long": reply})
	r.Worker()
	id, next := start(r, "a", "long"), follow(r, "a", "next")
	r.Reach(gate)
	r.Accepted(id)
	wantContains(t, r.OK("recover", "queue"), id)
	wantContains(t, r.Exits(1, "recover", "interrupted").Stderr, "BROWSER_LANE_BUSY")
	awaitPage(r, `document.querySelector('button[aria-label=Stop]')`)
	r.OK("cancel", id)
	r.Done(next)
	sends := r.App.Sends()
	wantEqual(t, "the cancelled answer", sends[0].Ending, standin.Stopped)
	wantEqual(t, "the next answer", sends[1].Ending, standin.Finished)
	wantContains(t, r.OK("recover", "interrupted", "--conversation", "a"), "idle", sends[0].ConversationID)
	wantEqual(t, "page loads", r.App.Loads() <= 2, true)
}

func TestAskStreamsAndServesOnlyItsOwnJob(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	reply, gate := halted("First part, and then the rest.")
	script(r, map[string]standin.Reply{"streamed": reply})
	ask := r.Start("ask", "--stream", "streamed")
	ask.Await(ask.Stdout, "First part")
	backlog := start(r, "", "backlog")
	gate.Open()
	wantEqual(t, "ask", ask.Wait(), rig.Result{Stdout: reply.Text + "\n"})

	behind := r.Exits(5, "ask", "--wait-timeout", "1500ms", "behind")
	wantContains(t, behind.Stderr, "is behind job "+backlog)
	r.WantSends("streamed")
	r.Worker()
	wantEqual(t, "into a pipe", r.RunWith("piped", "ask").Stdout, standin.DefaultAnswer("piped")+"\n")
	r.WantSends("streamed", "backlog", "behind", "piped")
}

func TestLanesRunApartAndShareNoBrowser(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	second := testkit.Chromium(t, r.URL)
	reply, gate := halted("Lane one takes its time.")
	script(r, map[string]standin.Reply{"slow": reply})
	respelt := strings.Replace(r.Browser.Endpoint, "127.0.0.1", "localhost", 1)
	r.Worker("--lane", "one="+r.Browser.Endpoint, "--lane", "two="+second.Endpoint, "--lane", "again="+respelt)

	slow := r.Enqueue("--lane", "one", "slow")
	r.Reach(gate)
	intruder := put(r, enqueue.Request{Lane: "again", Prompt: "same browser"})
	r.Done(r.Enqueue("--lane", "two", "--alias", "b", "quick"))
	wantEqual(t, "a follow-up's lane", r.Done(r.Enqueue("--conversation", "b", "more")).Lane, "two")
	wantContains(t, r.Exits(2, "enqueue", "--conversation", "b", "--lane", "one", "x").Stderr, `belongs to lane "two"`)
	r.Held(intruder, tasks.CodeBrowserLaneBusy)
	gate.Open()
	r.Done(slow)
	r.WantSends("slow", "quick", "more")

	var lanes []string
	for line := range strings.Lines(r.OK("jobs", "--json", "--last", "2")) {
		var job tasks.Job
		r.Must(json.Unmarshal([]byte(line), &job))
		lanes = append(lanes, job.Lane)
	}
	wantEqual(t, "the newest two", strings.Join(lanes, " "), "two two")
}

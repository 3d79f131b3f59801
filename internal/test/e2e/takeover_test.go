package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hibiken/asynq"

	"cbq/internal/keys"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestC24EveryEndingLeavesTheTabAndItsAnswer(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	tab := r.Tab()
	for i, signal := range []os.Signal{sigterm, sigint} {
		reply, gate := halted("An answer that carries on.")
		add(signal.String(), reply)
		worker := r.Worker()
		id := r.Enqueue("--timeout", "1ms", signal.String())
		r.Held(id, tasks.CodeResponseTimeout)
		waiter := r.Start("wait", id)
		waiter.Await(waiter.Stderr, "RESPONSE_TIMEOUT")
		waiter.Signal(sigint)
		wantContains(t, waiter.Wait().Stderr, "The job goes on")

		worker.Signal(signal)
		wantEqual(t, "exit code", worker.Wait().Code, 0)
		lane, err := r.Client.Lane(r.Ctx, tasks.DefaultLane)
		r.Must(err)
		wantEqual(t, "the lane's worker after a handover", lane.Worker, "")
		gate.Open()
		sends, err := r.App.WaitEnded(r.Ctx, i+1)
		r.Must(err)
		wantEqual(t, "how the answer ended", sends[i].Ending, standin.Finished)

		// With no worker, this settles the round itself and starts nothing else.
		awaitPage(r, `!document.querySelector('[data-testid=stop-button]')`)
		backlog := start(r, "", "backlog")
		wantContains(t, r.OK("recover", "queue"), "Settled: "+id, "Next on lane default is job "+backlog)
		wantSentOnce(r, id)
		r.OK("cancel", backlog)
		wantEqual(t, "the tab", r.Tab(), tab)
	}
	r.WantSends("terminated", "interrupt")
}

func TestFrozenWorkerCanNeitherClickNorWrite(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	conversation := seedOne(r)
	for _, point := range []string{"before:page-load", "before:prepare", "before:page-type", "before:dispatch", "before:page-commit", "before:finish"} {
		r.Renew()
		if point == "before:page-load" {
			conversation = seedOne(r)
		}
		frozen := r.Worker("CBQ_FREEZE_AT="+point, "--lease-ttl", "2s")
		successor := r.Worker()
		id := follow(r, conversation, point)
		frozen.Await(frozen.Stderr, "crashpoint: frozen")
		wantSentOnce(r, id)
		events, loads := len(r.Events(id)), r.App.Loads()

		// A stale click would send this.
		r.Must(r.App.Person(conversation).Type(r.Ctx, point))
		frozen.Signal(sigcont)
		frozen.Await(frozen.Stderr, "standing by")
		wantSentOnce(r, id)
		wantEqual(t, "events", len(r.Events(id)), events)
		wantEqual(t, "page loads", r.App.Loads(), loads)
		frozen.Kill()
		successor.Signal(sigterm)
		successor.Wait()
	}
}

func TestPersonActsOnTheDraftOfADeadWorker(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	conversation := seedOne(r)
	abandonDraft := func(prompt string) string {
		victim := r.Worker("CBQ_CRASH_AT=before:dispatch")
		id := follow(r, conversation, prompt)
		victim.Wait()
		r.ExpireLeases()
		return id
	}
	settle := func(sends int) {
		_, err := r.App.WaitEnded(r.Ctx, sends)
		r.Must(err)
		r.Run("worker", "--drain")
	}

	id := abandonDraft("sent by Enter")
	r.Must(r.App.Person(conversation).Enter(r.Ctx))
	settle(1)
	wantSentOnce(r, id)

	id = abandonDraft("overwritten")
	r.Must(r.App.Person(conversation).Send(r.Ctx, "my own words"))
	settle(2)
	wantSentOnce(r, id)

	id = abandonDraft("added to")
	r.Must(r.App.Person(conversation).Send(r.Ctx, "added to, by a person"))
	settle(4)
	r.Held(id, tasks.CodeSendUncertain)
	wantEqual(t, "abandon", r.OK("resolve", id, "--abandon"), id+" skipped\n")
	r.WantSends("sent by Enter", "my own words", "overwritten", "added to, by a person")
}

func TestNewChatWhoseTabIsGoneIsFoundAndNotItsTwin(t *testing.T) {
	r, _ := crashRig(t, standin.Options{OpaqueStream: true})
	_, err := r.Browser.NewTab("about:blank")
	r.Must(err)
	r.Must(r.Browser.Activate(r.Tab()))
	r.App.Seed("an old twin", standin.Turn{Prompt: "twin", Answer: "Stale."})
	r.Must(r.App.Person("").Reload(r.Ctx))
	awaitPage(r, `document.body.innerText.includes('an old twin')`)
	loseTab := func(sends int) string {
		victim := r.Worker("CBQ_CRASH_AT=after:page-commit")
		id := start(r, "", "twin")
		victim.Wait()
		_, err := r.App.WaitEnded(r.Ctx, sends)
		r.Must(err)
		r.Must(r.Browser.CloseTab(r.Tab()))
		r.ExpireLeases()
		return id
	}
	wantSend := func(id string, index int) {
		job, send := r.Done(id), r.App.Sends()[index]
		wantAnswer(t, job, send.Answer)
		wantEqual(t, "conversation", job.ConversationID, send.ConversationID)
	}

	id := loseTab(1)
	r.OK("worker", "--drain")
	wantSend(id, 0)

	// With a second new chat that starts the same, only a person can say which it is.
	id = loseTab(2)
	r.App.Seed("a new twin", standin.Turn{Prompt: "twin", Answer: "Somebody else's."})
	r.EditRecord(keys.Job(id), func(plain string) string { // as if a person had named a chat just before another job took it
		return strings.Replace(plain, `"new_chat":true`, `"new_chat":true,"candidate":"`+r.App.Sends()[0].ConversationID+`"`, 1)
	})
	r.Worker()
	wantContains(t, r.Held(id, tasks.CodeAttributionUnverified).Message, r.App.Sends()[1].ConversationID)
	wantContains(t, r.Exits(2, "resolve", id, "--sent", "--conversation", r.App.Sends()[0].ConversationID).Stderr, "belongs to another job")
	r.OK("resolve", id, "--sent", "--conversation", r.App.Sends()[1].ConversationID)
	wantSend(id, 1)
	r.WantSends("twin", "twin")
}

func TestC30TaskMissingFromAsynq(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	reply, gate := halted("Collected by the successor.")
	add("first", reply)
	worker := r.Worker("--lease-ttl", "2s")
	first, second := start(r, "a", "first"), follow(r, "a", "second")
	r.Accepted(first)
	rdb := r.Redis.Client()
	testkit.Eventually(t, "the task to join its job", func() bool { return rdb.Exists(r.Ctx, "asynq:{default}:lease").Val() == 1 })
	worker.Kill()
	wantEqual(t, "deleted", rdb.Del(r.Ctx, "asynq:{default}:lease", "asynq:{default}:pending").Val(), 2)
	r.Must(rdb.Del(r.Ctx, "asynq:{default}:t:"+second).Err())

	r.Worker()
	gate.Open()
	wantSentOnce(r, first)
	wantSentOnce(r, second)
}

func TestC32HoldOutlivesAsynqsArchive(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	r.Must(r.Redis.Client().ConfigSet(r.Ctx, "appendfsync", "no").Err())
	r.Worker()
	r.App.ShowDialog(standin.DialogSignIn)
	id := start(r, "", "held")
	r.Held(id, tasks.CodeSignInRequired)

	inspector := asynq.NewInspectorFromRedisClient(r.Redis.Client())
	testkit.Eventually(t, "the queue to pause", func() bool {
		queue, err := inspector.GetQueueInfo(tasks.DefaultLane)
		return err == nil && queue.Paused
	})
	queue := asynq.NewClientFromRedisClient(r.Redis.Client())
	for i := range 10_001 {
		_, err := queue.Enqueue(asynq.NewTask(tasks.KindPrompt.TaskType(), fmt.Appendf(nil, `{"job_id":"other-%d"}`, i)))
		r.Must(err)
	}
	archived, err := inspector.ArchiveAllPendingTasks(tasks.DefaultLane)
	r.Must(err)
	wantEqual(t, "more were archived than asynq keeps", archived > 10_000, true) // the job's own may be among them

	wantContains(t, r.OK("jobs", "--status", "needs_recovery"), id)
	r.App.ClearDialog()
	wantSentOnce(r, id)
	wantSentOnce(r, start(r, "", "later"))
}

func TestRedeliveredTaskSendsNothing(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	first, second := start(r, "a", "first"), follow(r, "a", "second")
	queue := asynq.NewClientFromRedisClient(r.Redis.Client())
	redeliver := func(payload string) {
		_, err := queue.Enqueue(asynq.NewTask(tasks.KindPrompt.TaskType(), []byte(payload)))
		r.Must(err)
	}
	// The first job's task goes to the back of the queue, behind copies and rubbish.
	r.Must(asynq.NewInspectorFromRedisClient(r.Redis.Client()).DeleteTask(tasks.DefaultLane, first))
	for _, id := range []string{second, first, first, "unknown"} {
		redeliver(`{"job_id":"` + id + `"}`)
	}
	redeliver("rubbish")
	r.Worker()
	r.Done(follow(r, "a", "third"))
	r.WantSends("first", "second", "third")
}

func TestTwoLedgersDoNotShareABrowser(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	reply, gate := halted("The first ledger's answer.")
	add("ours", reply)
	worker := r.Worker()
	ours := start(r, "", "ours")
	r.Accepted(ours)

	other := rig.Bare(t)
	other.Env["CHATBOT_CDP_URL"], other.Env["CHATBOT_WEB_URL"] = r.Browser.Endpoint, r.URL
	other.Worker()
	theirs := start(other, "", "theirs")
	other.Held(theirs, tasks.CodeBrowserLaneBusy)
	gate.Open()
	r.Done(ours)
	worker.Signal(sigterm)
	other.Done(theirs)
	r.WantSends("ours", "theirs")
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/keys"
	"cbq/internal/ledger"
	"cbq/internal/ledger/rounds"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// handWorker takes a worker's steps in the ledger, so that no browser is needed.
type handWorker struct {
	*rig.Rig
	ledger *ledger.Ledger
}

func byHand(t *testing.T) handWorker {
	t.Helper()
	t.Parallel()
	r := rig.Bare(t)
	l, err := ledger.Open(r.Ctx, r.Redis.Client())
	r.Must(err)
	return handWorker{r, l}
}

func (w handWorker) head() *ledger.Record {
	w.T.Helper()
	job, err := w.ledger.Head(w.Ctx, tasks.DefaultLane)
	w.Must(err)
	return job
}

func (w handWorker) send() *ledger.Record {
	w.T.Helper()
	job := w.head()
	w.Must(rounds.Prepare(w.Ctx, w.ledger, job, ledger.Attempt{NewChat: job.ConversationKey == job.ID}))
	_, err := rounds.Dispatch(w.Ctx, w.ledger, job)
	w.Must(err)
	w.Must(rounds.Accept(w.Ctx, w.ledger, job, rounds.Sighting{Turn: ledger.Turn{MessageID: job.ID}, ConversationID: "chat-" + job.ConversationKey}))
	return job
}

func (w handWorker) answer(texts ...string) {
	w.T.Helper()
	for _, text := range texts {
		w.Must(rounds.Finish(w.Ctx, w.ledger, w.send(), rounds.Answer{Text: text}))
	}
}

func (w handWorker) refused(name, content string) string {
	w.T.Helper()
	w.WriteFile(name, content)
	return w.Exits(2, "enqueue", "--file", name).Stderr
}

func (w handWorker) jobOf(row int) string {
	w.T.Helper()
	return strings.Split(column(w.Rig, "f", "job_id"), "|")[row]
}

// steps is a file of one conversation.
func steps(first string, rest ...string) string {
	return "prompt,alias,conversation\n" + first + ",c,\n" + strings.Join(rest, ",,c\n") + ",,c\n"
}

func TestStepsAreReportedOnlyInTheOrderInWhichTheyRan(t *testing.T) {
	w := byHand(t)
	whole := steps("Start", "one", "continue", "two", "continue")
	runFile(w.Rig, "f.csv", whole)
	w.answer("s", "1", "1+", "2", "2+")
	wantContains(t, w.refused("f.csv", steps("Start", "two", "continue")), "line 4", "came or would come after it")
	wantContains(t, w.refused("f.csv", steps("Start", "two", "one")), "line 4", "came or would come after it")
	runFile(w.Rig, "f.csv", steps("Start", "one", "continue"))
	wantContains(t, runFile(w.Rig, "f.csv", whole), "0 queued")
	wantEqual(t, "answers", column(w.Rig, "f", "answer"), "s|1|1+|2|2+")

	runFile(w.Rig, "g.csv", steps("a", "b", "c"))
	w.OK("cancel", "--batch", "g")
	runFile(w.Rig, "g.csv", steps("a", "B", "c"))
	wantEqual(t, "what was cancelled stays so", column(w.Rig, "g", "status"), "cancelled|skipped|cancelled")
	w.OK("retry", "--batch", "g")
	wantEqual(t, "the order of a retry", queued(w.Rig), "a|B|c")
}

func TestFailureThatComesBackStopsItsChain(t *testing.T) {
	w := byHand(t)
	runFile(w.Rig, "f.csv", steps("a", "b", "c"))
	w.answer("A")
	w.Must(rounds.Hold(w.Ctx, w.ledger, w.send(), ledger.Hold{Code: tasks.CodeAppError}))
	for range 2 {
		runFile(w.Rig, "f.csv", steps("a", "mended", "c"))
		wantEqual(t, "mended", queued(w.Rig), "mended|c")
		runFile(w.Rig, "f.csv", steps("a", "b", "c"))
		wantEqual(t, "reverted", queued(w.Rig)+column(w.Rig, "f", "code"), "|WITHDRAWN|EARLIER_STEP_FAILED")
	}
	w.OK("retry", "--batch", "f")
	wantEqual(t, "retried", queued(w.Rig), "b|c")
}

func TestMovedFileIsKnownThoughItsPathOrNameIsTaken(t *testing.T) {
	w := byHand(t)
	move := func(from, to string) { w.Must(os.Rename(filepath.Join(w.Home, from), filepath.Join(w.Home, to))) }
	const monday, tuesday, client = "id,prompt\n1,m1\n2,m2\n", "id,prompt\n1,t1\n2,t2\n", "prompt\nb1\nb2\n"
	runFile(w.Rig, "a/input.csv", monday)
	runFile(w.Rig, "b/input.csv", client, "--batch", "b-input")
	move("b", "c")
	wantContains(t, runOffered(w.Rig, w.refused("c/input.csv", client), 1), `"b-input": 0 queued`)

	move("a/input.csv", "monday.csv")
	refusal := w.refused("a/input.csv", tuesday)
	wantContains(t, refusal, "--batch input --replace", "--batch a-input")
	runOffered(w.Rig, refusal, 2)
	wantContains(t, w.Exits(2, "results", "--batch", "a/input.csv").Stderr, "name one with --batch")
	wantContains(t, w.refused("a/input.csv", tuesday+"3,t3\n"), "--batch a-input --replace")
	wantContains(t, runOffered(w.Rig, w.refused("monday.csv", monday), 1), `"input": 0 queued`)
	wantEqual(t, "the queue", queued(w.Rig), "m1|m2|b1|b2|t1|t2")
}

func TestChangedFlagsReachUnsentRows(t *testing.T) {
	w := byHand(t)
	const rows = "prompt\na\nb\nc\n"
	runFile(w.Rig, "f.csv", rows)
	w.answer("A")
	wantContains(t, runFile(w.Rig, "f.csv", rows, "--needs-approval", "--after", "8h"), "2 queued, 1 already there")
	wantEqual(t, "it has a time", w.Job(w.jobOf(1)).NotBefore != nil, true)
	w.OK("approve", w.jobOf(1))
	wantContains(t, runFile(w.Rig, "f.csv", rows+"d\n", "--needs-approval", "--after", "8h"), "1 queued, 3 already there")
	runFile(w.Rig, "f.csv", rows)
	wantEqual(t, "without the flags", column(w.Rig, "f", "status"), "done|pending|awaiting_approval")
	wantEqual(t, "what is due", w.head().ID, w.jobOf(1))
	wantContains(t, runFile(w.Rig, "f.csv", rows), "0 queued")
}

func TestOtherIdsSendNothingAgain(t *testing.T) {
	w := byHand(t)
	runFile(w.Rig, "f.csv", "prompt\na\nb\n")
	runFile(w.Rig, "g.csv", "id,prompt\n1,x\n2,y\n")
	w.answer("A", "B", "X", "Y")
	wantContains(t, w.refused("f.csv", "id,prompt\n1,a\n2,b\n"), "line 2", "its id has changed")
	for _, rows := range []string{"id,prompt\n7,x\n8,y\n", "id,prompt\n1,new\n2,x\n3,y\n", "prompt\nx\ny\n"} {
		wantContains(t, w.refused("g.csv", rows), "its id has changed")
	}
	wantContains(t, runFile(w.Rig, "g.csv", "id,prompt,model\n1,x,\n3,x,\n4,y,High\n"), "2 queued")
}

func TestBatchFollowsARowThatIsAskedAnew(t *testing.T) {
	w := byHand(t)
	rows := steps("a", "b", "c")
	runFile(w.Rig, "f.csv", rows, "--limit", "1")
	w.answer("A")
	wantContains(t, w.OK("batches"), "first 1 of 3 rows", "without --limit")
	wantContains(t, w.Exits(0, "results", "--batch", "f").Stderr, "first 1 of 3 rows")
	runFile(w.Rig, "f.csv", rows)
	w.answer("B", "C")

	w.OK("retry", "--again", w.jobOf(2))
	p := progressOf(w.Rig, "f")
	wantEqual(t, "progress", fmt.Sprintln(&p, p.Finished), "2 of 3 done, 1 pending false\n")
	wantEqual(t, "a wait ends well", w.Run("results", "--batch", "f", "--wait", "--wait-timeout", "1ms").Code == 0, false)
	w.OK("cancel", "--batch", "f")
	wantEqual(t, "cancelled", column(w.Rig, "f", "status"), "done|done|cancelled")
	w.OK("retry", "--batch", "f")
	w.OK("retry", "--again", w.jobOf(1), w.jobOf(0))
	w.answer("C2", "B2", "A2")
	wantContains(t, runFile(w.Rig, "f.csv", rows+"d,,c\n"), "1 queued, 3 already there")
	w.answer("D")
	wantEqual(t, "answers", column(w.Rig, "f", "answer"), "A2|B2|C2|D")
	wantEqual(t, "notes", column(w.Rig, "f", "message"), ledger.OutOfOrderNote+"|"+ledger.OutOfOrderNote+"||")
	wantEqual(t, "the chain goes on where it was", w.Job(w.jobOf(3)).ConversationID, w.Job(w.jobOf(2)).ConversationID)
}

func TestLostSendFollowsItsRowButStaysInItsConversation(t *testing.T) {
	w := byHand(t)
	remember := func(count int64, job *ledger.Record, conversation string) {
		note := ledger.Commit{Count: count, Job: job.ID, Request: job.RequestHash(), Round: "lost", ConversationID: conversation, NewChat: job.ConversationKey == job.ID}
		_, _, err := rounds.CatchUp(w.Ctx, w.ledger, tasks.DefaultLane, []ledger.Commit{note})
		w.Must(err)
	}
	adopted := func() bool {
		found, err := rounds.Adopt(w.Ctx, w.ledger, w.head())
		w.Must(err)
		return found
	}
	runFile(w.Rig, "f.csv", steps("a", "continue"))
	w.answer("A")
	remember(2, w.head(), w.Job(w.jobOf(0)).ConversationID)
	runFile(w.Rig, "f.csv", steps("edited", "continue"))
	w.answer("E")
	wantEqual(t, "taken for sent in the new conversation", adopted(), false)
	w.answer("more")
	runFile(w.Rig, "f.csv", steps("a", "continue"))
	wantEqual(t, "taken for sent in the old one", adopted(), true)
	w.Must(rounds.Hold(w.Ctx, w.ledger, w.head(), ledger.Hold{Code: tasks.CodeSendUncertain, Uncertain: true}))
	w.OK("resolve", w.head().ID, "--abandon")

	runFile(w.Rig, "g.csv", "prompt\nx\n")
	remember(5, w.head(), "chat")
	wantContains(t, runFile(w.Rig, "g.csv", "prompt\nx\n", "--timeout", "5m"), "1 queued")
	wantEqual(t, "taken for sent after it was replaced", adopted(), true)
}

func TestOversizedAnswerOrAlteredPromptCostsOneRow(t *testing.T) {
	w := byHand(t)
	runFile(w.Rig, "f.csv", "prompt\na\nb\nc\n")
	for i, code := range []tasks.Code{tasks.CodeAnswerTooLarge, tasks.CodePromptAltered} {
		w.Must(rounds.Hold(w.Ctx, w.ledger, w.send(), ledger.Hold{Code: code, Objects: true}))
		wantEqual(t, "the head after "+string(code), w.head().ID, w.jobOf(i+1))
	}
}

func TestCommandThatServesItselfRefusesAMistypedLane(t *testing.T) {
	w := byHand(t)
	setup := fmt.Sprintf(`{"setup": {"cdp": %q}}`, w.Env["CHATBOT_CDP_URL"])
	w.Enqueue("first")
	w.Must(w.Redis.Client().Set(w.Ctx, keys.Lane(tasks.DefaultLane), setup, 0).Err())
	for _, command := range [][]string{{"ask", "hi"}, {"CHATBOT_CDP_URL=", "ask", "hi"}, {"sync", "-c", "current"}} {
		wantContains(t, w.Exits(2, append(command, "--lane", "wrok2")...).Stderr, `no worker has ever served lane "wrok2"`)
	}
	wantEqual(t, "jobs", countJobs(w.Rig), 1)
	w.Run("ask", "hi", "--lane", "new", "--cdp", rig.Nowhere(t), "--wait-timeout", "1ms")
	wantEqual(t, "jobs, with a browser of its own", countJobs(w.Rig), 2)
}

package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/forget"
	"cbq/internal/ledger/inspect"
	"cbq/internal/ledger/needs"
	"cbq/internal/ledger/rounds"
	"cbq/internal/test/testkit"
	"cbq/tasks"
)

// desk is a ledger with a client, at which the test plays the worker.
type desk struct {
	*testing.T
	ctx    context.Context
	ledger *ledger.Ledger
	client *enqueue.Client
	redis  *testkit.RedisServer
}

func newDesk(t *testing.T) desk {
	t.Parallel()
	server := testkit.Redis(t)
	ctx, rdb := testkit.Context(t), server.Client()
	l, err := ledger.Open(ctx, rdb)
	must(t, err)
	client, err := enqueue.New(ctx, rdb)
	must(t, err)
	return desk{t, ctx, l, client, server}
}

func (d desk) add(request enqueue.Request) string {
	d.Helper()
	job, err := d.client.Enqueue(d.ctx, request)
	must(d.T, err)
	return job.ID
}

func (d desk) job(id string) tasks.Job {
	d.Helper()
	job, err := d.client.Job(d.ctx, id)
	must(d.T, err)
	return job
}

// drain answers all that a lane can send, by default with <PROMPT>, and returns the first line of each prompt.
func (d desk) drain(lane string, answers ...string) (sent []string) {
	d.Helper()
	for {
		head, err := d.ledger.Head(d.ctx, lane)
		if must(d.T, err); head == nil || head.Status == tasks.StatusFailed {
			return sent
		}
		changed, err := needs.Fill(d.ctx, d.ledger, head)
		if must(d.T, err); changed {
			continue
		}
		r, err := d.ledger.Job(d.ctx, head.ID)
		must(d.T, err)
		text, _, _ := strings.Cut(r.Text(0), "\n\nAnswer with one JSON")
		answer := "<" + text + ">"
		if sent = append(sent, text); len(answers) > 0 {
			answer, answers = answers[0], answers[1:]
		}
		must(d.T, rounds.Prepare(d.ctx, d.ledger, r, ledger.Attempt{NewChat: r.ConversationID == ""}))
		must(d.T, rounds.Accept(d.ctx, d.ledger, r, rounds.Sighting{ConversationID: "chat-" + r.ConversationKey}))
		must(d.T, rounds.Finish(d.ctx, d.ledger, r, rounds.Answer{Text: answer}))
	}
}

func (d desk) want(got []string, want ...string) {
	d.Helper()
	if !slices.Equal(got, want) {
		d.Fatalf("got %.200q, want %.200q", got, want)
	}
}

func (d desk) wantCode(id string, code tasks.Code) {
	d.Helper()
	if job := d.job(id); job.Code != code || job.Status != code.Status() {
		d.Fatalf("the job is %s %s (%s), not %s", job.Status, job.Code, job.Message, code)
	}
}

func (d desk) wantRefusal(err error, words string) {
	d.Helper()
	if !errors.Is(err, enqueue.ErrRefused) && !errors.Is(err, enqueue.ErrNotFound) || !strings.Contains(err.Error(), words) {
		d.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func needing(prompt string, needs ...string) enqueue.Request {
	return enqueue.Request{Prompt: prompt, Needs: needs}
}

func row(id, prompt string, needs ...string) enqueue.Row {
	return enqueue.Row{ID: id, Request: needing(prompt, needs...)}
}

func TestAJobWaitsForItsNeedsAcrossLanesAndIsFilledInOnce(t *testing.T) {
	d := newDesk(t)
	facts := d.add(enqueue.Request{Prompt: "facts", Key: "facts", Lane: "other", Fields: "name, tags list"})
	note := d.add(enqueue.Request{Prompt: "note"})
	request := needing(`{{ facts.data.name }}|{{facts.data.tags.1}}|{{facts.data.tags}}|{{`+note+`.answer}}|\{{facts.answer}}|{{user.name}}`, "facts", note)
	request.Key = "last"
	last := d.add(request)
	d.add(enqueue.Request{Prompt: "free {{facts.answer}}"})

	d.want(d.drain("default", "{{facts.answer}}\r\n"), "note", "free {{facts.answer}}")
	if job := d.job(last); job.WaitsFor != facts || !strings.Contains(job.Message, facts) || job.Status != tasks.StatusPending {
		t.Fatalf("it does not say what it waits for: %+v", job)
	}
	d.drain("other", `{"name": "{{answers}}", "tags": ["a", "b"]}`)
	filled := `{{answers}}|b|["a","b"]|{{facts.answer}}` + "\n" + `|{{facts.answer}}|{{user.name}}`
	d.want(d.drain("default"), filled)
	d.want([]string{d.add(request), d.job(last).SentPrompt, d.job(last).Prompt}, last, filled, request.Prompt)

	for words, bad := range map[string]enqueue.Request{
		"no row or job has that id":    needing("x", "nobody"),
		"among the job's needs":        needing("{{note.answer}}", "facts"),
		"use answer, data":             needing("{{facts.answr}}", "facts"),
		"schema does not have":         needing("{{facts.data.age}}", "facts"),
		"has no schema or fields":      needing("{{"+note+".data}}", note),
		"which has a different schema": {Prompt: "facts", Key: "facts", Lane: "other", Fields: "name"},
		"a schema or fields, not both": {Prompt: "x", Fields: "a", Schema: "{}"},
		"repairs must be from 0 to 10": {Prompt: "x", Fields: "a", Repairs: new(11)},
	} {
		_, err := d.client.Enqueue(d.ctx, bad)
		d.wantRefusal(err, words)
	}
}

func TestNothingRunsOnAFailedOrMissingInput(t *testing.T) {
	d := newDesk(t)
	first := d.add(enqueue.Request{Prompt: "first", Lane: "other", Schema: `{"properties": {"a": {}, "b": {}}}`, Repairs: new(0)})
	second := d.add(needing("second {{"+first+".data.a}}", first))
	third := d.add(needing("third", second))
	d.drain("other", "no idea")
	d.wantCode(first, tasks.CodeAnswerInvalid)
	_, err := d.client.Wait(d.ctx, third, enqueue.WaitOptions{})
	if stuck, is := errors.AsType[*enqueue.NotDoneError](err); !is || stuck.Cause.ID != first {
		t.Fatal("the wait does not end on the failure two needs away:", err)
	}

	must(t, d.client.Skip(d.ctx, first))
	d.wantCode(second, tasks.CodeNeedFailed)
	d.wantCode(third, tasks.CodeNeedFailed)
	d.wantRefusal(d.client.Retry(d.ctx, second), "Retry that one first")
	for _, id := range []string{first, second, third} {
		must(t, d.client.Retry(d.ctx, id))
	}
	long := d.add(needing("{{answers}}{{answers}}{{answers}}", first))
	d.add(enqueue.Request{Prompt: "free"})
	d.want(d.drain("other", `{"b": "`+strings.Repeat("x", 1<<20)+`"}`), "first")
	d.want(d.drain("default"), "free")
	d.wantCode(second, tasks.CodeNeedMissing)
	d.wantCode(long, tasks.CodePromptTooLong)

	d.wantRefusal(d.client.Amend(d.ctx, second, "{{"+first+".data.c}}"), "schema does not have")
	must(t, d.client.Amend(d.ctx, second, "amended"))
	must(t, d.client.Retry(d.ctx, second))
	d.want(d.drain("default"), "amended", "third")
}

func TestHopelessRowsDoNotHoldTheLane(t *testing.T) {
	d := newDesk(t)
	b := enqueue.Batch{Name: "b"}
	for _, prompt := range []string{"1", "2", "3", "4", "5"} {
		b.Rows = append(b.Rows, enqueue.Row{Request: enqueue.Request{Prompt: prompt, Fields: "a", Repairs: new(0)}})
	}
	receipts, err := d.client.EnqueueBatch(d.ctx, b)
	must(t, err)
	d.want(d.drain("default"), "1", "2", "3", "4", "5")
	d.wantCode(receipts[4].JobID, tasks.CodeAnswerInvalid)
}

func TestRowsThatNeedRowsAreSafeToEnqueueAgain(t *testing.T) {
	d := newDesk(t)
	b := enqueue.Batch{Name: "b", File: enqueue.Stream, Replace: true, Then: &enqueue.Request{Prompt: "{{answers}}"}, Rows: []enqueue.Row{
		row("c", "c {{b.md.answer}}", "a, b.md"), row("a", "a"), row("b.md", "b"), row("", "after", "b.md"),
	}}
	run := func() enqueue.Report {
		t.Helper()
		report, err := d.client.RunBatch(d.ctx, b)
		must(t, err)
		return report
	}
	run()
	b.Rows[2].Timeout = time.Hour // its job is replaced, and so are those that need it
	report := run()
	d.want([]string{d.job(report.Receipts[0].JobID).Prompt, d.job(report.Then.JobID).Prompt}, b.Rows[0].Prompt, "{{answers}}")
	all := func(b string) string {
		return fmt.Sprintf("=== c ===\n<c <%s>>\n\n=== a ===\n<a>\n\n=== b.md ===\n<%[1]s>\n\n=== row 4 ===\n<after>", b)
	}
	d.want(d.drain("default"), "a", "b", "c <b>", "after", all("b"))
	run()
	d.want(d.drain("default"))

	b.Rows[2].Prompt = "edited"
	run()
	d.want(d.drain("default"), "edited", "c <edited>", all("edited"))
	b.Rows[2].Prompt = "b"
	run()
	d.want(d.drain("default"))
	var answers []string
	for result, err := range d.client.Results(d.ctx, "b") {
		must(t, err)
		answers = append(answers, result.ID+result.Job.Answer)
	}
	d.want(answers, "c<c <b>>", "a<a>", "b.md<b>", "<after>", "then<"+all("b")+">")

	_, err := d.client.AskAgain(d.ctx, report.Receipts[2].JobID)
	must(t, err)
	run()
	d.want(d.drain("default", "anew"), "b")
	_, err = d.client.AskAgain(d.ctx, report.Receipts[0].JobID)
	must(t, err)
	d.want(d.drain("default"), "c anew")
}

func TestBadNeedsAreRefusedWithTheirRowBeforeAnythingIsQueued(t *testing.T) {
	d := newDesk(t)
	opener, later := row("a", "a", "b"), row("b", "b")
	opener.Alias, later.Conversation = "chat", "chat"
	for words, rows := range map[string][]enqueue.Row{
		"row 2: it waits for itself, in a cycle of needs or of steps in one conversation: b -> c -> b": {row("a", "a"), row("b", "b", "c"), row("c", "c", "b")},
		"row 1: it waits for itself":            {opener, later},
		`row 2: it needs "z", and no row`:       {row("a", "a", "c"), row("b", "b", "z"), row("c", "c")},
		"row 2: {{Answers}} stands for nothing": {row("a", "a"), row("b", "{{Answers}}", "a")},
		"row 2: {{a.data.x}} asks for":          {row("a", "a"), row("b", "{{a.data.x}}", "a")},
	} {
		_, err := d.client.RunBatch(d.ctx, enqueue.Batch{Name: "b", Rows: rows})
		d.wantRefusal(err, words)
	}
	_, err := d.client.RunBatch(d.ctx, enqueue.Batch{Name: "b", Rows: []enqueue.Row{row("a", "a")}, Then: &enqueue.Request{Prompt: "{{b.answer}}"}})
	d.wantRefusal(err, "the prompt that follows the rows")
	d.want(d.drain("default"))
}

func TestManyWaitersAreToldAndABatchKnowsWhenItIsStuck(t *testing.T) {
	d := newDesk(t)
	rows := []enqueue.Row{{ID: "0", Request: enqueue.Request{Prompt: "root", Fields: "a", Repairs: new(0)}}}
	for i := 1; i <= 600; i++ { // more than a step takes: half wait for the root, and the rest each for the one before
		rows = append(rows, row(fmt.Sprint(i), "x", fmt.Sprint((i-1)*(i/301))))
	}
	receipts, err := d.client.EnqueueBatch(d.ctx, enqueue.Batch{Name: "b", Rows: rows})
	must(t, err)
	stands := func() []string {
		progress, err := inspect.Of(d.ledger).BatchProgress(d.ctx, "b")
		must(t, err)
		return []string{fmt.Sprint(progress, " ", progress.Finished)}
	}
	d.want(stands(), "0 of 601 done, 601 pending false")
	d.drain("default")
	d.want(stands(), "0 of 601 done, 600 pending, 1 failed true")
	must(t, d.client.Cancel(d.ctx, receipts[0].JobID))
	d.want(stands(), "0 of 601 done, 600 skipped, 1 cancelled true")
}

func TestABatchIsNotFinishedByARowThatStartsWhileItIsRead(t *testing.T) {
	d := newDesk(t)
	job, err := d.ledger.Job(d.ctx, d.runFile(row("a", "A"))[0])
	must(t, err)
	progress, err := d.hooked(func(command string) error {
		if command != "multi" || job.OpenRound() != nil {
			return nil
		}
		return rounds.Prepare(d.ctx, d.ledger, job, ledger.Attempt{NewChat: true})
	}).View().BatchProgress(d.ctx, "b")
	if must(t, err); progress.Finished || job.OpenRound() == nil {
		t.Errorf("%s: finished %v", progress, progress.Finished)
	}
}

func TestPruneKeepsWhatIsNeededAndForgetErasesWhatWasFilledIn(t *testing.T) {
	d := newDesk(t)
	source := d.add(enqueue.Request{Prompt: "source", Fields: "a int"})
	sent := d.add(needing("sent {{answers}}", source))
	d.drain("default", "nonsense", `{"a": 424242}`)
	unsent := d.add(needing("unsent {{answers}}", source))
	head, err := d.ledger.Head(d.ctx, "default")
	must(t, err)
	_, err = needs.Fill(d.ctx, d.ledger, head)
	must(t, err)
	if removed, err := forget.Prune(d.ctx, d.ledger, time.Now(), true); err != nil || removed.Jobs != 1 {
		t.Fatal("only the job that nothing needs is to go:", removed, err)
	}
	removed, err := d.client.ForgetJob(d.ctx, source)
	must(t, err)
	d.want(removed.Copies, sent)
	d.want(d.drain("default"))
	d.wantCode(unsent, tasks.CodeNeedMissing)
}

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cbq/internal/ledger/inspect"
	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// queued lists the prompts that a worker would send, in order.
func queued(r *rig.Rig) string {
	r.T.Helper()
	var prompts []string
	for _, job := range jsonLines(r, r.OK("jobs", "--json")) {
		if job["status"] == string(tasks.StatusPending) {
			prompts = append(prompts, r.Job(fmt.Sprint(job["id"])).Prompt)
		}
	}
	return strings.Join(prompts, "|")
}

func runFile(r *rig.Rig, name, content string, flags ...string) string {
	r.T.Helper()
	r.Must(os.MkdirAll(filepath.Join(r.Home, filepath.Dir(name)), 0o700))
	r.WriteFile(name, content)
	return r.Exits(0, append([]string{"enqueue", "--file", name}, flags...)...).Stderr
}

// runOffered runs the nth of the commands that a refusal names, as a shell would.
func runOffered(r *rig.Rig, refusal string, n int) string {
	r.T.Helper()
	line, _, _ := strings.Cut(strings.Split(refusal, "\n  cbq ")[n], "\n")
	cbq := r.Command()
	shell := exec.CommandContext(r.Ctx, "sh", "-c", `"$0" `+line, cbq.Path)
	shell.Env, shell.Dir = cbq.Env, r.Home
	output, err := shell.CombinedOutput()
	if err != nil {
		r.T.Fatalf("cbq %s: %v\n%s", line, err, output)
	}
	return string(output)
}

func progressOf(r *rig.Rig, name string) (p inspect.BatchProgress) {
	r.T.Helper()
	r.JSON(&p, "batches", name)
	return p
}

func TestC46TwoFilesOfOneNameNeverMix(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	move := func(from, to string) { r.Must(os.Rename(filepath.Join(r.Home, from), filepath.Join(r.Home, to))) }
	const rows = "id,prompt\n1,a one\n2,a two\n"
	runFile(r, "a/input.csv", rows)
	runFile(r, "b/input.csv", rows) // a copy
	for _, other := range []string{rows + "3,b three\n", "id,prompt\n1,b one\n"} {
		r.WriteFile("b/input.csv", other)
		wantContains(t, r.Exits(2, "enqueue", "--file", "b/input.csv").Stderr, "a/input.csv", "--batch input --replace", "--batch b-input")
	}
	wantContains(t, r.Exits(2, "results", "--batch", "b/input.csv").Stderr, "no batch was read from b/input.csv")
	r.Exits(2, "enqueue", "--file", "b/input.csv", "--append")
	runOffered(r, r.Exits(2, "enqueue", "--file", "b/input.csv", "--batch", "input", "--template", "{{prompt}}").Stderr, 2)
	wantContains(t, r.Exits(0, "enqueue", "--file", "b/input.csv").Stderr, `"b-input": 0 queued`)
	for name, want := range map[string]string{"input": "a one|a two", "input.csv": "a one|a two", "a/input.csv": "a one|a two", "b/input.csv": "b one"} {
		wantEqual(t, name, column(r, name, "prompt"), want)
	}

	move("a", "moved")
	wantContains(t, runFile(r, "moved/input.csv", rows+"3,a three\n"), "1 queued, 2 already there")
	move("moved", "it's")
	r.WriteFile("it's/input.csv", rows+"3,a third\n")
	wantContains(t, runOffered(r, r.Exits(2, "enqueue", "--file", "it's/input.csv").Stderr, 1), "1 queued, 2 already there", "1 unsent withdrawn")
	move("it's/input.csv", "renamed.csv")
	wantContains(t, runOffered(r, r.Exits(2, "enqueue", "--file", "renamed.csv").Stderr, 1), `"input": 0 queued`)
	wantEqual(t, "the queue", queued(r), "a one|a two|b one|a third")

	pipe := func(rows string, flags ...string) rig.Result {
		return r.RunWith("prompt\n"+rows, append([]string{"enqueue", "--file", "-", "--batch", "piped"}, flags...)...)
	}
	pipe("p1\np2\n")
	wantContains(t, pipe("p1\np2 mended\n").Stderr, "1 queued", "1 unsent withdrawn")
	wantContains(t, pipe("q1\n").Stderr, "standard input, with other rows", "--replace")
	wantEqual(t, "exit", pipe("q1\n", "--append").Code, 0)
	wantEqual(t, "a list in parts", column(r, "piped", "prompt"), "p1|p2 mended|q1")
}

func TestC47ResultsAreTheRowsOfTheLatestRun(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	say := []string{"--template", "Say {{text}}"}
	runFile(r, "two.tsv", "text\none\ntow\n", say...)
	wantContains(t, runFile(r, "two.tsv", "text\none\ntwo\n", append(say, "--dry-run")...), "1 would be queued", "1 unsent would be withdrawn")
	wantEqual(t, "after a dry run", queued(r), "Say one|Say tow")
	wantContains(t, runFile(r, "two.tsv", "text\none\ntwo\n", say...), "1 queued, 1 already there", "1 unsent withdrawn")
	wantEqual(t, "mended", column(r, "two", "text"), "one|two")
	wantContains(t, runFile(r, "two.tsv", "text\none\ntwo\n", "--template", "Sing {{text}}", "--limit", "1"), "1 queued", "withdraws nothing: 2")
	wantEqual(t, "a trial", column(r, "two", "text")+"; "+queued(r), "one; Say one|Say two|Sing one")
	wantContains(t, runFile(r, "two.tsv", "text\none\ntwo\n", "--template", "Sing {{text}}"), "1 queued, 1 already there", "2 unsent withdrawn")
	wantContains(t, runFile(r, "two.tsv", "text\ntwo\none\n", "--template", "Sing {{text}}", "--limit", "1"), "0 queued")
	wantEqual(t, "a new template", column(r, "two", "text")+"; "+queued(r), "two|one; Sing one|Sing two")
	wantEqual(t, "progress", new(progressOf(r, "two")).String(), "0 of 2 done, 2 pending")
	r.OK("cancel", "--batch", "two")

	// A row that is removed, pruned and put back, an edited step, and a changed setting.
	const head = "id,prompt,alias,conversation,timeout\n1,open,c,,\n"
	runFile(r, "chain.csv", head+"2,second,,c,\n3,third,,c,\n4,alone,,,\n")
	gone := strings.Split(column(r, "chain", "job_id"), "|")[1]
	runFile(r, "chain.csv", head+"3,third,,c,\n4,alone,,,\n")
	wantContains(t, r.Exits(2, "retry", gone).Stderr, "Put the row back")
	r.OK("prune", "--older-than", "0s")
	runFile(r, "chain.csv", head+"2,second,,c,\n3,third,,c,\n4,alone,,,\n")
	wantEqual(t, "put back", queued(r), "open|alone|second|third")
	r.OK("amend", strings.Split(column(r, "chain", "job_id"), "|")[2], "amended")
	const edited = head + "2,2nd,,c,\n3,third,,c,\n4,alone,,,5m\n"
	runFile(r, "chain.csv", edited)
	wantEqual(t, "edited", queued(r), "open|2nd|amended|alone")
	ids := strings.Split(column(r, "chain", "job_id"), "|")
	wantEqual(t, "the timeout", r.Job(ids[3]).TimeoutMS, 300_000)
	wantContains(t, runFile(r, "chain.csv", edited), "0 queued")
	runFile(r, "chain.csv", edited, "--lane", "other")
	wantEqual(t, "moved to a lane", queued(r)+" "+r.Job(strings.Split(column(r, "chain", "job_id"), "|")[2]).Lane, "open|2nd|amended|alone other")
}

func TestC48BesideATemplateColumnsAreData(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	const cars = "id,review,model,lane,pool,project\n7,Good,Corolla,fast,heated,Apollo\n"
	wantContains(t, runFile(r, "cars.csv", cars, "--template", "Classify: {{review}}"), "--column lane=lane")
	row := jsonLines(r, r.OK("results", "--batch", "cars"))[0]
	job := r.Job(fmt.Sprint(row["job_id"]))
	wantEqual(t, "the row", fmt.Sprintln(row["model"], row["lane"], row["pool"], row["project"]), "Corolla fast heated Apollo\n")
	wantEqual(t, "the job", fmt.Sprintf("%q", []string{job.Prompt, job.Key, job.Lane, job.ModelRequested, job.Pool}), `["Classify: Good" "batch/cars/id/7" "default" "" ""]`)
	runFile(r, "cars.csv", cars, "--template", "Classify: {{review}}", "--batch", "mapped", "--column", "model=Project")
	wantEqual(t, "a mapped column", r.Job(column(r, "mapped", "job_id")).ModelRequested, "Apollo")
	for pair, cause := range map[string]string{"model": "FIELD=NAME", "colour=model": "the fields are", "model=engine": "engine"} {
		wantContains(t, r.Exits(2, "enqueue", "--file", "cars.csv", "--template", "{{review}}", "--column", pair).Stderr, cause)
	}
}

func TestTwoProducersOfOneBatch(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	rows := func(word string) (text string) {
		for i := range 450 {
			text += fmt.Sprintf("%s%d,,c\n", word, i)
		}
		return "prompt,alias,conversation\n" + word + ",c,\n" + text
	}
	both := func(a, b string) string {
		first, second := r.Start("enqueue", "--file", a, "--batch", a), r.Start("enqueue", "--file", b, "--batch", a)
		return fmt.Sprint(first.Wait().Code + second.Wait().Code)
	}
	r.WriteFile("same", rows("s"))
	wantEqual(t, "exits and jobs of one file", fmt.Sprint(both("same", "same"), " ", countJobs(r)), "0 451")
	r.WriteFile("x", rows("x"))
	r.WriteFile("y", rows("y"))
	wantEqual(t, "exits and jobs of two files", fmt.Sprint(both("x", "y"), " ", countJobs(r)), "2 902")

	r.WriteFile("same", rows("t"))
	for _, point := range []string{"begin-run", "add", "sweep"} {
		wantContains(t, r.Run("CBQ_CRASH_AT=after:"+point, "enqueue", "--file", "same", "--replace").Stderr, "crashpoint: killed")
		wantEqual(t, "incomplete", progressOf(r, "same").Incomplete, true)
	}
	r.OK("enqueue", "--file", "same")
	p := progressOf(r, "same")
	wantEqual(t, "after three crashes", fmt.Sprintln(&p, p.Incomplete, strings.Count(r.OK("jobs", "--json", "--status", "pending"), "\n")), "0 of 451 done, 451 pending false 902\n")
}

func TestC49AFailedStepCostsOnlyItsConversation(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	failure := standin.Reply{Error: "Something went wrong."}
	add := script(r, map[string]standin.Reply{"3": failure, "b": failure})
	const five = "prompt,alias,conversation\n1,c,\n2,,c\n3,,c\n4,,c\n5,,c\nalone,,\n"
	runFile(r, "five.csv", five)
	r.Worker()
	r.Exits(3, "results", "--batch", "five", "--wait")
	wantEqual(t, "the night", column(r, "five", "status"), "done|done|failed|pending|pending|done")
	wantContains(t, r.OK("batches"), "five: 3 of 6 done, 2 pending, 1 failed; finished", "APP_ERROR", "next: cbq")
	r.OK("skip-failed")
	runFile(r, "five.csv", five+"6,,c\n")
	wantEqual(t, "codes", column(r, "five", "code"), "||SKIPPED|EARLIER_STEP_FAILED|EARLIER_STEP_FAILED||EARLIER_STEP_FAILED")
	add("3", standin.Reply{Text: "good"})
	r.OK("retry", "--batch", "five")
	r.OK("results", "--batch", "five", "--wait")
	sends := []string{"1", "2", "3", "alone", "3", "4", "5", "6"}
	r.WantSends(sends...)

	// What has been sent is not sent again by an edit above it, a forgotten flag, or a row that comes back.
	r.WriteFile("five.csv", strings.Replace(five, "2,,c", "two,,c", 1))
	wantContains(t, r.Exits(2, "enqueue", "--file", "five.csv").Stderr, "line 4", "would come after it")
	r.WriteFile("five.csv", five)
	wantContains(t, r.Exits(2, "enqueue", "--file", "five.csv", "--model", "High").Stderr, "different model")
	runFile(r, "five.csv", "prompt\nalone\n")
	wantContains(t, runFile(r, "five.csv", five, "--wait"), "0 queued, 6 already there")

	// The alias again, in another batch. A person lets the chain go past its failure.
	wantContains(t, runFile(r, "abc.csv", "prompt,alias,conversation\na,c,\nb,,c\nc,,c\n"), `"abc/c"`)
	r.Exits(3, "results", "--batch", "abc", "--wait")
	failed := strings.Split(column(r, "abc", "job_id"), "|")[1]
	r.OK("skip", failed)
	r.Exits(6, "results", "--batch", "abc", "--wait")
	wantContains(t, r.Exits(0, "retry", "--batch", "abc").Stderr, "later steps of its conversation have been sent")
	add("b", standin.Reply{Text: "good"})
	wantContains(t, r.Exits(0, "retry", failed).Stderr, "after later steps")
	wantContains(t, r.OK("results", "--batch", "abc", "--wait"), "after later steps")
	r.Done(follow(r, "c", "by hand"))
	r.WantSends(append(sends, "a", "b", "c", "b", "by hand")...)
	all := r.App.Sends()
	wantEqual(t, "conversations", fmt.Sprint(all[12].ConversationID == all[0].ConversationID, all[10].ConversationID == all[8].ConversationID, all[8].ConversationID == all[0].ConversationID), "true true false")

	for flag, cause := range map[string]string{"--lane": `lane "defaults"; the lanes are ["default"]`, "--pool": `pool "defaults"`} {
		wantContains(t, r.Exits(2, "enqueue", "--file", r.WriteFile("typo.csv", "prompt\nlost\n"), flag, "defaults").Stderr, cause, "Nothing was queued")
	}
}

func TestRowEditedWhileItIsAnswered(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	gate := standin.NewGate()
	script(r, map[string]standin.Reply{"old": {Error: "Something went wrong.", BeforeFirstByte: gate}})
	const head = "id,prompt,alias,conversation\n1,open,c,\n"
	runFile(r, "edit.csv", head+"2,old,,c\n3,last,,c\n")
	r.Worker("--min-gap", "1ms")
	r.Reach(gate)
	old := strings.Split(column(r, "edit", "job_id"), "|")[1]
	r.Accepted(old)
	p := progressOf(r, "edit")
	wantEqual(t, "finished, and has an estimate", fmt.Sprint(p.Finished, p.SecondsLeft != nil), "false true")
	runFile(r, "edit.csv", head+"2,new,,c\n3,last,,c\n")
	gate.Open()
	r.OK("results", "--batch", "edit", "--wait")
	r.WantSends("open", "old", "new", "last")
	wantEqual(t, "results", fmt.Sprintln(column(r, "edit", "prompt"), r.Job(old).Code), "open|new|last WITHDRAWN\n")

	// A new first step makes a new conversation of the whole chain.
	runFile(r, "edit.csv", strings.Replace(head, "open", "reopen", 1)+"2,new,,c\n", "--wait")
	r.WantSends("open", "old", "new", "last", "reopen", "new")
	all := r.App.Sends()
	wantEqual(t, "conversations", fmt.Sprint(all[5].ConversationID == all[4].ConversationID, all[4].ConversationID == all[0].ConversationID), "true false")
}

func TestStandardInputIsNotDropped(t *testing.T) {
	t.Parallel()
	r := rig.Bare(t)
	r.OK("pause", "--lane", r.Job(r.Enqueue("first")).Lane)
	ask := []string{"ask", "--cdp", rig.Nowhere(t), "--wait-timeout", "1ms"}
	r.RunWith("diff\n", append(ask, "Review")...)
	r.RunWith("", append(ask, "empty pipe")...)
	r.StartWith(nil, append(ask, "null device")...).Wait()
	r.RunWith("diff", "enqueue", "Review", "-")
	r.RunWith("diff\n", "enqueue", "-", "Review")
	r.RunWith("the loop's next line", "enqueue", "in a loop")
	wantContains(t, r.RunWith("\n", "enqueue", "Review", "-").Stderr, "standard input is empty")

	read, write, err := os.Pipe()
	r.Must(err)
	slow := r.StartWith(read, append(ask, "slow")...)
	testkit.Eventually(t, "ask to say what it waits for", func() bool { return strings.Contains(slow.Stderr.String(), "< "+os.DevNull) })
	_, err = io.WriteString(write, "late")
	r.Must(err)
	r.Must(write.Close())
	slow.Wait()
	wantEqual(t, "prompts", queued(r), "first|Review\n\ndiff\n|empty pipe|null device|Review\n\ndiff|diff\n\nReview|in a loop|slow\n\nlate")
}

package ledger_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/browser/site"
	"cbq/enqueue"
	"cbq/internal/ledger"
	"cbq/internal/ledger/batches"
	"cbq/internal/ledger/lanes"
	"cbq/internal/ledger/rounds"
	"cbq/tasks"
)

func (d desk) tryFile(rows ...enqueue.Row) (jobs []string, err error) {
	report, err := d.client.RunBatch(d.ctx, enqueue.Batch{Name: "b", Rows: rows, File: enqueue.Stream, Replace: true})
	for _, receipt := range report.Receipts {
		jobs = append(jobs, receipt.JobID)
	}
	return jobs, err
}

// runFile makes the batch these rows, and returns their jobs.
func (d desk) runFile(rows ...enqueue.Row) []string {
	d.Helper()
	jobs, err := d.tryFile(rows...)
	must(d.T, err)
	return jobs
}

func on(lane string) enqueue.Row {
	return enqueue.Row{Request: enqueue.Request{Prompt: "Q", Lane: lane}}
}

// steps is a chain whose rows all have these settings.
func steps(settings enqueue.Request, prompts ...string) (rows []enqueue.Row) {
	for i, prompt := range prompts {
		step := enqueue.Row{ID: prompt, Request: settings}
		if step.Prompt, step.Conversation = prompt, "x"; i == 0 {
			step.Alias, step.Conversation = "x", ""
		}
		rows = append(rows, step)
	}
	return rows
}

func TestEqualRowsKeepTheJobsOfTheirOwnLanes(t *testing.T) {
	d := newDesk(t)
	a := d.runFile(on("a"))[0]
	d.want(d.drain("a"), "Q")
	b := d.runFile(on("b"), on("a"))[0]
	d.want(d.drain("a"))
	d.want(d.drain("b"), "Q")
	d.want(d.runFile(on("a"), on("b")), a, b)
	d.want(d.runFile(on("b")), b)
	d.want(d.runFile(on("b"), on("mended")), b, a)
	d.want(d.runFile(on("b"), on("a")), b, a)

	_, err := d.client.Prune(d.ctx, time.Now(), false)
	must(t, err)
	d.want(d.runFile(on("c"), on("b"), on("a"))[1:], b, a)
	d.want(d.drain("c"), "Q")
}

func TestAnAnsweredRowKeepsItsJobThroughAChangeOfLane(t *testing.T) {
	for _, detour := range [][][]enqueue.Row{{{on("b"), on("b")}}, {{on("a"), on("b")}, {on("a")}}} {
		t.Run("", func(t *testing.T) {
			d := newDesk(t)
			jobs := d.runFile(on("a"))
			d.drain("a")
			for _, rows := range detour {
				d.runFile(rows...)
			}
			d.want(d.runFile(on("b")), jobs...)
			d.want(d.drain("b"))
		})
	}
}

func TestManyEqualRowsKeepTheirOrder(t *testing.T) {
	d := newDesk(t)
	rows := append(slices.Repeat([]enqueue.Row{on("a")}, 2*ledger.PageSize), on("b"))
	jobs := d.runFile(rows...)
	d.want(d.runFile(rows...), jobs...)
	d.want(d.runFile(on("b"), on("a")), jobs[len(jobs)-1], jobs[1])
}

func TestEqualRowsKeepTheJobsOfTheirOwnNeeds(t *testing.T) {
	d := newDesk(t)
	jobs := d.runFile(row("a", "A"), row("b", "B"), row("", "{{answers}}", "a"), row("", "{{answers}}", "b"))
	d.drain("default")
	d.want(d.runFile(row("a", "A"), row("b", "B"), row("", "{{answers}}", "b")), jobs[0], jobs[1], jobs[3])
}

func TestOneAppsAnswerIsNeverGivenForAnothers(t *testing.T) {
	d := newDesk(t)
	for _, lane := range []string{"a1", "a2", "b"} {
		_, err := lanes.SetSite(d.ctx, d.ledger, lane, site.Locator{Origin: "https://" + lane + ".example", App: lane[:1]})
		must(t, err)
	}
	jobs := d.runFile(on("a1"))
	d.drain("a1")
	d.want(d.runFile(on("a2")), jobs...)
	_, err := d.tryFile(on("b"))
	d.wantRefusal(err, "another app")
}

func TestAnotherSettingUndoesNothingThatAPersonDidToAStep(t *testing.T) {
	d := newDesk(t)
	prompts := []string{"first", "cancelled", "forgotten", "last"}
	jobs := d.runFile(steps(enqueue.Request{}, prompts...)...)
	must(t, d.client.Cancel(d.ctx, jobs[1]))
	_, err := d.client.ForgetJob(d.ctx, jobs[2])
	must(t, err)
	for _, timeout := range []time.Duration{time.Hour, time.Hour, time.Minute} {
		jobs = d.runFile(steps(enqueue.Request{Timeout: timeout}, prompts...)...)
	}
	d.want(d.drain("default"), "first", "last")
	d.want([]string{d.job(jobs[3]).ConversationID}, d.job(jobs[0]).ConversationID)
	d.want(d.runFile(steps(enqueue.Request{Timeout: time.Minute}, prompts...)...), jobs...)
	must(t, d.client.Retry(d.ctx, jobs[1]))
	d.want(d.drain("default"), "cancelled")
}

func TestAStepFarBelowItsFirstStaysSetAside(t *testing.T) {
	for _, status := range []tasks.Status{tasks.StatusAwaitingApproval, tasks.StatusParked} {
		t.Run(string(status), func(t *testing.T) {
			d := newDesk(t)
			file := func(settings enqueue.Request) []enqueue.Row {
				rows := steps(settings, "first", "last")
				for i := range 300 { // more than one step of the ledger takes
					rows = slices.Insert(rows, 1, row("", fmt.Sprint(i)))
				}
				return rows
			}
			jobs := d.runFile(file(enqueue.Request{NeedsApproval: status == tasks.StatusAwaitingApproval})...)
			if status == tasks.StatusParked {
				must(t, d.client.Park(d.ctx, jobs[301]))
			}
			jobs = d.runFile(file(enqueue.Request{Timeout: time.Hour})...)
			d.want([]string{string(d.job(jobs[301]).Status)}, string(status))
		})
	}
}

func TestAFailedStepThatIsForgottenStillStopsItsChain(t *testing.T) {
	d := newDesk(t)
	d.runFile(steps(enqueue.Request{}, "one")...)
	d.drain("default")
	rows := steps(enqueue.Request{}, "one", "two", "three")
	failed, err := d.ledger.Job(d.ctx, d.runFile(rows...)[1])
	must(t, err)
	must(t, rounds.Hold(d.ctx, d.ledger, failed, ledger.Hold{Code: tasks.CodeModelUnavailable}))
	_, err = d.client.SkipFailed(d.ctx, "")
	must(t, err)
	_, err = d.client.ForgetJob(d.ctx, failed.ID)
	must(t, err)
	third := d.runFile(rows...)[2]
	d.want(d.drain("default"))

	must(t, d.client.Retry(d.ctx, third))
	d.want(d.drain("default"), "three")
	_, err = d.client.ForgetJob(d.ctx, third)
	must(t, err)
	d.runFile(steps(enqueue.Request{}, "one", "two", "three", "four")...)
	d.want(d.drain("default"), "four")
}

func TestARowSaysThatItsNeedHasSinceBeenAskedAnew(t *testing.T) {
	d := newDesk(t)
	jobs := d.runFile(row("a", "A"), row("b", "{{a.answer}}", "a"))
	d.drain("default")
	_, err := batches.Again(d.ctx, d.ledger, jobs[0])
	must(t, err)
	var said []string
	for result, err := range d.client.Results(d.ctx, "b") {
		must(t, err)
		said = append(said, fmt.Sprint(strings.Contains(result.Job.Message, "asked anew")))
	}
	d.want(said, "false", "true")
}

func TestARowWithNeedsIsNotSentAgainUnderAnotherID(t *testing.T) {
	d := newDesk(t)
	d.runFile(row("a", "A"), row("b", "Use {{a.answer}}", "a"))
	d.drain("default")
	_, err := d.tryFile(row("a", "A"), row("c", "Use {{a.answer}}", "a"))
	d.wantRefusal(err, "its id has changed")
	d.runFile(row("a", "edited"), row("c", "Use {{a.answer}}", "a"))
	d.want(d.drain("default"), "edited", "Use <edited>")
}

func TestOnlyAnEditOfAnAttachmentAsksAnew(t *testing.T) {
	d, dir := newDesk(t), t.TempDir()
	with := func(content string, names ...string) enqueue.Row {
		asked := row("", "Q")
		for _, name := range names {
			asked.Attachments = append(asked.Attachments, filepath.Join(dir, name))
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		return asked
	}
	jobs := d.runFile(with("1", "a", "b"))
	d.drain("default")
	d.want(d.runFile(with("1", "b", "a")), jobs...)
	_, err := d.tryFile(with("1", "a", "renamed"))
	d.wantRefusal(err, "set of attachments")
	d.runFile(with("2", "a", "b"))
	d.want(d.drain("default"), "Q")
}

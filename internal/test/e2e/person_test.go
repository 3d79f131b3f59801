package e2e

import (
	"strings"
	"testing"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// meanwhile freezes a worker at a point of a job, lets a person act, and then lets the worker finish the job.
func meanwhile(r *rig.Rig, point, id string, act func()) {
	r.T.Helper()
	worker := r.Worker("CBQ_FREEZE_AT="+point, "--lease-ttl", "1m")
	worker.Await(worker.Stderr, "crashpoint: frozen")
	act()
	worker.Signal(sigcont)
	r.Done(id)
	worker.Signal(sigterm)
	worker.Wait()
}

func TestPersonActsWhileARoundIsBeingReadied(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	mine, other := seedOne(r), r.App.Seed("other", standin.Turn{Prompt: "elsewhere", Answer: "Elsewhere."})
	id := follow(r, mine, "not elsewhere")
	meanwhile(r, "after:page-load", id, func() {
		awaitPage(r, `document.body.innerText.includes('Earlier.')`)
		r.Must(r.App.Person(mine).Open(r.Ctx, other))
		awaitPage(r, `document.body.innerText.includes('Elsewhere.')`)
		r.App.ShowDialog(standin.DialogLightbox)
	})
	wantEqual(t, "conversation", wantSentOnce(r, id).ConversationID, mine)

	r.Must(r.App.Person(mine).Type(r.Ctx, "a draft"))
	id = follow(r, mine, "the old text")
	meanwhile(r, "before:draft", id, func() { r.OK("amend", id, "the new text") })
	r.WantSends("not elsewhere", "the new text")
}

func TestJobWaitsForAPersonsAnswer(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	reply, gate := halted("An answer to the person.")
	add("by hand", reply)
	c := seedOne(r)
	r.Must(r.App.Person("").Open(r.Ctx, c))
	awaitPage(r, `document.body.innerText.includes('Earlier.')`)
	r.Must(r.App.Person(c).Send(r.Ctx, "by hand"))
	r.Reach(gate)
	r.Worker()
	id := start(r, "", "queued")
	r.Held(id, tasks.CodeTabBusy)
	r.WantSends("by hand")
	gate.Open()
	wantSentOnce(r, id)
	wantEqual(t, "how the person's answer ended", r.App.Sends()[0].Ending, standin.Finished)
}

func TestRegeneratedAnswerIsCollectedByASuccessor(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	add("q", standin.Reply{Text: "Ran out of room", CutOff: true})
	worker := r.Worker()
	id := follow(r, seedOne(r), "q")
	r.Held(id, tasks.CodeAnswerInterrupted)

	reply, gate := halted("The second try, whole.")
	add("q", reply)
	r.Must(r.Browser.Eval(r.Tab(), `[...document.querySelectorAll('[aria-label="Regenerate response"]')].at(-1).dispatchEvent(new PointerEvent('pointerdown'));
		document.querySelector('[role=menuitem]').click()`, nil))
	r.Until(id, "running", func(job tasks.Job) bool { return job.Status == tasks.StatusRunning })
	worker.Signal(sigterm)
	worker.Wait()
	gate.Open()
	awaitPage(r, `document.body.innerText.includes('whole.') && !document.querySelector('[data-testid=stop-button]')`)
	r.Worker()
	wantAnswer(t, r.Done(id), reply.Text)
}

func TestWordThatAPromptWasSentDoesNotMakeANoticeItsAnswer(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	r.Profile(quick + "accept = '500ms'")
	turn, ack := standin.NewGate(), standin.NewGate()
	add("late", standin.Reply{Notice: "You've hit the Plus plan limit. Your limit resets in 8 hours.", BeforeAck: ack})
	r.App.Configure(func(o *standin.Options) { o.TurnGate = turn })
	r.Worker()
	id := follow(r, seedOne(r), "late")
	r.Held(id, tasks.CodeSendUncertain)
	r.OK("resolve", id, "--sent")
	ack.Open()
	turn.Open()
	r.Held(id, tasks.CodeUsageLimit)
	looked := r.Run("recover", "queue") // it reports the hold, or meets the limit itself
	wantContains(t, looked.Stdout+looked.Stderr, "USAGE_LIMIT")
	wantAnswer(t, r.Job(id), "")
	wantEqual(t, "the hold keeps being recorded", strings.Count(strings.Join(r.Events(id), " "), "job_held") > 6, false)
}

func TestTurnThatHasGoneIsNotSentAgainUnasked(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	c := seedOne(r)
	victim := r.Worker("CBQ_CRASH_AT=after:accept")
	id := follow(r, c, "gone")
	victim.Wait()
	r.ExpireLeases()
	r.App.Delete(c)
	r.Must(r.App.Person(c).Reload(r.Ctx))
	awaitPage(r, `!document.body.innerText.includes('Earlier.')`)
	wantContains(t, r.Exits(4, "worker", "--drain").Stderr, string(tasks.CodeTurnMissing))
	r.OK("resolve", id, "--abandon")
	r.WantSends("gone")
}

func TestUnsentRoundIsWithdrawnThoughItsTabHasMovedOn(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	c, other := seedOne(r), r.App.Seed("other", standin.Turn{Prompt: "elsewhere", Answer: "Elsewhere."})
	victim := r.Worker("CBQ_CRASH_AT=after:prepare")
	id := follow(r, c, "unsent")
	victim.Wait()
	r.ExpireLeases()
	r.Must(r.App.Person(c).Open(r.Ctx, other))
	awaitPage(r, `document.body.innerText.includes('Elsewhere.')`)
	r.OK("worker", "--drain")
	wantEqual(t, "conversation", wantSentOnce(r, id).ConversationID, c)
}

package e2e

import (
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func TestC01FalseFinishIsNotTheAnswer(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, proof tasks.Proof) {
		r := rig.New(t, options)
		flash := 300 * time.Millisecond
		if proof == tasks.ProofStream {
			flash = 2500 * time.Millisecond // longer than the steady window: only the stream can tell
		}
		script(r, map[string]standin.Reply{"q": {Steps: []standin.Step{
			standin.Say("A first sentence that is longer than the end."), standin.HideStop(),
			standin.ShowActions(), standin.Sleep(flash), standin.HideActions(), standin.Sleep(5*time.Second - flash),
			standin.Replace("Final."),
		}}})
		r.Worker()
		job := r.Done(start(r, "", "q"))
		wantAnswer(t, job, "Final.")
		wantEqual(t, "proof", job.Proof, proof)
	})
}

const richAnswer = "## Result\n\nSee [**the bold link**](https://example.com/a_b?x=1&y=2) and snake_case_names in prose.\n\n" +
	"```python\ndef f(x):\n    # https://example.com/a_b?x=1&y=2\n\n\n\treturn x * 2  # <b>\n```\n\n" +
	"Inline \\(a_1 \\le \\frac{b}{c}\\) and display:\n\n\\[\\sum_{i=0}^{n} x_i \\\\ \\alpha\\]\n\n" +
	"| a | b |\n|---|--:|\n| 1 | `x` |\n\n> quoted\n\n1. one\n2. two"

// One page serves all of these, so that each also shows that the turns before it do no harm.
func TestAnswersOfEveryShape(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, proof tasks.Proof) {
		options.Code = standin.CodeEditor
		r := rig.New(t, options)
		r.Profile(quick)
		add := script(r, nil)
		r.Worker()
		r.Done(start(r, "a", "start"))
		check := func(name string, reply standin.Reply, want string) {
			t.Helper()
			add(name, reply)
			job := r.Done(follow(r, "a", name))
			wantMarkdown(t, job, want)
			if !reply.AtOnce { // an instant reply can end before the browser copies its stream
				wantEqual(t, name+": proof", job.Proof, proof)
			}
		}

		check("C02 one letter", standin.Reply{Text: "A"}, "A")
		check("C02 at once", standin.Reply{Text: "All at once.", AtOnce: true, Steps: []standin.Step{standin.HideStop()}}, "All at once.")
		check("C02 first letter", standin.Reply{Steps: []standin.Step{standin.Say("A"), standin.Sleep(time.Second)}, Text: " longer one."}, "A longer one.")
		check("C03 split", standin.Reply{Steps: []standin.Step{standin.Say("Let me see."), standin.Progress("Thought for 7s")}, Text: "Thinking is what it took."},
			"Let me see.\n\nThinking is what it took.")
		check("C21 C22 C23 fidelity", standin.Reply{Text: richAnswer}, richAnswer)
		check("C35 socket", standin.Reply{Text: "By socket.", Transport: standin.WebSocketHandoff, Delay: 50 * time.Millisecond}, "By socket.")
		check("C35 resume", standin.Reply{Text: "By resume.", Transport: standin.ResumeHandoff, Delay: 50 * time.Millisecond}, "By resume.")
		check("C35 abort", standin.Reply{Text: "Then aborted.", AbortOnComplete: true, Delay: 50 * time.Millisecond}, "Then aborted.")
		check("snapshots", standin.Reply{Text: "An older kind of stream, in snapshots.", Snapshots: true}, "An older kind of stream, in snapshots.")
		check("dropped", standin.Reply{Steps: []standin.Step{standin.Say("Dropped, "), standin.Drop()}, Text: "and resumed."}, "Dropped, and resumed.")

		add("cited", standin.Reply{Text: "A fact. " + standin.Cite(0), Citations: []standin.Citation{{Title: "Source", URL: "https://example.com/s"}}})
		cited := r.Done(follow(r, "a", "cited")).Answer
		wantContains(t, cited, "A fact.", "](https://example.com/s")
		wantEqual(t, "raw marks in the answer", strings.ContainsAny(cited, "\ue200\ue201\ue202"), false)

		stored, err := r.Redis.Client().Keys(r.Ctx, "*").Result()
		r.Must(err)
		for _, key := range stored {
			if strings.Contains(r.Redis.Client().Dump(r.Ctx, key).Val(), standin.ResumeToken) {
				t.Errorf("%s holds the stream's credential", key)
			}
		}
	})
}

func TestC04ErrorTurnFailsTheJob(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, _ tasks.Proof) {
		r := rig.New(t, options)
		r.Profile(quick)
		script(r, map[string]standin.Reply{
			"fail":  {Error: "Something went wrong"},
			"quote": {Text: "Something went wrong"},
		})
		old := r.App.Seed("old", standin.Turn{Prompt: "earlier", Error: "Something went wrong"})
		r.Worker()
		wantAnswer(t, r.Done(follow(r, old, "quote")), "Something went wrong")

		failed := r.Exits(3, "enqueue", "--conversation", old, "--wait", "fail")
		wantContains(t, failed.Stderr, "APP_ERROR", `"Something went wrong"`, "cbq retry")
		wantEqual(t, "stdout", failed.Stdout, "")
		wantEqual(t, "clicks", len(r.App.Clicks()), 0)
		r.WantSends("quote", "fail")
	})
}

func TestC34InterruptedAnswerIsNeverDone(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, _ tasks.Proof) {
		r := rig.New(t, options)
		r.Profile(quick)
		reply, gate := halted("The start of an answer that has more to come.")
		script(r, map[string]standin.Reply{"stop": reply, "cut": {Text: "Ran out of room", CutOff: true}})
		worker := r.Worker()

		id := start(r, "a", "stop")
		r.Reach(gate)
		r.Accepted(id)
		awaitPage(r, `document.body.innerText.includes('The start')`)
		r.Must(r.Browser.Eval(r.Tab(), `document.querySelector('form button[aria-label^=Stop]').click()`, nil))
		job := r.Held(id, tasks.CodeAnswerInterrupted)
		wantEqual(t, "text so far", strings.TrimSpace(job.PartialAnswer), "The start")

		// A successor sees only a turn that looks finished, and a person's word does not make it whole.
		worker.Signal(sigterm)
		worker.Wait()
		r.Worker()
		r.OK("resolve", id, "--sent")
		r.Until(id, "looked at again", func(job tasks.Job) bool { return strings.Contains(job.Message, "still shows only") })
		wantEqual(t, "result", r.Exits(4, "result", id).Stdout, "")

		r.OK("skip", id)
		job = r.Held(follow(r, "a", "cut"), tasks.CodeAnswerInterrupted)
		wantEqual(t, "text so far", job.PartialAnswer, "Ran out of room")
		r.WantSends("stop", "cut")
	})
}

func TestBrokenConnectionIsNotTheEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick + "idle = '500ms'")
	script(r, map[string]standin.Reply{"q": {Steps: []standin.Step{standin.Say("The page gives up here, "), standin.DropForGood()}, Text: "but the server goes on."}})
	r.Worker()
	r.Done(start(r, "a", "start"))
	wantAnswer(t, r.Done(follow(r, "a", "q")), "The page gives up here, but the server goes on.")
	r.Done(follow(r, "a", "next"))
	r.WantSends("start", "q", "next")
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	wantEqual(t, "tabs left open", len(tabs), 1)
}

func TestTimeoutHoldsAndStillCollects(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	reply, gate := halted("A slow answer, in the end.")
	script(r, map[string]standin.Reply{"slow": reply})
	r.Worker()
	id := r.Enqueue("--timeout", "200ms", "slow")
	next := r.Enqueue("next")
	r.Held(id, tasks.CodeResponseTimeout)
	wantContains(t, r.Exits(5, "wait", id, next, "--wait-timeout", "100ms").Stderr, "RESPONSE_TIMEOUT", "still pending")
	wantContains(t, r.Exits(2, "retry", id).Stderr, "still under way")
	r.WantSends("slow")

	gate.Open()
	wantEqual(t, "answers", r.OK("wait", id, next), reply.Text+"\n"+standin.DefaultAnswer("next")+"\n")
	r.WantSends("slow", "next")
}

func TestBrokenConnectionOutlivesTheWorkerThatSawIt(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	shown, broken := standin.NewGate(), standin.NewGate()
	add("q", standin.Reply{Text: "but is not.", Steps: []standin.Step{
		standin.Say("This looks finished, "), standin.ShowActions(), standin.Wait(shown), standin.DropForGood(), standin.Wait(broken),
	}})
	victim := r.Worker("CBQ_CRASH_AT=after:own-tab")
	id := follow(r, seedOne(r), "q")
	awaitPage(r, `document.body.innerText.includes('looks finished')`)
	shown.Open()
	victim.Await(victim.Stderr, "crashpoint: killed")
	broken.Open()
	r.ExpireLeases()
	r.Worker()
	wantAnswer(t, r.Done(id), "This looks finished, but is not.")
}

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cbq/internal/standin"
	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

// eager is a profile that sits out the steady window, and loads a conversation afresh, sooner than people need.
const eager = quick + "look_again = '300ms'\n"

// exactMarkdown cannot be rebuilt from the page byte for byte.
const exactMarkdown = "A list:\n\n* with a star\n* and __underscores__"

// awaitRead waits until a page asks for a record more often than it had, unless the job ends first.
func awaitRead(r *rig.Rig, before int, id string) {
	r.T.Helper()
	testkit.Eventually(r.T, "the conversation to be loaded afresh", func() bool {
		return len(r.App.Reads()) > before || r.Job(id).Status.Ended()
	})
}

func TestC36StumpIsNotTheAnswer(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(eager)
		add, worker, chat := script(r, nil), r.Worker(), seedOne(r)
		var prompts []string
		for _, c := range []struct {
			name     string
			noWorker bool
			opaque   bool
			proof    tasks.Proof
		}{
			{"watched", false, false, ""}, // the fresh page's record or its resumed stream
			{"unwatched", true, false, tasks.ProofRecord},
			{"watched with only the page", false, true, tasks.ProofDOM},
			{"unwatched with only the page", true, true, tasks.ProofDOM},
		} {
			r.Renew()
			r.App.ConfigureLive(func(o *standin.Options) { o.OpaqueStream = c.opaque })
			stump, shown, rest := "The stump, "+c.name+",", standin.NewGate(), standin.NewGate()
			add(c.name, standin.Reply{Text: " and the two thirds that the page never got.", Steps: []standin.Step{
				standin.Say(stump), standin.Wait(shown), standin.DropUnnoticed(), standin.Wait(rest),
			}})
			id := follow(r, chat, c.name)
			r.Accepted(id)
			awaitPage(r, fmt.Sprintf("document.body.innerText.includes(%q)", stump))
			if c.noWorker {
				worker = replaceWorker(r, worker, func() {
					shown.Open()
					awaitPage(r, `!document.querySelector('form button[aria-label^=Stop]')`)
					finishAt(r, rest)
				})
			} else {
				reads := len(r.App.Reads())
				shown.Open()
				awaitRead(r, reads, id)
				rest.Open()
			}
			job := r.Done(id)
			wantAnswer(t, job, stump+" and the two thirds that the page never got.")
			if c.proof != "" {
				wantEqual(t, c.name+": proof", job.Proof, c.proof)
			}
			prompts = append(prompts, c.name)
		}
		r.WantSends(prompts...)
	})
}

// One conversation serves all of these, so that each also shows that the job after it runs.
func TestAnswersComeBackWholeAndClean(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Profile(eager)
		add, chat := script(r, nil), seedOne(r)
		r.Worker()
		var prompts []string
		check := func(name string, reply standin.Reply, want string) tasks.Job {
			t.Helper()
			r.Renew()
			add(name, reply)
			job := r.Done(follow(r, chat, name))
			wantAnswer(t, job, want)
			prompts = append(prompts, name)
			return job
		}
		said := func(name, text string, steps ...standin.Step) {
			t.Helper()
			check(name, standin.Reply{Steps: steps, Text: text, Delay: 5 * time.Millisecond}, text)
		}

		check("C37 one packet", standin.Reply{Text: "__Café__ and 日本語", OnePacket: true}, "__Café__ and 日本語")
		check("gzip", standin.Reply{Text: exactMarkdown + " é", Gzip: true, Delay: 20 * time.Millisecond}, exactMarkdown+" é")
		r.App.ConfigureLive(func(o *standin.Options) { o.Remove = []standin.Control{standin.ControlActions} })
		said("C38 no action bar", exactMarkdown)
		said("C38 no action bar again", "The next job runs.")
		r.App.ConfigureLive(func(o *standin.Options) { o.Remove = nil })
		said("C38 Stop stays", exactMarkdown, standin.StickStop())
		said("C38 Thinking stays", exactMarkdown, standin.Freeze())
		said("C39 only JSON", `{"a_b": "<Cite/> *x*", "n": [1,  2]}`, standin.Remark("I will put it as JSON."), standin.Reasoning("Checked the keys"))
		said("C40 status", "Too Many Requests is the name of status 429.")
		said("C40 recursion", "You've reached the recursion limit, so the function needs a base case.")
		damaged := check("a damaged delta", standin.Reply{Steps: []standin.Step{standin.Say("__One__, "), standin.Garble("two, ")}, Text: "three."}, "__One__, two, three.")
		wantEqual(t, "proof of a damaged stream", damaged.Proof, tasks.ProofRecord)

		const code = "\n\n```jsx\n<Entity value=\"kept\"/>\n```"
		check("tags", standin.Reply{Messages: standin.Tagged(
			`<Entity category="city" value="Oslo"/>: see <Link url="https://example.com/o" title="its site"/>.`+code,
			"\ue200entity\ue202[\"city\",\"Oslo\"]\ue201\\: see \ue200url\ue202its site\ue202https://example.com/o\ue201\\."+code,
		)}, "Oslo: see [its site](https://example.com/o)."+code)
		check("an unknown tag", standin.Reply{Messages: standin.Tagged(
			`The tank is <Gauge level={3} of={5}/> full.`, "The tank is three fifths full.",
		)}, "The tank is three fifths full.")

		add("an unknown message", standin.Reply{Steps: []standin.Step{standin.Say("First."), standin.Unknown("Second.")}, Text: "Third."})
		noted := enqueueAndWait(r, "-c", chat, "an unknown message")
		wantAnswer(t, noted, "First.\n\nSecond.\n\nThird.")
		wantEqual(t, "proof with an unknown message", noted.Proof, tasks.ProofDOM)
		wantEqual(t, "the job has a note", noted.Note != "", true)
		r.WantSends(append(prompts, "an unknown message")...)
	})
}

func TestC41LiveTextIsTheJobsOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.App.Script(func(send standin.Send) standin.Reply {
		return standin.Reply{Text: send.Prompt + " is answered in a few chunks.", ChunkSize: 8, Delay: 30 * time.Millisecond}
	})
	r.Worker()
	for i := range testkit.Size(12, 4) {
		r.Renew()
		r.OK("enqueue", "--wait", fmt.Sprint("A", i))
		wantEqual(t, "what ask printed", r.OK("ask", "--stream", fmt.Sprint("B", i)), fmt.Sprint("B", i, " is answered in a few chunks.\n"))
	}
}

func TestBadEndingsAreNamed(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, Remove: []standin.Control{standin.ControlContinue}})
		r.Profile(eager + "stall = '2s'\n")
		silent, gate := halted("Ten bytes, a long silence, and the rest.")
		unseen, stopping := halted("Ten bytes, and a stop that no worker saw.")
		script(r, map[string]standin.Reply{
			"C42": {Steps: []standin.Step{standin.Say("One, "), standin.Garble("two, ")}, Text: "and no room for", CutOff: true},
			"C43": silent, "stopped": unseen,
			"C44": {BusyFirst: true, Error: "Something went wrong"},
		})
		workers := []*rig.Process{r.Worker()}

		id := start(r, "", "C42")
		wantContains(t, r.Held(id, tasks.CodeAnswerInterrupted).PartialAnswer, "One, ")
		r.OK("skip", id)

		id = start(r, "", "C43")
		stalled := r.Held(id, tasks.CodeAnswerStalled)
		wantEqual(t, "a stalled job's status", stalled.Status, tasks.StatusWaiting)
		wantEqual(t, "the hold has an age, for the alert", stalled.HeldAt != nil, true)
		gate.Open()
		wantAnswer(t, r.Done(id), silent.Text)

		r.Renew()
		id = start(r, "", "stopped")
		r.Reach(stopping)
		chat := r.Accepted(id).ConversationID
		workers = append(workers, replaceWorker(r, workers[0], func() {
			r.Must(r.App.Person(chat).Stop(r.Ctx))
			_, err := r.App.WaitEnded(r.Ctx, 3)
			r.Must(err)
		}))
		wantEqual(t, "text so far", r.Held(id, tasks.CodeAnswerInterrupted).PartialAnswer, "Ten bytes,")
		r.OK("skip", id)

		r.Held(start(r, "", "C44"), tasks.CodeAppError)
		r.WantSends("C42", "C43", "stopped", "C44", "C44")
		sends := r.App.Sends()
		wantEqual(t, "the message that the page repeated", sends[4].MessageID, sends[3].MessageID)
		wantNoCredentials(t, r, "Ten bytes, a long silence", workers...)
	})
}

func TestAnAnswerThatNeverStandsStillIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{OpaqueStream: true})
	r.Profile("[timing]\nsteady = '2s'\nstall = '1s'\n[answers]\ndie_with_page = true") // so that the lane's own tab is judged
	reply, gate := halted("The clock says")
	script(r, map[string]standin.Reply{"q": reply})
	r.Worker()
	id := start(r, "", "q")
	r.Reach(gate)
	r.Must(r.Browser.Eval(r.Tab(), `window.clock = setInterval(() => {
		const last = document.querySelector('[data-message-author-role=assistant] p')
		if (last?.textContent.includes('says')) last.textContent = 'The clock says ' + Date.now()
	}, 20)`, new(int)))
	gate.Open()
	r.Until(id, "held for its changes", func(job tasks.Job) bool {
		return job.Code == tasks.CodeAnswerStalled && strings.Contains(job.Message, "gone on changing")
	})
	r.Must(r.Browser.Eval(r.Tab(), `clearInterval(clock)`, nil))
	wantContains(t, r.Done(id).Answer, "The clock says")
}

func TestC43EndlessStreamIsHeld(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(eager)
	script(r, map[string]standin.Reply{"q": {Steps: []standin.Step{standin.Say("It begins. "), standin.Endless(1 << 20)}}})
	r.Worker()
	job := r.Held(start(r, "", "q"), tasks.CodeAnswerTooLarge)
	wantEqual(t, "status", job.Status, tasks.StatusNeedsRecovery)
	r.WantSends("q")
}

func TestRefusedRecordIsAskedForLater(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{HideStream: true, RecordLag: time.Second})
	r.Profile(eager)
	r.App.Script(func(standin.Send) standin.Reply { return standin.Reply{Text: exactMarkdown} })
	r.Worker()
	refused := func(status int) bool {
		return slices.ContainsFunc(r.App.Reads(), func(read standin.Read) bool { return read.Status == status })
	}
	wantMarkdown(t, r.Done(start(r, "a", "not found at first")), exactMarkdown)
	wantEqual(t, "a read got 404", refused(404), true)

	// The first read is the fresh load in mid-answer, so those that follow it soon are refused.
	rest := standin.NewGate()
	r.App.Script(func(standin.Send) standin.Reply {
		r.App.Configure(func(o *standin.Options) { o.ReadLimit, o.ReadWindow = 1, 2*time.Second })
		return standin.Reply{Steps: []standin.Step{standin.Say("A stump, "), standin.Sleep(200 * time.Millisecond), standin.DropUnnoticed(), standin.Wait(rest)}, Text: "and the rest."}
	})
	id := follow(r, "a", "too many reads")
	r.Reach(rest)
	awaitRead(r, len(r.App.Reads()), id)
	rest.Open()
	wantAnswer(t, r.Done(id), "A stump, and the rest.")
	testkit.Eventually(t, "a read to get 429", func() bool { return refused(429) })
	r.WantSends("not found at first", "too many reads")
}

func TestErrorInAChatWithNoIDIsCheckedAgainstItsRecord(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{HideStream: true, IDGate: standin.NewGate()})
	r.Profile(eager)
	script(r, map[string]standin.Reply{"q": {Error: "Something went wrong."}})
	r.Worker()
	job := r.Held(start(r, "", "q"), tasks.CodeAppError)
	wantEqual(t, "the chat whose record says so", job.ConversationID, r.App.Sends()[0].ConversationID)
	r.WantSends("q")
}

package e2e

import (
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

func TestOrderByConversationHoldsOnlyThatConversation(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	add := script(r, map[string]standin.Reply{"bad": {Error: "Something went wrong"}, "cut": {Text: "Half of", CutOff: true}})
	a, b := seedOne(r), seedOne(r)
	bad, behind, cut, other := follow(r, a, "bad"), follow(r, a, "behind"), follow(r, b, "cut"), start(r, "", "other")
	r.Exits(4, "worker", "--order", "conversation", "--drain")
	r.Done(other)
	r.WantSends("bad", "cut", "other")
	wantEqual(t, "the cut answer", r.Job(cut).Code, tasks.CodeAnswerInterrupted)
	wantContains(t, r.Exits(4, "wait", behind).Stderr, "stuck behind job "+bad)

	r.Worker() // the lane keeps its order
	add("bad", standin.Reply{Text: "Good now."})
	r.OK("retry", bad)
	r.Done(behind)

	r.App.ShowDialog(standin.DialogSignIn)
	first, second := start(r, "", "first"), start(r, "", "second")
	r.Held(first, tasks.CodeSignInRequired)
	wantContains(t, r.Exits(4, "wait", second).Stderr, "stuck behind job "+first)
}

func TestPoolSpreadsNewConversationsOverFreeLanes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	second := testkit.Chromium(t, r.URL)
	slow, gate := halted("A slow answer on one lane.")
	script(r, map[string]standin.Reply{"slow": slow, "bad": {Error: "Something went wrong"}})
	pooled := func(args ...string) string { return r.Enqueue(append([]string{"--pool", "p"}, args...)...) }
	wantContains(t, r.Exits(0, "enqueue", "--pool", "p", "--alias", "s", "slow").Stderr, "cbq worker --pool p")
	followUp, quick := follow(r, "s", "after slow"), pooled("quick")
	waiter := r.Start("wait", followUp)
	r.Worker("--pool", "p", "--lane", "a="+r.Browser.Endpoint, "--lane", "b="+second.Endpoint, "--lane", "away="+rig.Nowhere(t))

	free := r.Done(quick).Lane
	r.Reach(gate)
	busy := r.Job(followUp).Lane
	wantEqual(t, "lanes", strings.Join(slices.Sorted(slices.Values([]string{free, busy})), " "), "a b")
	wantEqual(t, "the lane of the failure", r.Held(pooled("bad"), tasks.CodeAppError).Lane, free)
	last := pooled("last")
	wantEqual(t, "with one lane busy and one held", r.Job(last).Lane, "pool:p")
	gate.Open()
	wantEqual(t, "the waiter's exit", waiter.Wait().Code, 0)
	wantEqual(t, "the lane of the last", r.Done(last).Lane, busy)
	r.Exits(2, "enqueue", "--pool", "p", "--lane", "a", "x")
}

func TestDelayAndPace(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	c := seedOne(r)
	never := r.Enqueue("--at", "2999-01-01 06:00", "--alias", "far", "never")
	follow(r, "far", "behind never")
	follow(r, c, "one")
	two := follow(r, c, "two")
	worker := r.Worker("--min-gap", "400ms", "--budget", "3/h")
	r.Done(two)
	due := time.Now().Add(time.Second)
	r.Done(put(r, enqueue.Request{Conversation: c, Prompt: "three", NotBefore: due}))
	rounds := func(id string) tasks.Round { return r.Job(id).Rounds[0] }
	sends := r.App.Sends()
	wantEqual(t, "sent before it was due", sends[2].Received.Before(due), false)
	var first tasks.Job
	for job, err := range r.Client.Jobs(r.Ctx, enqueue.Filter{Conversation: c}) {
		r.Must(err)
		first = job
		break
	}
	wantEqual(t, "sent within the gap", rounds(two).DispatchedAt.Sub(*first.Rounds[0].DispatchedAt) < 400*time.Millisecond, false)

	worker.Kill()
	r.ExpireLeases()
	worker = r.Worker()
	four := follow(r, c, "four")
	wantEqual(t, "when the budget allows another", *r.Held(four, tasks.CodePaced).ResumeAt, first.Rounds[0].DispatchedAt.Add(time.Hour))
	worker.Signal(sigterm)
	worker.Wait()
	r.Worker("--budget", "off")
	r.Done(four)
	r.WantSends("one", "two", "three", "four")
	wantEqual(t, "the far job", r.Job(never).Status, tasks.StatusPending)
	for _, args := range [][]string{{"worker", "--budget", "80"}, {"worker", "--order", "any"}, {"enqueue", "--at", "01/02/2027", "x"}, {"enqueue", "--at", "23:00", "--after", "1h", "x"}} {
		r.Exits(2, args...)
	}
}

func TestRefusedSendRunsAgainAfterTheReset(t *testing.T) {
	eachWitness(t, func(t *testing.T, options standin.Options, _ tasks.Proof) {
		r := rig.New(t, options)
		r.Profile(quick)
		r.App.Script(func(send standin.Send) standin.Reply {
			if send.Index%2 == 0 {
				return standin.Reply{Refuse: "You've reached your message limit. Try again in 1 second."}
			}
			return standin.Reply{Text: "Taken."}
		})
		r.Worker("--skip-failed")
		for _, id := range []string{start(r, "a", "new"), follow(r, "a", "follow-up")} {
			job := r.Done(id)
			wantEqual(t, "rounds", fmt.Sprint(len(job.Rounds), job.Rounds[0].State), "2rejected")
			wantEqual(t, "it was uncertain", slices.Contains(r.Events(id), "round_uncertain"), false)
		}
		r.WantSends("new", "new", "follow-up", "follow-up")
		wantEqual(t, "turns that the app kept", len(r.App.Conversations()[0].Turns), 2)
	})
}

func TestLimitsHoldTheLaneUntilTheyReset(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Picker: standin.PickerMenu, Locked: []string{"GPT-5.5"}})
	r.Profile(quick + "limit_backoff = '300ms'\n")
	script(r, map[string]standin.Reply{
		"kept": {Notice: "You've hit the Plus plan limit. Your limit resets in 1 second."},
		"long": {Notice: "You've hit the Plus plan limit. Your limit resets in 8 hours and 22 minutes."},
	})
	r.Worker("--skip-failed")
	c := seedOne(r)
	kept := follow(r, c, "kept")
	wantContains(t, r.Held(kept, tasks.CodeAnswerMissing).Message, "not sent again unless you retry")
	r.WantSends("kept")
	r.OK("skip", kept)

	disabled := r.Enqueue("-c", c, "--model", "5.5", "disabled")
	r.Held(disabled, tasks.CodeModelLimited)
	r.App.Configure(func(o *standin.Options) { o.Locked = nil }) // only a reload shows it
	r.Done(disabled)

	long, behind := follow(r, c, "long"), start(r, "", "behind")
	job := r.Held(long, tasks.CodeUsageLimit)
	wantEqual(t, "the wait", job.ResumeAt.Sub(*job.HeldAt).Round(time.Minute), 8*time.Hour+22*time.Minute)
	r.Exits(5, "wait", behind, "--wait-timeout", "1ms")
	r.WantSends("kept", "disabled", "long")
}

func TestEmptySidebarIsNoProofThatANewChatWasRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.Profile(quick + "load = '3s'")
	script(r, map[string]standin.Reply{"q": {Refuse: "You've reached your message limit. Try again in 1 second."}})
	seedOne(r)
	r.Must(r.App.Person("").Reload(r.Ctx))
	awaitPage(r, `performance.getEntriesByType('navigation')[0].type === 'reload' && document.body.innerText.includes('seeded')`)
	r.App.Configure(func(o *standin.Options) { o.Remove = []standin.Control{standin.ControlSidebar} })
	r.Worker()
	r.Held(start(r, "", "q"), tasks.CodeAttributionUnverified)
	r.WantSends("q")
}

func TestALimitNoticeIsNoProofThatAnUnlistedChatWasRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{IDGate: standin.NewGate(), Remove: []standin.Control{standin.ControlSidebar}})
	r.Profile(quick + "limit_backoff = '1s'\n")
	worker := r.Worker()
	id := start(r, "", "q")
	r.Until(id, "accepted", func(job tasks.Job) bool { return len(job.Rounds) > 0 && job.Rounds[0].AcceptedAt != nil })
	replaceWorker(r, worker, func() {
		_, err := r.App.WaitEnded(r.Ctx, 1)
		r.Must(err)
		r.Must(r.App.Person("").Reload(r.Ctx))
		awaitPage(r, `performance.getEntriesByType('navigation')[0].type === 'reload' && document.querySelector('form')`)
		r.App.ShowDialog(standin.DialogRateLimit)
	})
	r.Held(id, tasks.CodeUsageLimit)
	r.App.ClearDialog()
	r.Held(id, tasks.CodeAttributionUnverified)
	r.WantSends("q")
}

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

var passedPoint = regexp.MustCompile(`crashpoint: passed (\S+)`)

// killAtEveryPoint plays a scenario once to learn which crash points a worker passes. It then plays it again
// for each of those that names one of the steps, with a worker that dies there and a standby that takes over.
// The scenario checks the outcome, and gets a different tag each time.
func killAtEveryPoint(r *rig.Rig, steps []string, scenario func(tag string), workerArgs ...string) {
	r.T.Helper()
	stop := func(worker *rig.Process) {
		worker.Signal(sigterm)
		worker.Wait()
	}
	tracer := r.Worker(append([]string{"CBQ_TRACE_POINTS=1"}, workerArgs...)...)
	scenario("trace")
	stop(tracer)
	var passed []string
	for _, match := range passedPoint.FindAllStringSubmatch(tracer.Stderr.String(), -1) {
		passed = append(passed, match[1])
	}

	for _, step := range steps {
		for _, point := range []string{"before:" + step, "after:" + step} {
			if !slices.Contains(passed, point) {
				r.T.Fatalf("the scenario does not pass %s, only %v", point, passed)
			}
			r.Renew()
			r.T.Log("killing a worker at", point)
			victim := r.Worker(append([]string{"CBQ_CRASH_AT=" + point}, workerArgs...)...)
			var undertaker sync.WaitGroup
			undertaker.Go(func() {
				<-victim.Done()
				r.ExpireLeases()
			})
			standby := r.Worker(workerArgs...)
			scenario(point)
			victim.Await(victim.Stderr, "crashpoint: killed at "+point)
			undertaker.Wait()
			stop(standby)
		}
	}
}

// wantSentOnce checks that a done job's prompt reached the server once, in the job's conversation, and that
// the job has the server's answer to it.
func wantSentOnce(r *rig.Rig, id string) standin.Send {
	r.T.Helper()
	job := r.Done(id)
	sends := slices.DeleteFunc(r.App.Sends(), func(send standin.Send) bool { return send.Prompt != job.Prompt })
	if len(sends) != 1 || sends[0].ConversationID != job.ConversationID || sends[0].Answer != job.Answer {
		r.T.Fatalf("job %s is done in %s with %q; the server has %+v", id, job.ConversationID, job.Answer, sends)
	}
	return sends[0]
}

// crashRig answers in plain text, which reads the same from the stream and from the page.
func crashRig(t *testing.T, options standin.Options) (*rig.Rig, func(string, standin.Reply)) {
	t.Helper()
	t.Parallel()
	r := rig.New(t, options)
	r.Profile("[timing]\nsteady = '150ms'")
	var replies sync.Map
	r.App.Script(func(send standin.Send) standin.Reply {
		if reply, ok := replies.Load(send.Prompt); ok {
			return reply.(standin.Reply)
		}
		return standin.Reply{Text: fmt.Sprint("The whole of answer ", send.Index)}
	})
	return r, func(prompt string, reply standin.Reply) { replies.Store(prompt, reply) }
}

func seedOne(r *rig.Rig) string {
	return r.App.Seed("seeded", standin.Turn{Prompt: "earlier", Answer: "Earlier."})
}

var roundSteps = []string{"page-load", "prepare", "page-type", "dispatch", "page-commit", "accept", "finish"}

func TestKillAtEveryPointOfANewChat(t *testing.T) {
	r, _ := crashRig(t, standin.Options{Layout: standin.September})
	r.Must(r.App.Person("").Open(r.Ctx, seedOne(r)))
	killAtEveryPoint(r, append([]string{"create", "announce", "bind"}, roundSteps...), func(tag string) {
		gate := standin.NewGate()
		r.App.Configure(func(o *standin.Options) { o.IDGate = gate })
		id := start(r, "", tag)
		r.Until(id, "accepted", func(job tasks.Job) bool { return job.OpenRound() != nil && job.OpenRound().AcceptedAt != nil })
		gate.Open()
		wantEqual(t, "starts a chat", wantSentOnce(r, id).New, true)
	})
}

func TestKillAtEveryPointOfAFollowUp(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	killAtEveryPoint(r, append([]string{"page-dismiss", "put", "draft"}, roundSteps...), func(tag string) {
		r.Must(r.App.Person("").Type(r.Ctx, "draft before "+tag))
		r.App.ShowDialog(standin.DialogLightbox)
		conversation := seedOne(r)
		id := follow(r, conversation, tag)
		wantEqual(t, "conversation", wantSentOnce(r, id).ConversationID, conversation)
		wantEqual(t, "the person's draft", evidence(r, id, "draft-1.txt"), "draft before "+tag)
	})
}

func TestKillAtEveryPointOfAPooledJobWithAFile(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	file := r.WriteFile("notes.txt", "notes")
	killAtEveryPoint(r, []string{"release", "draw", "page-workPicker", "page-attach"}, func(tag string) {
		model := []string{"High", "Instant"}[len(r.App.Sends())%2]
		send := wantSentOnce(r, put(r, enqueue.Request{
			Prompt: tag, Pool: "p", Model: model, Attachments: []string{file}, NotBefore: time.Now().Add(100 * time.Millisecond),
		}))
		wantEqual(t, "effort and files", fmt.Sprint(send.Effort, len(send.Attachments)), model+"1")
	}, "--pool", "p")
}

func TestKillAtEveryPointOfAHold(t *testing.T) {
	r, add := crashRig(t, standin.Options{})
	killAtEveryPoint(r, []string{"hold", "start", "complete", "page-stop"}, func(tag string) {
		reply, gate := halted("An answer that is cancelled.")
		add(tag, reply)
		before := len(r.App.Sends())
		id := put(r, enqueue.Request{Prompt: tag, Timeout: 1})
		r.Held(id, tasks.CodeResponseTimeout)
		wantContains(t, r.OK("recover", "queue"), id)
		r.OK("cancel", id)
		if tag == "trace" || strings.HasSuffix(tag, "after:page-stop") {
			r.Must(r.App.WaitClick(r.Ctx, standin.ClickStop))
		}
		defer gate.Open()
		next := start(r, "", "after "+tag)
		r.Until(next, "under way", func(job tasks.Job) bool { return job.Status != tasks.StatusPending })
		gate.Open()
		wantSentOnce(r, next)
		wantEqual(t, "sends", len(r.App.Sends()), before+2)
	})
}

func TestKillAtEveryPointOfSettling(t *testing.T) {
	r, add := crashRig(t, standin.Options{OpaqueStream: true})
	r.Profile("[timing]\nsteady = '150ms'\naccept = '300ms'\nidle = '300ms'")

	// The app ignores a click, and a person says so.
	killAtEveryPoint(r, []string{"own-tab", "resolve"}, func(tag string) {
		r.App.Configure(func(o *standin.Options) { o.IgnoreSend = true })
		id := follow(r, seedOne(r), "ignored "+tag)
		r.Held(id, tasks.CodeSendUncertain)
		r.App.ConfigureLive(func(o *standin.Options) { o.IgnoreSend = false })
		r.OK("resolve", id, "--not-sent")
		wantSentOnce(r, id)
	})

	// The app falls silent in the middle of an answer, and then goes on.
	killAtEveryPoint(r, []string{"resume"}, func(tag string) {
		silent, writing := standin.NewGate(), standin.NewGate()
		add(tag, standin.Reply{Steps: []standin.Step{standin.Say("Slow"), standin.HideStop(), standin.Wait(silent), standin.ShowStop(), standin.Wait(writing)}, Text: " but whole"})
		id := follow(r, seedOne(r), tag)
		r.Held(id, tasks.CodeAnswerMissing)
		silent.Open()
		r.Until(id, "running", func(job tasks.Job) bool { return job.Status == tasks.StatusRunning })
		writing.Open()
		wantSentOnce(r, id)
	})
}

func TestKillAtEveryPointOfAFailure(t *testing.T) {
	r, _ := crashRig(t, standin.Options{DraftLimit: 3})
	killAtEveryPoint(r, []string{"abort"}, func(tag string) {
		id := start(r, "", tag)
		r.Held(id, tasks.CodeDraftMismatch)
		r.OK("skip", id)
	})
	r.WantSends()

	r.App.ConfigureLive(func(o *standin.Options) { o.DraftLimit = 0 })
	for _, point := range []string{"before:skip", "after:skip"} {
		gone := seedOne(r)
		r.App.Delete(gone)
		failed, next := follow(r, gone, "never"), start(r, "", point)
		r.Exits(3, "worker", "--drain")
		wantContains(t, r.Exits(-1, "CBQ_CRASH_AT="+point, "worker", "--skip-failed").Stderr, "killed at "+point)
		r.ExpireLeases()
		r.Run("worker", "--drain", "--skip-failed")
		wantEqual(t, "the failed job", r.Job(failed).Status, tasks.StatusSkipped)
		wantSentOnce(r, next)
	}
}

func TestKillAtEveryPointOfAProducer(t *testing.T) {
	r, _ := crashRig(t, standin.Options{})
	r.Worker()
	for i, point := range []string{"before:add", "after:add", "before:issue", "after:issue"} {
		r.Exits(-1, "CBQ_CRASH_AT="+point, "enqueue", "--key", point, point)
		if point != "before:add" { // it runs although nobody asks again
			_, err := r.App.WaitSends(r.Ctx, i+1)
			r.Must(err)
		}
		wantSentOnce(r, r.Enqueue("--key", point, point))
	}
}

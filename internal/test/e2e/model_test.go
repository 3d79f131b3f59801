package e2e

import (
	"fmt"
	"testing"

	"cbq/enqueue"
	"cbq/internal/standin"
	"cbq/internal/test/testkit/rig"
	"cbq/tasks"
)

func lastSend(r *rig.Rig) standin.Send {
	sends := r.App.Sends()
	return sends[len(sends)-1]
}

// reshape gives the app other options, in a new document that remembers no choice of model.
func reshape(r *rig.Rig, change func(*standin.Options)) {
	r.T.Helper()
	r.App.Configure(change)
	r.Must(r.Browser.Eval(r.Tab(), `Object.keys(localStorage).filter((k) => k.endsWith('/model')).map((k) => localStorage.removeItem(k)).length + (window.old = 1)`, new(int)))
	r.Must(r.App.Person("").Reload(r.Ctx))
	awaitPage(r, `!window.old && document.querySelector('form')`)
}

// wantFailure has a job fail with a code, having sent nothing, and frees the lane.
func wantFailure(r *rig.Rig, code tasks.Code, id string) tasks.Job {
	r.T.Helper()
	job := r.Held(id, code)
	for _, send := range r.App.Sends() {
		if send.Prompt == job.Prompt {
			r.T.Fatalf("job %s failed with %s, but the server has its prompt", id, code)
		}
	}
	r.Must(r.Client.Skip(r.Ctx, id))
	return job
}

func TestModelIsChosenAndReadBackInEveryPicker(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout})
		r.Worker()
		r.Done(start(r, "a", "no model"))
		wantEqual(t, "C17: times that a job with no model opened the picker", r.App.PickerOpens(), 0)

		n := 0
		choose := func(request, model, effort string, fallback bool) {
			t.Helper()
			n++
			job := r.Done(put(r, enqueue.Request{Conversation: "a", Model: request, Prompt: fmt.Sprint("prompt ", n)}))
			send := lastSend(r)
			wantEqual(t, request+" as the server got it", send.ModelLabel+"/"+send.Effort, model+"/"+effort)
			wantEqual(t, request+" fell back", job.EffortFallback, fallback)
			wantEqual(t, request+" mismatched", job.ModelMismatch, false)
		}
		choose("5.5 Thinking Heavy", "GPT-5.5", "Extra High", true)
		choose("gpt-5.6 instant", "GPT-5.6 Sol", "Instant", false)
		choose("6 Pro", "Latest", "Pro", false)

		var offer tasks.Offer
		r.JSON(&offer, "page", "models")
		wantEqual(t, "the offer", fmt.Sprint(offer), "{Pro Latest Pro [{Latest false} {GPT-5.6 Sol false} {GPT-5.5 false}] [{Instant false} {Medium false} {High false} {Extra High false} {Pro false}]}")
		wantContains(t, r.OK("page", "model", "high"), "Latest High")
		wantContains(t, r.OK("page", "models"), "* High")

		missing := wantFailure(r, tasks.CodeModelUnavailable, r.Enqueue("-c", "a", "--model", "GPT-9 High", "C17"))
		wantContains(t, missing.Message, "GPT-5.6 Sol", "Extra High")
		wantFailure(r, tasks.CodeModelUnavailable, r.Enqueue("-c", "a", "--model", "Thinking Heavy", "--strict-model", "strict"))

		r.Renew()
		reshape(r, func(o *standin.Options) { o.Picker = standin.PickerMenu })
		choose("5.5 Pro Extended", "GPT-5.5", "Pro Extended", false)
		choose("High", "GPT-5.5", "High", false)
		reshape(r, func(o *standin.Options) { o.Picker = standin.PickerSwitcher })
		choose("5.6 Sol Extra High", "GPT-5.6 Sol", "Extra High", false)

		reshape(r, func(o *standin.Options) { o.Picker, o.Japanese, o.Locked = standin.PickerSlider, true, []string{"Pro"} })
		choose("高い", "Latest", "High", false) // C19
		choose("非常に高い", "Latest", "Extra High", false)
		wantFailure(r, tasks.CodeModelUnavailable, r.Enqueue("-c", "a", "--model", "High", "no guess in Japanese"))

		reshape(r, func(o *standin.Options) { o.Japanese, o.PickerForgets = false, true })
		wantFailure(r, tasks.CodeModelUnavailable, r.Enqueue("-c", "a", "--model", "Pro", "locked"))
		wantFailure(r, tasks.CodeModelNotSelected, r.Enqueue("-c", "a", "--model", "High", "forgotten"))
		wantEqual(t, "clicks on settings, the profile or an upgrade", fmt.Sprint(r.App.Clicks()), "[]")
	})
}

func TestC18AnswerFromAnotherModel(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{})
	r.App.Script(func(standin.Send) standin.Reply {
		return standin.Reply{Text: "From the small one.", Model: "gpt-5-mini"}
	})
	r.Worker()
	allowed := r.Exits(0, "enqueue", "--wait", "--key", "k", "--model", "Thinking", "--allow-downgrade", "allowed")
	wantContains(t, allowed.Stderr, "selected Latest Medium, but gpt-5-mini answered")

	id, next := r.Enqueue("--model", "Thinking", "held"), start(r, "", "next")
	job := r.Held(id, tasks.CodeModelDowngraded)
	wantEqual(t, "the held job", fmt.Sprint(job.ModelRequested, job.ModelObserved, job.ModelMismatch, job.Answer, job.PartialAnswer), fmt.Sprint("Thinking", "gpt-5-mini", true, "", "From the small one."))
	r.Exits(4, "wait", next)
	r.WantSends("allowed", "held")
	r.OK("resolve", id, "--sent")
	job = r.Done(id)
	wantEqual(t, "the taken answer is flagged", job.ModelMismatch && job.Answer == "From the small one.", true)
	r.Done(next)
}

func TestASuccessorHoldsAnAnswerFromALesserModel(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Picker: standin.PickerMenu})
	r.Profile(eager)
	add, worker := script(r, nil), r.Worker()
	for prompt, reply := range map[string]standin.Reply{"older": {Model: "gpt-4o"}, "noted": {Model: "gpt-5-5", Downgraded: true}, "as asked": {}} {
		reply.Text, reply.Hold = "An answer.", standin.NewGate()
		add(prompt, reply)
		id := r.Enqueue("--model", "5.5 High", prompt)
		r.Until(id, "bound", func(job tasks.Job) bool { return job.ConversationID != "" })
		if worker = replaceWorker(r, worker, func() { finishAt(r, reply.Hold) }); reply.Model != "" {
			wantEqual(t, prompt, r.Held(id, tasks.CodeModelDowngraded).ModelObserved, reply.Model)
			r.OK("resolve", id, "--sent")
		}
		wantEqual(t, prompt+": flagged", r.Done(id).ModelMismatch, reply.Model != "")
	}
}

func TestC20NothingIsSentInWorkMode(t *testing.T) {
	eachLayout(t, func(t *testing.T, layout standin.Layout) {
		r := rig.New(t, standin.Options{Layout: layout, Mode: "work"})
		r.Worker()
		id := start(r, "", "hello")
		r.Held(id, tasks.CodeWrongMode)
		r.WantSends()
		r.Must(r.Browser.Eval(r.Tab(), `[...document.querySelectorAll('form button')].find((b) => b.textContent === 'Chat').click() ?? 0`, new(int)))
		r.Done(id)
		wantEqual(t, "mode", lastSend(r).Mode, "chat")
	})
}

func TestProjectsAndANewTab(t *testing.T) {
	t.Parallel()
	r := rig.New(t, standin.Options{Layout: standin.September})
	r.Worker()
	for _, place := range []struct{ path, project string }{{"/g/g-p-abc123-notes/project", "g-p-abc123-notes"}, {"/g/g-Xy9-helper", "g-Xy9-helper"}} {
		first := r.Done(r.Enqueue("--project", r.URL+place.path, "--alias", place.project, "start"))
		wantEqual(t, "project", lastSend(r).Project, place.project)
		r.Done(start(r, "", "outside"))
		wantEqual(t, "project of a plain chat", lastSend(r).Project, "")
		r.Done(follow(r, place.project, "back inside"))
		wantEqual(t, "follow-up", lastSend(r).ConversationID+lastSend(r).Project, first.ConversationID+place.project)
	}
	wantFailure(r, tasks.CodeProjectNotFound, r.Enqueue("--project", rig.Nowhere(t)+"/g/g-p-abc/project", "another site"))
	r.Exits(2, "enqueue", "--project", "notes", "x")
	r.Exits(2, "enqueue", "--project", r.URL+"/g/g-Xy9", "-c", "g-Xy9-helper", "x")

	reply, gate := halted("The person's own answer.")
	script(r, map[string]standin.Reply{"the person's": reply})
	r.Must(r.App.Person("").Send(r.Ctx, "the person's"))
	r.Reach(gate)
	theirs := lastSend(r)
	r.Done(r.Enqueue("--new-tab", "aside"))
	r.Done(r.Enqueue("--new-tab", "aside again"))
	tabs, err := r.Browser.Tabs()
	r.Must(err)
	wantEqual(t, "tabs", len(tabs), 2)
	wantContains(t, fmt.Sprint(r.App.Paths()), theirs.ConversationID)
	gate.Open()
}
